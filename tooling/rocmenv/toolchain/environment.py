"""The environment for building with one install, less what it inherited for another."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from rocmenv.nix.overlay import sentinel
from rocmenv.project.flags import LOCATING_OPTIONS, SEARCH_OPTIONS
from rocmenv.toolchain.layout import Layout

_ROOTS = ("ROCM_PATH", "HIP_PATH", "ROCM_HOME", "ROCM_OVERLAY")
_PARTS = (
    *("HIP_CLANG_PATH", "HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH", "HIP_LIB_PATH", "HIP_INCLUDE_PATH"),
    *(
        "HIP_ROCCLR_HOME",
        "HSA_PATH",
        "HIPCXX",
        "HIP_COMPILER",
        "HIP_RUNTIME",
        "ROCMENV_SHELL",
        "ROCM_TARGET_LST",
    ),
)
_SEARCH_PATHS = re.compile(r"\w*PATH|CC|CXX|\w+_(ROOT|DIR)")
_FLAGS = re.compile(r"(HIP|C|CXX|CPP|LD)FLAGS|HIPCC_\w+_APPEND|NIX_(CFLAGS_COMPILE|LDFLAGS)\w*")
_TAKES_A_PATH = (*SEARCH_OPTIONS, "-L", "-rpath", "-Wl,-rpath", "--config")
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")


def named(env: Mapping[str, str], variable: str) -> Path | None:
    """The folder in a variable. `set X="..."` on Windows keeps the quotes."""
    value = env.get(variable, "").strip().strip('"')
    return Path(os.path.abspath(value.rstrip("\\") or value)) if value else None


def hints(root: Path, env: Mapping[str, str]) -> Mapping[str, str]:
    """`env` if it was set up for the install at `root`, and for no other; else only its PATH."""
    roots = [os.path.realpath(folder) for name in _ROOTS if (folder := named(env, name))]
    return env if set(roots) == {os.path.realpath(root)} else {"PATH": env.get("PATH", os.defpath)}


def for_install(layout: Layout, clang_flags: Iterable[str], inherited: Mapping[str, str]) -> dict[str, str]:
    env, root = _without_others(layout.root, inherited), str(layout.root)
    env |= {"ROCM_PATH": root, "HIP_PATH": root, "ROCM_HOME": root, "HIP_PLATFORM": "amd"}
    if layout.clang:
        env |= {"HIP_CLANG_PATH": str(layout.clang.parent), "HIPCXX": str(layout.clang)}
    if layout.device_libs:
        # Once ROCM_PATH is set, clang no longer looks in its own folder, where distros keep them.
        env["HIP_DEVICE_LIB_PATH"] = str(layout.device_libs)
    if layout.lib_dirs:
        env["HIP_LIB_PATH"] = str(layout.lib_dirs[0])
    # A shared folder such as /usr/bin must not get ahead of the user's virtual environment.
    _add(env, "PATH", layout.root / "bin", first=not _is_shared(layout.root))
    _add(env, "CMAKE_PREFIX_PATH", layout.root, first=True)
    if layout.kind == "distro" and not layout.is_system and layout.lib_dirs:
        # Once moved, a distro's libraries are found neither by clang's own link nor by each other.
        has_own_libc = os.path.exists(layout.lib_dirs[0] / "libc.so.6")
        if not has_own_libc:
            for variable in ("LIBRARY_PATH", "LD_LIBRARY_PATH"):
                _add(env, variable, layout.lib_dirs[0], first=True)
    quoted = (f'"{flag}"' if layout.is_windows else shlex.quote(flag) for flag in clang_flags)
    env["HIPFLAGS"] = " ".join([*quoted, env.get("HIPFLAGS", "")]).strip()
    return env


def _add(env: dict[str, str], variable: str, folder: Path, *, first: bool) -> None:
    entries = [entry for entry in env.get(variable, "").split(os.pathsep) if entry]
    env[variable] = os.pathsep.join(
        dict.fromkeys([str(folder), *entries] if first else [*entries, str(folder)])
    )


def _is_shared(root: Path) -> bool:
    """Whether the prefix holds more than ROCm, as /usr and a conda environment do."""
    return any(os.path.exists(root / name) for name in ("bin/sh", "bin/python3", "python.exe"))


def _other_installs(root: Path, env: Mapping[str, str]) -> set[str]:
    """The folders of the installs that `env` names, and of a rocm-shell's components."""
    others = [folder for name in _ROOTS if (folder := named(env, name))]
    for overlay in list(others):
        if os.path.realpath(overlay) != os.path.realpath(root) and (record := sentinel.read(overlay)):
            others += [Path(path) for entry in record.components.values() for path in entry.paths]
    real_root = Path(os.path.realpath(root))
    return {
        spelling
        for other in others
        if not real_root.is_relative_to(os.path.realpath(other)) and not _is_shared(other)
        if any(os.path.isdir(other / part) for part in ("bin", "include", "lib", "amdgcn"))
        or not other.exists()
        for spelling in (str(other), os.path.realpath(other))
    }


def _without_others(root: Path, inherited: Mapping[str, str]) -> dict[str, str]:
    others = _other_installs(root, inherited)
    mention = re.compile(f"(?:{'|'.join(map(re.escape, others)) or '(?!)'})(?![^/\\\\\"',:;])")
    env = {}
    for name, value in inherited.items():
        if name in _ROOTS or name in _PARTS:
            continue
        if _FLAGS.fullmatch(name):
            kept = _without_flags(value, mention)
        elif _SEARCH_PATHS.fullmatch(name):
            kept = os.pathsep.join(entry for entry in value.split(os.pathsep) if not mention.match(entry))
        else:
            kept = value
        if kept or not value:
            env[name] = kept
    return env


def _without_flags(flags: str, mention: re.Pattern[str]) -> str:
    kept: list[str] = []
    for word in _WORD.findall(flags):
        if word.lstrip("\"'").startswith(LOCATING_OPTIONS) or mention.search(word):
            if kept and kept[-1] in _TAKES_A_PATH:
                kept.pop()
        else:
            kept.append(word)
    return " ".join(kept)
