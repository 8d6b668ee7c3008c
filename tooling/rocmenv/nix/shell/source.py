"""What Nix is given of a flake. Outside git it would copy the whole folder into a store that all can read."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.base.paths import DATA
from rocmenv.nix import nix_cli
from rocmenv.nix.shell import inputs
from rocmenv.project import git


def describe(flake: Path, watch: list[str], progress: nix_cli.Progress) -> dict[str, Any]:
    """What mkRocmShell says of the flake's shell. Nothing is built."""
    function = (DATA / "nix/describe.nix").read_text(encoding="utf-8")
    if git.in_repository(flake) or flake.is_relative_to(cache.root()):
        described: dict[str, Any] | None = nix_cli.of_shells(flake, function, progress)
    else:
        described = evaluate(flake, watch, {}, function, progress)
    if described is None:
        raise nix_cli.not_a_rocm_flake()
    return described


def evaluate(
    flake: Path, watch: list[str], edits: Mapping[str, str], function: str, progress: nix_cli.Progress
) -> Any:
    """In a copy, with the `edits`. It has the files that define the shell, and each that Nix asks for."""
    with tempfile.TemporaryDirectory() as copy:
        wanted = [flake / name for name in inputs.defining(flake, watch)]
        while True:
            for path in map(Path, map(os.path.normpath, wanted)):
                if path.is_relative_to(flake) and path.exists():
                    _copy(path, Path(copy, path.relative_to(flake)))
            for name, text in edits.items():
                Path(copy, name).write_bytes(text.encode("utf-8", "surrogateescape"))
            try:
                return nix_cli.of_shells(Path(copy), function, progress)
            except UserError as error:
                asked = error.file if error.code == "untracked-file" else None
                if not asked or os.path.lexists(Path(copy, asked)) or not (flake / asked).exists():
                    raise
                wanted = [flake / asked]


def _copy(path: Path, new: Path) -> None:
    new.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        shutil.copytree(path, new, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copyfile(path, new)
