"""A project's files: their text, and the one that an #include names."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePath

from rocmenv.project.file_types import kind_of
from rocmenv.sources import c_text, libraries
from rocmenv.sources.builds import cmake_syntax
from rocmenv.sources.preprocessor.source import Include, Source

_INCLUDE_FOLDER = re.compile(r"inc(ludes?)?|.*(compat|shim|stub).*")


class Index:
    def __init__(self, files: Iterable[str], unreadable: dict[str, str]) -> None:
        self._listed = set(files)
        self.files, self.unreadable = sorted(self._listed), unreadable
        self.include_dirs: set[str] = set()
        """Those that some build file names, for whichever target."""
        self.by_name: dict[str, list[str]] = {}
        self._in_folder: dict[str, list[str]] = {}
        self._subfolders: dict[str, set[str]] = {}
        for path in self.files:
            folder, name = os.path.split(path)
            self.by_name.setdefault(name, []).append(path)
            self._in_folder.setdefault(folder, []).append(name)
        for folder in self._in_folder:
            parent, name = os.path.split(folder)
            while name and name not in self._subfolders.get(parent, ()):
                self._subfolders.setdefault(parent, set()).add(name)
                parent, name = os.path.split(parent)
        self._sources: dict[str, Source | None] = {}
        self._build_texts: dict[str, str] = {}
        self._commands: dict[str, list[cmake_syntax.Command]] = {}
        self._by_real_path: dict[str, Source] = {}
        self._found: dict[tuple[str, str, bool, tuple[str, ...]], str | None] = {}
        self._best: dict[tuple[str, bool], dict[str, str]] = {}
        self._suffixes: dict[str, dict[str, list[str]]] = {}

    def text(self, path: str) -> str | None:
        try:
            return c_text.read(path)
        except OSError as error:
            self.unreadable[path] = error.strerror or "unreadable"
            return None

    def build_text(self, path: str) -> str:
        """Of a build file, which several readers ask for. Empty if it is unreadable."""
        if path not in self._build_texts:
            self._build_texts[path] = self.text(path) or ""
        return self._build_texts[path]

    def cmake_commands(self, path: str) -> list[cmake_syntax.Command]:
        if path not in self._commands:
            self._commands[path] = list(cmake_syntax.commands(self.build_text(path)))
        return self._commands[path]

    def source(self, path: str) -> Source | None:
        """One for each file, by whichever path it is reached."""
        if path not in self._sources:
            real = path if path in self._listed and not os.path.islink(path) else os.path.realpath(path)
            if real not in self._by_real_path and (text := self.text(path)) is not None:
                self._by_real_path[real] = Source(real if real in self._listed else path, text)
            self._sources[path] = self._by_real_path.get(real)
        return self._sources[path]

    def glob(self, pattern: str) -> list[str]:
        """The files that an absolute pattern matches, where `**` is any number of folders."""
        anchor, *parts = PurePath(os.path.normpath(pattern)).parts
        folders = [anchor]
        for part in parts[:-1]:
            if part == "**":
                for folder in folders:
                    folders += (os.path.join(folder, name) for name in self._subfolders.get(folder, ()))
                folders = list(dict.fromkeys(folders))
            else:
                folders = self._children(folders, self._subfolders, part)
        return sorted(self._children(folders, self._in_folder, parts[-1])) if parts else []

    @staticmethod
    def _children(
        folders: list[str], listing: dict[str, set[str]] | dict[str, list[str]], part: str
    ) -> list[str]:
        if not set(part) & set("*?["):
            return [os.path.join(folder, part) for folder in folders if part in listing.get(folder, ())]
        return [
            os.path.join(f, name) for f in folders for name in listing.get(f, ()) if fnmatchcase(name, part)
        ]

    def ending_in(self, header: str) -> list[str]:
        """The files whose path ends in `header`."""
        parts = [part for part in header.split("/") if part not in ("..", ".", "")]
        if not parts:
            return []
        if parts[-1] not in self._suffixes:
            table = self._suffixes[parts[-1]] = {}
            for path in self.by_name.get(parts[-1], ()):
                own = path.split(os.sep)
                for start in range(1, len(own)):
                    table.setdefault("/".join(own[start:]), []).append(path)
        return self._suffixes[parts[-1]].get("/".join(parts), [])

    def resolve(
        self, includer: Source, include: Include, include_dirs: tuple[str, ...] = ()
    ) -> Source | None:
        """The project's file that `include` names."""
        key = (os.path.dirname(includer.path), include.header, include.quoted, include_dirs)
        if key not in self._found:
            self._found[key] = self._search(*key)
        path = self._found[key]
        return self.source(path) if path and (path != includer.path or include.quoted) else None

    def _search(self, folder: str, header: str, quoted: bool, include_dirs: tuple[str, ...]) -> str | None:
        if os.path.isabs(header):
            return None
        for base in (folder, *include_dirs) if quoted else include_dirs:
            if os.path.isfile(path := os.path.normpath(os.path.join(base, header))):
                return path
        if (header, quoted) not in self._best:
            self._best[header, quoted] = self._best_below_each_folder(header, quoted)
        best = self._best[header, quoted]
        for nearest in _upwards(folder):
            if nearest in best:
                return best[nearest]
        return None

    def _best_below_each_folder(self, header: str, quoted: bool) -> dict[str, str]:
        """Worked out once for a header, as thousands of folders may each have a file of its name."""

        def base(path: str) -> str:
            return path[: -len(header) - 1]

        candidates = [path for path in self.ending_in(header) if kind_of(path) != "python"]
        named = [path for path in candidates if base(path) in self.include_dirs]
        if libraries.is_known(header) or not (quoted or "/" in header):
            # A vendors/cuda.h of the project's is not <cuda.h>, unless it stands where headers are searched.
            searched = [
                path for path in candidates if _INCLUDE_FOLDER.fullmatch(os.path.basename(base(path)))
            ]
            candidates = named or searched
        best: dict[str, str] = {}
        for path in sorted(candidates, key=lambda path: (base(path) not in self.include_dirs, len(path))):
            for folder in _upwards(os.path.dirname(path)):
                best.setdefault(folder, path)
        return best


def _upwards(folder: str) -> Iterator[str]:
    """`folder` and those above it."""
    yield folder
    while folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
        yield folder
