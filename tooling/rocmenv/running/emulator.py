"""AMD's GPU emulator: where it is, which archs it has, and how it starts a program."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.gpu import archs
from rocmenv.running.runners import Call, Runner, without_our_gpus
from rocmenv.toolchain.model import Toolchain

_LAUNCHERS = ("rocjitsu", "mirage")
_CONFIGS = "share/rocjitsu/configs"
_CONFIG_NAME = re.compile(rf"({archs.PROCESSOR})(_.*)?\.json")
_HOW_TO_GET_ONE = (
    "install AMD's amdrocm-emulation package, or build emulation/rocjitsu of ROCm/rocm-systems; "
    "then put its bin folder on PATH"
)


@dataclass(frozen=True)
class Emulated(Runner):
    launcher: Path
    config: Path
    libraries: tuple[str, ...] = ()
    """Folders with the C++ library, which the emulator needs and Nix's loader does not look for."""

    def wrap(self, call: Call, scratch: Path | None) -> Call:
        env = without_our_gpus(call.env)
        config = self.config
        if scratch:
            config = _smaller(config, scratch)
            # Runs that shared these folders would read each other's config, and leave files there.
            folders = ("ROCJITSU_RUNTIME_DIR", "MIRAGE_RUNTIME", "MIRAGE_STATE")
            env |= dict.fromkeys(folders, str(scratch))
        if self.libraries:
            search = os.pathsep.join(filter(None, [env.get("LD_LIBRARY_PATH"), *self.libraries]))
            call = call._replace(variables={**call.variables, "LD_LIBRARY_PATH": search})
        options = ["--config", str(config)]
        if self.launcher.name == "mirage":
            options = ["run", *options, "--in-process", "--workdir", str(call.cwd)]
            for name, value in call.variables.items():
                options += ["--env", f"{name}={value}"]
        return call._replace(argv=[str(self.launcher), *options, "--", *call.argv], env=env)


@dataclass(frozen=True)
class Emulator:
    launcher: Path
    configs: Mapping[str, Path]
    """By processor."""
    libraries: tuple[str, ...] = ()

    def runner(self, arch: str) -> Emulated | None:
        """None for an arch that it lacks. Generic code runs on the first GPU that can load it."""
        fitting = (path for name, path in self.configs.items() if archs.loads_on(arch, name))
        config = next(fitting, None)
        return Emulated(self.launcher, config, self.libraries) if config else None


def is_preloaded(variables: Mapping[str, str]) -> bool:
    """Whether a program with this environment sees an emulated GPU."""
    return "librocjitsu" in variables.get("LD_PRELOAD", "")


def find(toolchain: Toolchain) -> Emulator:
    roots = [toolchain.root, Path("/opt/rocm")]
    folders = [toolchain.env.get("PATH"), os.environ.get("PATH"), *(str(root / "bin") for root in roots)]
    search = os.pathsep.join(filter(None, folders))
    launchers = [Path(found).absolute() for name in _LAUNCHERS if (found := shutil.which(name, path=search))]
    for launcher in launchers:
        for folder in _config_folders(launcher, roots):
            if configs := _configs_in(folder):
                return Emulator(
                    launcher, configs, tuple(toolchain.shell.wheel_libraries if toolchain.shell else ())
                )
    # An image viewer is called mirage too.
    if launchers:
        why = f"{launchers[0]} has no GPU configs in {launchers[0].parent.parent / _CONFIGS}"
    else:
        why = f"neither rocjitsu nor mirage is on PATH, or in {' or '.join(str(r / 'bin') for r in roots)}"
    raise UserError("tool-missing", f"AMD's GPU emulator is not installed: {why}", _HOW_TO_GET_ONE)


def _config_folders(launcher: Path, roots: list[Path]) -> Iterator[Path]:
    for prefix in (launcher.resolve().parent.parent, launcher.parent.parent):
        yield prefix / _CONFIGS
        yield from sorted(prefix.glob(f"lib/python*/site-packages/_rocm_sdk_*/{_CONFIGS}"))
    yield from (root / _CONFIGS for root in roots)


def _configs_in(folder: Path) -> dict[str, Path]:
    """Of an arch's several, the one that ends in _kmd is made for the real runtime."""
    paths = sorted(folder.glob("gfx*.json"), key=lambda p: (not p.stem.endswith("_kmd"), len(p.name), p.name))
    found: dict[str, Path] = {}
    for path in paths:
        if named := _CONFIG_NAME.fullmatch(path.name):
            found.setdefault(named[1], path)
    return {arch: found[arch] for arch in sorted(found, key=archs.sort_key)}


def _smaller(config: Path, scratch: Path) -> Path:
    """A copy with one of the GPU's dies, if it has several: eight take six times as long to start."""
    try:
        whole = json.loads(config.read_bytes())
        (dies,) = (part for part in whole["topology"]["root"]["children"] if part["type"] == "xcd")
        dies["name"], changes = re.subn(r"^xcd\[0:\d+\]$", "xcd[0:1]", dies["name"])
        for link in whole["topology"]["links"]:
            (variable,) = set(re.findall(r"xcd\[([^]]+)\]", link["pattern"]))
            (counter,) = (each for each in link["for_ranges"] if each["var_name"] == variable)
            counter["end"] = 1
    except (OSError, ValueError, KeyError, TypeError):  # Another shape, which is the emulator's to judge.
        return config
    if not changes:
        return config
    (scratch / config.name).write_text(json.dumps(whole))
    return scratch / config.name
