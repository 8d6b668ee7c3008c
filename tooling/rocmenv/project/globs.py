"""File patterns in the config."""

import glob
import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path


def expand(root: Path, patterns: Iterable[str], exclude: Iterable[str] = ()) -> list[Path]:
    """The files that `patterns` name or match under `root`: sorted within a pattern, and each once."""
    found: dict[Path, None] = {}
    for pattern in patterns:
        literal = os.path.isfile(root / pattern)
        for name in [pattern] if literal else sorted(glob.glob(pattern, root_dir=root, recursive=True)):
            path = Path(os.path.normpath(root / name))
            if path.is_file() and not is_excluded(root, path, exclude):
                found[path] = None
    return list(found)


def is_excluded(root: Path, path: Path, patterns: Iterable[str]) -> bool:
    """Whether a pattern matches `path` or a folder above it. `*` crosses folders; `**/` may be none."""
    forms = [form for p in patterns for form in {p, p.replace("**/", "")}]
    if not forms:
        return False
    relative = Path(os.path.relpath(path, root))
    names = [place.as_posix() for place in (relative, *relative.parents[:-1])]
    return any(fnmatchcase(name, form.removeprefix("./").rstrip("/")) for form in forms for name in names)
