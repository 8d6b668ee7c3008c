"""Which overlay each project last used: what `rebuild-overlay` compares with, and what `gc` keeps."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import cache
from rocmenv.project.root import find_root, nearest_with, working_directory


class Record(NamedTuple):
    overlay: Path
    root: Path


def current_root() -> Path:
    """The folder whose overlay this is. overlays/hook.sh finds the same one."""
    return find_root() or nearest_with("flake.nix") or working_directory()


def _file(root: Path) -> Path:
    # A name that bash can make without starting a program.
    return cache.root() / "projects" / os.fsdecode(os.fsencode(root).replace(b"/", b"%")[-200:])


def read(file: Path) -> Record | None:
    try:
        overlay, _, root = os.fsdecode(file.read_bytes()).partition("\n")
    except OSError:
        return None
    return Record(Path(overlay), Path(root)) if os.path.isabs(overlay) and os.path.isabs(root) else None


def last_overlay(root: Path) -> Path | None:
    record = read(_file(root))
    return record.overlay if record and record.root == root else None


def remember(root: Path, overlay: Path) -> None:
    """Best effort: a finished overlay in a full or read-only cache is still good to use."""
    if last_overlay(root) != overlay:
        with contextlib.suppress(OSError):
            _file(root).parent.mkdir(mode=0o755, exist_ok=True)
            cache.write(_file(root), os.fsencode(f"{overlay}\n{root}"))
