"""A state of the project: its files as they are, or with the changes of a build or of another revision."""

import contextlib
import filecmp
import os
import stat
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from rocmenv.project import git


class Changes(NamedTuple):
    """How a state differs from the files on disk. Paths are absolute."""

    written: Mapping[str, str] = {}
    """Each file, link or folder, with the place where it is kept."""
    deleted: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.written or self.deleted)

    def without(self, paths: set[str]) -> "Changes":
        inside = tuple(os.path.join(path, "") for path in paths)
        kept = {
            path: at for path, at in self.written.items() if not os.path.join(path, "").startswith(inside)
        }
        return Changes(kept, self.deleted | paths)


class Tree(NamedTuple):
    root: Path
    """The folder of rocmenv.toml."""
    top: Path
    """That of its repository, if it has one: a build may reach for ../common."""
    changes: Changes = Changes()
    is_confined: bool = False
    """The user's own `prepare` and `command` run in the sandbox too."""
    is_revision: bool = False
    is_base: bool = False
    """It is only what a change is compared with."""
    tracked: frozenset[str] = frozenset()
    """Those of a revision's files that are not as in the working tree."""

    @classmethod
    def of(cls, root: Path) -> "Tree":
        top = git.top_of(root)
        # A repository of dotfiles holds everything else too.
        is_home = top is not None and str(top) == os.path.realpath(os.path.expanduser("~"))
        return cls(root, root if top is None or is_home else top)


def differences(kept: str, real: str, is_whole: Callable[[str], bool]) -> Changes:
    """What the folder `kept` changes of `real`. Where `is_whole`, a name that it lacks has been deleted."""
    written: dict[str, str] = {}
    deleted: set[str] = set()
    pending = [(kept, real, False)]
    while pending:
        folder, original, whole = pending.pop()
        names, whole = _names(folder), whole or is_whole(folder)
        if whole:
            deleted.update(os.path.join(original, name) for name in _names(original) - names - _BY_PRODUCTS)
        for name in names - _BY_PRODUCTS:
            path, its = os.path.join(folder, name), os.path.join(original, name)
            mode = os.lstat(path).st_mode
            if stat.S_ISCHR(mode):  # How a layer marks what is deleted.
                deleted.add(its)
            elif not _is_same(path, mode, its):
                written[its] = path
            if stat.S_ISDIR(mode):
                pending.append((path, its, whole))
    return Changes(written, frozenset(deleted))


_BY_PRODUCTS = {"__pycache__", ".git"}


def _names(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


def _is_same(path: str, mode: int, original: str) -> bool:
    with contextlib.suppress(OSError):
        if stat.S_ISLNK(mode):
            return os.readlink(path) == original or os.readlink(path) == os.readlink(original)
        its_mode = os.lstat(original).st_mode
        if stat.S_ISDIR(mode):
            return stat.S_ISDIR(its_mode)
        return mode == its_mode and filecmp.cmp(path, original, shallow=False)
    return False
