"""The project's own files, and the throwaway copy of them in which setup.py runs."""

import os
import shutil
from pathlib import Path

from rocmenv.base import cache
from rocmenv.building.cache import identity

_LEFT_OUT = {".git", ".hg", ".direnv", "__pycache__", "node_modules"}
# A folder that has one of these is an environment, a cache or a build folder.
_MARKERS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt"}
# Larger files are data, which the copy links to.
_MOST_COPIED = 4 << 20


class Tree:
    def __init__(self, top: Path) -> None:
        self.top = top
        self.files: list[str] = []
        """Relative to `top`. A link to a folder counts as a file."""
        self._folders: list[str] = []
        self._foreign: list[Path] = []
        self._walk("", os.path.realpath(cache.root()))

    def _walk(self, folder: str, own_cache: str) -> None:
        path = self.top / folder
        try:
            entries = sorted(os.scandir(path), key=lambda entry: entry.name)
        except OSError:
            return
        marked = any(entry.name in _MARKERS for entry in entries)
        if folder and (marked or os.path.realpath(path) == own_cache):
            self._foreign.append(path)
            return
        self._folders.append(folder)
        for entry in entries:
            if entry.name in _LEFT_OUT:
                self._foreign.append(Path(entry.path))
            elif entry.is_dir(follow_symlinks=False):
                self._walk(os.path.join(folder, entry.name), own_cache)
            elif entry.is_symlink() or entry.is_file():
                self.files.append(os.path.join(folder, entry.name))

    def owns(self, path: Path) -> bool:
        """Whether `path`, which need not exist, is the project's own: a venv inside it is not."""
        return path.is_relative_to(self.top) and not any(map(path.is_relative_to, self._foreign))

    def listing(self) -> str:
        """A digest of the files' names, on which a setup.py's globs depend. Hidden files are left out."""
        return identity.digest([name for name in self.files if not os.path.basename(name).startswith(".")])

    def copy_to(self, copy: Path) -> None:
        for folder in self._folders:
            (copy / folder).mkdir()
        real_top = self.top.resolve()
        for name in self.files:
            path = self.top / name
            real = Path(os.path.realpath(path))
            if path.is_symlink():
                inside = real.is_relative_to(real_top) and self.owns(self.top / real.relative_to(real_top))
                (copy / name).symlink_to(copy / real.relative_to(real_top) if inside else real)
            elif not os.access(path, os.R_OK) or path.stat().st_size > _MOST_COPIED:
                (copy / name).symlink_to(real)
            else:
                shutil.copy2(path, copy / name)

    def written_in(self, copy: Path) -> dict[str, str]:
        """Name -> text, for each file of `copy` that is new or changed, and that a compiler might read."""
        written = {}
        for name in Tree(copy).files:
            path, original = copy / name, self.top / name
            if path.is_symlink() or path.suffix == ".py" or path.stat().st_size > _MOST_COPIED:
                continue
            if not original.is_file() or original.stat().st_mtime_ns != path.stat().st_mtime_ns:
                written[name] = path.read_text(encoding="utf-8", errors="replace")
        return written
