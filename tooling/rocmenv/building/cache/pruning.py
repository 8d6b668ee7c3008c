"""Keeps the results and the work folder within their limit, and free of what must not stay."""

import contextlib
import math
import os
import re
import time
from collections.abc import Container
from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.errors import UserError

RESULTS, WORK = "results", "work"
IN_USE = ".in-use"
"""A file in a build folder. Where no run is active, a killed one has left that folder half made."""

_DEFAULT_MIB = 2048
_FORMAT = ".format-2"
_OURS = re.compile(rf"[0-9a-f]{{32}}(\.\w+)?|{cache.STAGING}\w+")


def limit() -> int:
    text = os.environ.get("ROCMENV_CACHE_MIB", str(_DEFAULT_MIB))
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise UserError("usage", f'ROCMENV_CACHE_MIB is "{text}"', "set it to a whole number of MiB")
    return int(text) << 20


def mark_as_used(path: str | Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(path)


def _entries(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if _OURS.fullmatch(path.name)] if folder.is_dir() else []


def remove_other_formats(results: Path) -> None:
    """Results of another format may hold the values of variables, and CI uploads this folder."""
    names = os.listdir(results)
    if _FORMAT in names and not any(name.endswith((".build", ".log")) for name in names):
        return
    with cache.locked(results, wait=False) as alone:
        if alone:
            for path in _entries(results):
                cache.remove(path)
            (results / _FORMAT).touch()


def _is_leftover(path: Path) -> bool:
    return path.name.startswith(cache.STAGING) or (path.suffix == ".build" and (path / IN_USE).exists())


def has_leftovers(work: Path) -> bool:
    return any(name.startswith(cache.STAGING) for name in os.listdir(work))


def prune(
    root: Path, most: int, *, days: float = math.inf, dry_run: bool = False, keep: Container[Path] = ()
) -> int:
    """Remove what killed runs left, then the least used lately, down to `most` bytes. Returns those freed."""
    with cache.locked(root / RESULTS, wait=False) as alone:
        if not alone:
            return 0
        ours = [
            path
            for name in (RESULTS, WORK)
            if not (root / name).is_symlink()
            for path in _entries(root / name)
        ]
        ours.sort(key=lambda path: path.lstat().st_mtime_ns, reverse=True)
        used = freed = 0
        for path in ours:
            size = cache.disk_use(path)
            recent = time.time() - path.lstat().st_mtime < days * 86400
            if path in keep or (not _is_leftover(path) and recent and used + size < most):
                used += size
                continue
            freed += size
            if not dry_run:
                cache.remove(path)
        return freed
