"""Makes, checks and repairs an overlay's tree of links."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from rocmenv.base import cache
from rocmenv.nix.overlay import sentinel, wrappers
from rocmenv.nix.overlay.plan import Plan, split


class Damage(NamedTuple):
    path: str
    problem: Literal["is missing", "is not what was made", "does not belong", "can be written by other users"]


class Tree:
    """What the overlay at `home` must hold."""

    def __init__(self, plan: Plan, home: Path) -> None:
        self.plan, self.home = plan, home
        self.files = wrappers.files(plan, home) | {sentinel.NAME: sentinel.content(plan)}
        self.links = dict(plan.links)
        for path in self.files:
            folder, name = split(path)
            self.links[folder] = {n: real for n, real in self.links.get(folder, {}).items() if n != name}
        self.links["bin/"] |= dict.fromkeys(wrappers.LINKED, "../llvm/bin/")

    def fill(self, empty: Path) -> None:
        """Make the tree in the new folder `empty`, the sentinel last."""
        for folder, links in self.links.items():
            os.mkdir(empty / folder, 0o755)
            descriptor = os.open(empty / folder, os.O_RDONLY)
            try:
                for name, real in links.items():
                    os.symlink(real + name, name, dir_fd=descriptor)
            finally:
                os.close(descriptor)
        for path in self.files:
            self._write(empty, path)

    def damage(self) -> list[Damage]:
        """How the tree differs from its plan, parents first and the sentinel last."""
        found = [damage for folder in self.links for damage in self._folder_damage(folder)]
        for path, content in self.files.items():
            file = self.home / path
            if not os.path.lexists(file):
                found.append(Damage(path, "is missing"))
            elif file.is_symlink() or not file.is_file() or not _holds(file, content):
                found.append(Damage(path, "is not what was made"))
            elif cache.others_can_write(file.stat()):
                found.append(Damage(path, "can be written by other users"))
        return found

    def repair(self, damage: list[Damage]) -> None:
        """Fix each entry by an atomic rename: builds may be using the rest."""
        for path, problem in damage:
            place = self.home / path
            if problem == "does not belong":
                cache.remove(place)
            elif path in self.links:
                self._repair_folder(place)
            else:
                if place.is_dir() and not place.is_symlink():
                    cache.remove(place)
                if path in self.files:
                    self._write(self.home, path)
                else:
                    staged, (folder, name) = cache.beside(place), split(path)
                    os.symlink(self.links[folder][name] + name, staged)
                    os.replace(staged, place)

    def everything(self) -> list[Damage]:
        """Every link and file, as if all were damaged."""
        paths = [folder + name for folder, links in self.links.items() for name in links]
        return [Damage(path, "is not what was made") for path in (*paths, *self.files)]

    def _write(self, top: Path, path: str) -> None:
        content = self.files[path]
        cache.write(top / path, content, 0o755 if content.startswith(b"#!") else 0o644)

    def _repair_folder(self, place: Path) -> None:
        if place.is_symlink() or not place.is_dir():
            place.unlink(missing_ok=True)
            place.mkdir(0o755)
        if place.stat().st_uid != os.geteuid():
            raise cache.untrusted(self.home)
        place.chmod(0o755)

    def _folder_damage(self, folder: str) -> Iterator[Damage]:
        place, links = self.home / folder, self.links[folder]
        # Below a link that has replaced a folder, the files are somebody else's.
        inside = os.path.realpath(place) == os.path.normpath(
            f"{os.path.realpath(self.home.parent)}/{self.home.name}/{folder}"
        )
        if not inside or not place.is_dir() or not os.access(place, os.R_OK | os.X_OK):
            yield Damage(folder, "is missing")
            yield from (Damage(folder + name, "is missing") for name in links)
            return
        if cache.others_can_write(place.stat()):
            yield Damage(folder, "can be written by other users")
        present = set(os.listdir(place))
        for name in sorted(present - links.keys() - {"__pycache__"}):
            if folder + name not in self.files and f"{folder}{name}/" not in self.links:
                yield Damage(folder + name, "does not belong")
        for name, real in links.items():
            if name not in present:
                yield Damage(folder + name, "is missing")
            elif _target(f"{place}/{name}") != real + name:
                yield Damage(folder + name, "is not what was made")


def _target(link: str) -> str | None:
    try:
        return os.readlink(link)
    except OSError:
        return None


def _holds(file: Path, content: bytes) -> bool:
    needed = os.R_OK | os.X_OK if content.startswith(b"#!") else os.R_OK
    return os.access(file, needed) and file.stat().st_size == len(content) and file.read_bytes() == content
