"""Finds libraries and programs along search paths, as the loader and the shell would."""

import os
import shlex
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

_MOST_BYTES = 64 << 20


def folders(env: Mapping[str, str], variable: str) -> list[Path]:
    """An empty entry is the working directory."""
    value = env.get(variable)
    return [Path(os.path.abspath(entry)) for entry in value.split(os.pathsep)] if value else []


def wheel_folders(env: Mapping[str, str]) -> list[Path]:
    """Where wheels in the active Python environment keep a ROCm of their own."""
    roots = [Path(env[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name)][:1]
    patterns = [f"lib/python3*/site-packages/{wheel}/lib" for wheel in ("torch", "_rocm_sdk_core")]
    return [folder for root in roots for pattern in patterns for folder in sorted(root.glob(pattern))]


def library_in(folder: Path, name: str) -> Path | None:
    """`name`, else the shortest of its numbered forms, which is its soname."""
    try:
        found = [entry for entry in os.listdir(folder) if entry == name or entry.startswith(f"{name}.")]
    except OSError:
        return None
    return next((folder / n for n in sorted(found, key=len) if os.path.isfile(folder / n)), None)


def first(searched: Iterable[Path], name: str) -> Path | None:
    return next(filter(None, (library_in(folder, name) for folder in searched)), None)


def content(library: Path) -> bytes:
    try:
        with library.open("rb") as file:
            return file.read(_MOST_BYTES)
    except OSError:
        return b""


def program(env: Mapping[str, str], name: str) -> Path | None:
    found = shutil.which(name, path=env.get("PATH", ""))
    return Path(found) if found else None


def words(env: Mapping[str, str], variable: str) -> list[str]:
    """The flags in a variable such as CXXFLAGS."""
    try:
        return shlex.split(env.get(variable, ""), posix=os.name != "nt")
    except ValueError:
        return env[variable].split()
