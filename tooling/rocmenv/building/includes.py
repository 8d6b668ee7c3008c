"""Where a unit's includes lead, from the text alone. It errs towards too many files, never too few."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.building.builder import Builder
from rocmenv.building.cache.inputs import PRESENT
from rocmenv.building.unit import Unit
from rocmenv.project import flags

_AFTER_THE_DEFAULTS = "-idirafter"
_INSTALLED = ("/usr/", "/nix/store/")


class Reach(NamedTuple):
    paths: frozenset[str]
    """The project's files that it may read, and the places where a new file would be read."""
    is_whole: bool
    """False if a macro names an include, or the like: then it may read anything."""


class _Search(NamedTuple):
    quoted: tuple[str, ...]
    named: tuple[str, ...]
    last: tuple[str, ...]


@functools.lru_cache(maxsize=1024)
def _search(words: tuple[str, ...], cwd: str) -> _Search:
    folders: dict[str, list[str]] = {option: [] for option in flags.SEARCH_OPTIONS}
    for option, folder in flags.values(words, flags.SEARCH_OPTIONS):
        folders[option].append(os.path.join(cwd, folder))
    named = (*folders["-I"], *folders["-isystem"], *folders["-cxx-isystem"])
    return _Search(tuple(folders["-iquote"]), named, tuple(folders[_AFTER_THE_DEFAULTS]))


def is_own(path: str, unit: Unit) -> bool:
    """Whether `path` is of the project, or was generated for it, and is not ROCm's or the system's."""
    beside, *near = _prefixes(unit.source, unit.path_map.folders)
    if "/site-packages/" in path or "/dist-packages/" in path or "/rocmenv/overlays/" in path:
        return path.startswith(beside)
    return path.startswith((beside, *near)) or not path.startswith((*_INSTALLED, "/opt/rocm"))


@functools.lru_cache(maxsize=256)
def _prefixes(source: Path, folders: tuple[str, ...]) -> list[str]:
    return [os.path.join(folder, "") for folder in (str(source.parent), *folders)]


class Includes:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._edges: dict[tuple[str, _Search], list[str]] = {}
        self._reaches: dict[object, Reach] = {}

    def resolve(self, unit: Unit, includer: str, name: str, quoted: bool) -> str | None:
        """The file that an #include finds, as the compiler would write its path."""
        search = _search(unit.flags, str(unit.cwd))
        folders = [os.path.dirname(includer), *search.quoted] if quoted else []
        folders += [*search.named, *self._builder.identity.search_dirs, *search.last]
        paths = (os.path.join(folder, name) for folder in folders)
        return next((path for path in paths if self._builder.files.kind(path) == PRESENT), None)

    def reach(self, unit: Unit) -> Reach:
        """It is the same for every arch, as no #if is followed."""
        key = (self._builder.files, unit.source, unit.flags, unit.cwd, unit.path_map)
        if key not in self._reaches:
            self._reaches[key] = self._reach(unit)
        return self._reaches[key]

    def _reach(self, unit: Unit) -> Reach:
        files, search = self._builder.files, _search(unit.flags, str(unit.cwd))
        start = [str(unit.source), *flags.named_files(unit.flags, unit.cwd)]
        for name in flags.forced_includes(unit.flags):
            start += self._places_of(name, str(unit.cwd), search)
        found = {os.path.normpath(path) for path in start}
        pending, is_whole = list(found), not any("__has_include" in word for word in unit.flags)
        while pending:
            path = pending.pop()
            if files.kind(path) != PRESENT or not self._is_followed(path, unit):
                continue
            lookups = files.lookups_in(path)
            is_whole = is_whole and not (lookups.computed or lookups.opaque)
            new = [edge for edge in self._edges_of(path, search) if edge not in found]
            found.update(new)
            pending += new
        return Reach(frozenset(found), is_whole)

    @staticmethod
    def _is_followed(path: str, unit: Unit) -> bool:
        """Headers from outside the project are the same for every revision of it."""
        tops = unit.path_map.folders or (str(unit.cwd),)
        return path == str(unit.source) or path.startswith(tuple(os.path.join(top, "") for top in tops))

    def _edges_of(self, path: str, search: _Search) -> list[str]:
        if (path, search) not in self._edges:
            names = self._builder.files.lookups_in(path).names
            folder = os.path.dirname(path)
            self._edges[path, search] = [p for name in names for p in self._places_of(name, folder, search)]
        return self._edges[path, search]

    @staticmethod
    def _places_of(name: str, beside: str, search: _Search) -> Iterator[str]:
        for folder in (beside, *search.quoted, *search.named, *search.last):
            yield os.path.normpath(os.path.join(folder, name))
