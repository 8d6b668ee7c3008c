"""A state of the project as a folder of its own, which the compiler and rocmenv read with no sandbox.

A view repeats the project's whole path, so that "../" leads where it does from the project. What has not
changed is a link to the user's file.
"""

import contextlib
import functools
import os
import re
import shutil
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import cache
from rocmenv.project import files
from rocmenv.project.file_types import kind_of
from rocmenv.project.sandbox.tree import Changes

NAME = "view"
_PREFIX = re.compile(rf".*[0-9a-f]{{32}}\.build[/\\]{NAME}(?=[/\\])")


def original(path: str) -> str:
    """The path in the project of one in any view. Another stays as it is."""
    found = _PREFIX.match(path)
    return os.path.abspath(path[found.end() :]) if found else path


def anywhere(path: str) -> str:
    """The same for one file of a build, whichever view or build folder it lies in."""
    return re.sub(r"[0-9a-f]{32}\.build", "", original(path))


def below(folder: str | Path, path: str | Path) -> str:
    """The absolute `path`, repeated in `folder`."""
    return os.fspath(folder) + os.path.splitdrive(path)[1]


def moved(text: str, old: str, new: str) -> str:
    """`text`, with the folder `new` wherever it names `old`. rocmenv's cache may lie in `old`, and stays."""
    if old == new or old not in text:
        return text
    # A path may follow an option, as in -I/src, and is not the end of a longer one.
    pattern = rf"(?<![\w./+-])(-[A-Za-z]+)?{re.escape(old)}(?![\w.+-])"
    if (ours := str(cache.root())).startswith(old):
        pattern += f"(?!{re.escape(ours.removeprefix(old))})"
    return re.sub(pattern, lambda found: (found[1] or "") + new, text)


class View(NamedTuple):
    top: str
    folder: str = ""
    """Empty for the project as it is."""
    generated: frozenset[str] = frozenset()
    """What a build wrote, by its path in the project or beside it."""

    def place(self, path: Path) -> Path:
        return Path(self.word(str(path)))

    def word(self, word: str) -> str:
        """A path or a compiler's option, aimed at this view."""
        return _aimed_at(self, word) if self.folder else word


@functools.lru_cache(maxsize=1 << 14)
def _aimed_at(view: View, word: str) -> str:
    aimed = moved(word, view.top, below(view.folder, view.top))
    option, slash, rest = word.partition("/")
    if (
        aimed == word
        and re.fullmatch(r"(-[A-Za-z]+)?", option)
        and slash
        and original(slash + rest) == slash + rest
    ):
        real = os.path.realpath(slash + rest)
        return option + below(view.folder, real) if real in view.generated else word
    return aimed


class Layout:
    """Fills a view's folder."""

    def __init__(
        self, folder: str, top: str, changes: Changes, own: Container[str] | None = None, links: bool = True
    ) -> None:
        """With `own`, those files, code and small files are copied. Without `links`, others are left out."""
        self._folder, self._top, self._changes, self._own, self._links = folder, top, changes, own, links
        self._below: dict[str, set[str]] = {}
        for path in (top, *changes.written, *changes.deleted):
            while (parent := os.path.dirname(path)) != path:
                self._below.setdefault(parent, set()).add(os.path.basename(path))
                path = parent

    def make(self) -> None:
        cache.remove(Path(self._folder))
        self._fill(Path(self._top).anchor, is_own=False)

    def _fill(self, real: str, is_own: bool) -> None:
        is_own = is_own or real == self._top
        os.makedirs(below(self._folder, real), exist_ok=True)
        entries = files.entries(real)
        for name in entries.keys() | self._below.get(real, set()):
            path, entry = os.path.join(real, name), entries.get(name)
            kept = self._changes.written.get(path)
            is_open = is_own and bool(entry) and kept is None and self._is_opened(path, entries[name])
            if path in self._below or path == self._top or (kept and _is_folder(kept)):
                self._fill(path, is_own and not files.is_a_tools(path))
            elif kept:
                self._put(path, kept, is_own=True)
            elif path in self._changes.deleted:
                continue
            elif is_open or (is_own and name == ".git" and self._own is not None and _is_folder(path)):
                self._fill(path, is_open)
            else:
                self._put(path, path, is_own)

    def _is_opened(self, path: str, entry: os.DirEntry[str]) -> bool:
        return entry.is_dir(follow_symlinks=False) and not (files.is_a_tools(path) or files.is_data(path))

    def _put(self, path: str, kept: str, is_own: bool) -> None:
        new = below(self._folder, path)
        # git takes a HEAD that is a link for the name of a branch.
        is_gits = os.path.basename(os.path.dirname(path)) == ".git"
        is_copied = (
            self._own is not None and is_own and (kept != path or path in self._own or _is_light(path))
        )
        # Windows may refuse a link, and a file may be unreadable: the build then says what it misses.
        with contextlib.suppress(PermissionError, *([OSError] if os.name == "nt" else [])):
            if is_own and os.path.islink(kept):
                os.symlink(self._target(os.readlink(kept)), new)
            elif (is_copied or is_gits) and os.path.isfile(kept):
                shutil.copy2(kept, new)
            elif self._links or not is_own or files.is_a_tools(path):
                os.symlink(kept, new)

    def _target(self, target: str) -> str:
        if not os.path.isabs(target):
            return target
        real = os.path.realpath(target)
        is_here = real in self._below or real in self._changes.written or Path(real).is_relative_to(self._top)
        return below(self._folder, real) if is_here else target


def _is_light(path: str) -> bool:
    """Code, or as small as the stamps and lists that a build writes again."""
    return bool(kind_of(path)) or (os.path.isfile(path) and os.path.getsize(path) <= 64 << 10)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
