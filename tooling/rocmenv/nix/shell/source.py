"""What Nix is given of a flake. Outside git it would copy the whole folder into a store that all can read."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.nix import nix_cli
from rocmenv.nix.shell import inputs
from rocmenv.project import git


def describe(flake: Path, watch: list[str], progress: nix_cli.Progress) -> dict[str, Any]:
    """Outside git, Nix gets the files that define the shell, and then each that it asks for."""
    if git.in_repository(flake) or flake.is_relative_to(cache.root()):
        return nix_cli.describe_shell(flake, progress)
    with tempfile.TemporaryDirectory() as copy:
        wanted = [flake / name for name in inputs.defining(flake, watch)]
        while True:
            for path in (path for path in wanted if path.is_relative_to(flake) and path.exists()):
                _copy(path, Path(copy, path.relative_to(flake)))
            try:
                return nix_cli.describe_shell(Path(copy), progress)
            except UserError as error:
                name = error.file if error.code == "untracked-file" else None
                if not name or os.path.lexists(Path(copy, name)) or not (flake / name).exists():
                    raise
                wanted = [flake / name]


def _copy(path: Path, new: Path) -> None:
    new.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        shutil.copytree(path, new, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy(path, new)
