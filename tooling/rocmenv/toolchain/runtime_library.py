"""Which files the HIP runtime may be, in the order that a program would load them."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from rocmenv.toolchain.model import Toolchain

_SO_NAMES = ("libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5")
_DLL_NAMES = ("amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll")


def candidates(toolchain: Toolchain | None) -> list[str]:
    """Paths, or bare names for the loader to search. Go on to the next only when one is absent.

    An install is judged on its own runtime: bare names are given only when it has none.
    """
    if toolchain is None:
        return list(_DLL_NAMES if sys.platform == "win32" else _SO_NAMES)
    if sys.platform == "win32" or toolchain.kind == "windows":
        return _dlls(toolchain)
    own = [path for folder in toolchain.lib_dirs for path in _newest_first(folder.glob("libamdhip64.so*"))]
    return _distinct(own) or list(_SO_NAMES)


def _dlls(toolchain: Toolchain) -> list[str]:
    """Windows looks in System32, where the display driver keeps its own copy, before PATH."""
    own = toolchain.root / "bin"
    names = [path.name for path in _newest_first(own.glob("amdhip64*.dll"))]
    if not names and (major := re.match(r"\d+", toolchain.version or "")):
        names = [f"amdhip64_{major[0]}.dll" if int(major[0]) >= 6 else "amdhip64.dll"]
    names = names or list(_DLL_NAMES)
    system = Path(_variable(toolchain.env, "SYSTEMROOT") or "C:\\Windows") / "System32"
    return _distinct(folder / name for name in names for folder in (system, own)) or names


def _variable(env: Mapping[str, str], name: str) -> str | None:
    return next((value for key, value in env.items() if key.upper() == name), None)


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    """The link that programs are built against, then the highest major version."""

    def rank(path: Path) -> tuple[bool, int, int]:
        numbers = re.findall(r"\d+", path.name.removeprefix("lib").removeprefix("amdhip64"))
        return path.suffix != ".so", -int(numbers[0]) if numbers else 0, len(numbers)

    return sorted(paths, key=rank)


def _distinct(paths: Iterable[Path]) -> list[str]:
    first_names: dict[str, str] = {}
    for path in filter(os.path.isfile, paths):
        first_names.setdefault(os.path.realpath(path), str(path))
    return list(first_names.values())
