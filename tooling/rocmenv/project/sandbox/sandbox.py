"""One sandbox: a state of the project in which programs run, and what they have made of it."""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from rocmenv.project import files
from rocmenv.project.sandbox import view
from rocmenv.project.sandbox.layers import Layers
from rocmenv.project.sandbox.method import Method, landlock_command
from rocmenv.project.sandbox.tree import Changes, Tree, differences
from rocmenv.project.sandbox.view import Layout, View

_REFUSED = {"overlay": "Read-only file system", "landlock": "Permission denied"}
_WORD = re.compile(r"""[^\s'"‘’`:(),]+""")


class Sandbox:
    def __init__(self, method: Method, tree: Tree, folder: Path, *, outlives: bool = False) -> None:
        """`folder` is empty, and its own. `outlives`: paths that the build writes down must hold outside."""
        self.tree, self._method = tree, method
        self._top, self._view_folder = str(tree.top), str(folder / view.NAME)
        self._layers: Layers | None = None
        self._view: View | None = None
        self._is_moved = outlives or method.name != "overlay"
        self._seen_at = view.below(self._view_folder, self._top) if self._is_moved else self._top
        if method.name == "overlay":
            self._layers = Layers(method.bwrap, folder, self._top, method.others)
            self._layers.fill(tree.changes)
            if outlives:
                self.view()
        else:
            own = set(files.own(tree.top))
            Layout(self._view_folder, self._top, tree.changes, own, links=method.name != "none").make()

    def inside(self, text: str | Path) -> str:
        """A path, or a text with paths, of the project: as a program in the sandbox must be given it."""
        return view.moved(str(text), self._top, self._seen_at)

    def outside(self, text: str) -> str:
        """What such a program wrote, with the project's own paths."""
        return text.replace(self._seen_at, self._top)

    def command(self, cwd: Path, writable: Sequence[Path], env: Mapping[str, str]) -> list[str]:
        """What goes before a program, which can then write in the sandbox and in `writable` alone."""
        self._view = None
        if self._layers:
            return self._layers.command(self._seen_at, self.inside(cwd), writable, env)
        if self._method.name == "landlock":
            return landlock_command([Path(self._view_folder), *writable])
        return []

    def changes(self) -> Changes:
        if self._layers:
            return self._layers.changes()
        return differences(self._seen_at, self._top, lambda _: True)

    def view(self, *, even_if_unchanged: bool = False) -> View:
        """Of the state that the programs have left."""
        if self._view is None:
            changes = self.changes()
            generated = {path for path in changes.written if not self._was_there(path, changes)}
            # An include folder outside the project may hold what was written some way down.
            outside = [Path(path) for path in generated if not Path(path).is_relative_to(self._top)]
            generated.update(str(folder) for path in outside for folder in path.parents[:-1])
            generated.difference_update(map(str, self.tree.top.parents))
            is_needed = self._is_moved or even_if_unchanged or bool(changes)
            if self._layers and is_needed:
                Layout(self._view_folder, self._top, changes).make()
            self._view = View(self._top, self._view_folder if is_needed else "", frozenset(generated))
        return self._view

    def _was_there(self, path: str, changes: Changes) -> bool:
        """Whether it is a file of the state that the sandbox started from, and untouched."""
        before = self.tree.changes.written.get(path)
        return (
            bool(before) and os.lstat(before or "").st_mtime_ns == os.lstat(changes.written[path]).st_mtime_ns
        )

    def refused_write(self, log: str, cwd: Path) -> str | None:
        """The file that a log says could not be written, or else the line that says so."""
        words = _REFUSED.get(self._method.name)
        lines = log.splitlines() if words and words in log else []
        for number, line in enumerate(lines):
            if words and words in line:
                # CMake gives the file a line of its own.
                near = [line, *lines[max(number - 3, 0) : number][::-1], *lines[number + 1 : number + 3]]
                named = (word for each in near for word in _WORD.findall(each)[::-1])
                if path := next(filter(None, (self._protected(word, cwd) for word in named)), None):
                    return path
                if self._layers:
                    return line.strip()[:200]
        return None

    def _protected(self, word: str, cwd: Path) -> str | None:
        """The file that `word` names, if the user could write it and a program in the sandbox cannot."""
        path = os.path.join(self.inside(cwd), self.inside(word))
        real = os.path.realpath(path)
        is_named = os.path.lexists(path) or "/" in word
        there = next(each for each in (Path(real), *Path(real).parents) if each.exists())
        open_to_it = [self._view_folder, *([self._top, *self._method.others] if self._layers else [])]
        if is_named and os.access(there, os.W_OK) and not any(map(Path(real).is_relative_to, open_to_it)):
            return real
        return None

    def close(self) -> None:
        """A copy gives way to links. The view stays, for the commands that findings say to run again."""
        if self._layers:
            return
        changed = set(self.changes().written.values())
        for folder, _, names in os.walk(self._seen_at):
            for path in (os.path.join(folder, name) for name in names):
                if path not in changed and not os.path.islink(path):
                    with contextlib.suppress(OSError):
                        os.unlink(path)
                        os.symlink(self.outside(path), path)
