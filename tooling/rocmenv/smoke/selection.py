"""Which archs and targets a run is about."""

from collections.abc import Sequence

from rocmenv import config as config_file
from rocmenv import process
from rocmenv.config import Config, Target
from rocmenv.errors import UserError
from rocmenv.gpu import archs as arch_names
from rocmenv.spelling import nearest
from rocmenv.toolchain.model import Toolchain


def default_archs(config: Config | None, toolchain: Toolchain) -> list[str]:
    """The config's, unless the flake gave the shell its own; else the shell's; else the GPUs'."""
    shell = toolchain.shell
    if config and (shell is None or shell.from_config):
        return config.archs
    if shell:
        return shell.archs
    from rocmenv.gpu.present import present_archs

    if found := present_archs():
        return found
    raise UserError(
        "arch-unset",
        "no arch was given, and there is no rocmenv.toml and no GPU",
        "give one, as in --arch gfx1100",
    )


def archs_of(target: Target, archs: list[str], asked: bool) -> list[str]:
    """A target's `archs` select among the run's. Without --arch, one that it spells out is added."""
    if target.archs is None:
        return archs
    spelt = [] if asked else [name for name in target.archs if not set(name) & set("*?![")]
    return [arch for arch in dict.fromkeys([*archs, *spelt]) if arch_names.matches(arch, target.archs)]


def targets_named(config: Config | None, names: Sequence[str]) -> list[Target]:
    known = {target.name: target for target in config.targets} if config else {}
    for name in names:
        if name not in known:
            fix = f'did you mean "{nearest(name, known)}"?' if known else "add a [[target]] to rocmenv.toml"
            raise UserError("usage", f'there is no target "{name}"', fix)
    return [known[name] for name in dict.fromkeys(names or known)]


def require_known(toolchain: Toolchain, archs: Sequence[str], config: Config | None) -> None:
    """An arch that neither the catalogue nor the compiler knows is a misspelling."""
    for arch in dict.fromkeys(arch for arch in archs if arch_names.facts(arch) is None):
        question = [*toolchain.clang, "-###", "-x", "hip", f"--offload-arch={arch}", "-nogpulib", "-c", "-"]
        answer = process.run(question, env=toolchain.env, timeout=60).stderr
        if "invalid target ID" in answer or "unsupported HIP gpu architecture" in answer:
            error = arch_names.unknown_arch(arch, "is an arch that neither rocmenv nor the compiler knows")
            raise config_file.placed(error, config.path) if config and arch in config.archs else error
