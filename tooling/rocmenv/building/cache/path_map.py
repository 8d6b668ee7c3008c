"""Takes the project's place out of what is cached, so that another checkout can use it."""

import functools
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class PathMap(NamedTuple):
    """Folders whose paths mean nothing: the project's, then the build folders that one compile names."""

    folders: tuple[str, ...] = ()

    @classmethod
    def of(cls, root: Path, work: Path, words: Iterable[str]) -> "PathMap":
        """`work` is the cache's folder under which the build folders are."""
        return cls._of(root, tuple(_build_folders(str(work)).findall("\0".join(words))))

    @classmethod
    @functools.cache
    def _of(cls, root: Path, builds: tuple[str, ...]) -> "PathMap":
        # A view of the project lies in such a folder itself.
        beside = [folder for folder in builds if not root.is_relative_to(folder)]
        folders = tuple(dict.fromkeys([str(root), *beside]))
        # The compiler's option for this cannot take an "=".
        return cls() if root.parent == root or "=" in "".join(folders) else cls(folders)

    def compiler_flags(self) -> list[str]:
        """They keep these paths out of __FILE__, and so out of the GPU code. The last match wins."""
        names = [".", *(f"build{number}" for number in range(1, len(self.folders)))]
        return [
            f"-ffile-prefix-map={folder}={name}" for folder, name in zip(self.folders, names, strict=False)
        ]

    def hide(self, text: str) -> str:
        """In JSON text, a mark for each folder."""
        if not self.folders:
            return text
        marks = _marks(self.folders)
        return _pattern(self.folders).sub(lambda found: marks[found[0]], text)

    def show(self, text: str) -> str:
        for written, mark in _marks(self.folders).items():
            text = text.replace(mark, written)
        return text


NO_PATHS = PathMap()


@functools.cache
def _build_folders(work: str) -> re.Pattern[str]:
    return re.compile(re.escape(work) + r"(?:/[\w.-]+)?/[0-9a-f]{32}\.build")


@functools.cache
def _marks(folders: tuple[str, ...]) -> dict[str, str]:
    """No path holds a NUL, so no path looks like a mark."""
    return {json.dumps(folder)[1:-1]: f"\\u0000place{number}\\u0000" for number, folder in enumerate(folders)}


@functools.cache
def _pattern(folders: tuple[str, ...]) -> re.Pattern[str]:
    longest_first = sorted(_marks(folders), key=len, reverse=True)
    return re.compile(f"(?:{'|'.join(map(re.escape, longest_first))})(?![\\w.+-])")
