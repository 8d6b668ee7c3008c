"""Finds the project: the nearest rocmenv.toml, and the flake that goes with it."""

import os
from pathlib import Path

from rocmenv.base.errors import UserError

CONFIG_NAME = "rocmenv.toml"


def working_directory() -> Path:
    try:
        return Path.cwd()
    except OSError as error:
        raise UserError("usage", "the working directory no longer exists", "cd to one that does") from error


def nearest_with(name: str, start: Path | None = None) -> Path | None:
    """The nearest folder at or above `start` (the working directory) that holds the file `name`."""
    start = start or working_directory()
    return next((folder for folder in (start, *start.parents) if os.path.isfile(folder / name)), None)


def find_root() -> Path | None:
    """The folder of the project's config: ROCMENV_ROOT, else the nearest one above the working directory."""
    named = os.environ.get("ROCMENV_ROOT")
    if not named:
        return nearest_with(CONFIG_NAME)
    if not os.path.isdir(named):
        raise UserError("usage", f"ROCMENV_ROOT is {named}, which is not a folder", "correct it or unset it")
    return Path(named).resolve()


def find_flake() -> Path | None:
    """The folder of the flake at or above the project, not looking past the top of its git repository."""
    start = find_root() or working_directory()
    for folder in (start, *start.parents):
        if os.path.isfile(folder / "flake.nix"):
            return folder
        if os.path.exists(folder / ".git"):
            break
    return None


def require_flake() -> Path:
    flake = find_flake()
    if flake is None:
        raise UserError(
            "no-project", "there is no flake.nix here or above", "run `rocmenv init`, or cd to the project"
        )
    return flake


def shown(path: str | os.PathLike[str]) -> str:
    """`path` as the user would type it: relative when it is below the working directory or the project."""
    full, here = Path(os.path.abspath(path)), working_directory()
    if full.is_relative_to(find_root() or here) or full.is_relative_to(here):
        return os.path.relpath(full, here)
    return str(full)
