"""bubblewrap's overlay: a throw-away layer over the project, which a build sees at the project's own path."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rocmenv.base import cache, process
from rocmenv.project import files
from rocmenv.project.sandbox import view
from rocmenv.project.sandbox.tree import Changes, differences

# With no capability, a build cannot undo a mount, even as root.
_ALWAYS = ("--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev")


class Layers:
    """Over the project's `top`, and over the `others`, which a build may write in without meaning to."""

    def __init__(self, bwrap: str, folder: Path, top: str, others: Sequence[str]) -> None:
        self._bwrap, self._folder, self._top = bwrap, folder, top
        self._reals = sorted({top, *others}, key=len)
        for real in self._reals:
            os.makedirs(self._upper(real))
            os.makedirs(self._work(real))

    def _upper(self, real: str) -> str:
        return view.below(self._folder / f"layer{self._reals.index(real)}", real)

    def _work(self, real: str) -> str:
        return str(self._folder / f"work{self._reals.index(real)}")

    def _in_upper(self, path: str) -> str | None:
        real = next((real for real in reversed(self._reals) if Path(path).is_relative_to(real)), None)
        return real and os.path.join(self._upper(real), os.path.relpath(path, real))

    def fill(self, changes: Changes) -> None:
        for path in sorted({*changes.written, *changes.deleted}, key=lambda path: path in changes.deleted):
            new, kept = self._in_upper(path), changes.written.get(path)
            if new is None or os.path.lexists(new):
                continue
            with contextlib.suppress(NotADirectoryError, FileExistsError):  # Its folder has become a file.
                os.makedirs(os.path.dirname(new), exist_ok=True)
                if kept is None:
                    os.mknod(new, stat.S_IFCHR)
                elif stat.S_ISDIR(os.lstat(kept).st_mode):
                    os.mkdir(new)
                else:
                    shutil.copy2(kept, new, follow_symlinks=False)

    def command(self, seen_at: str, cwd: str, writable: Sequence[Path], env: Mapping[str, str]) -> list[str]:
        """What goes before a program. It sees the project at `seen_at`."""
        words = [self._bwrap, *_ALWAYS]
        moved = seen_at != self._top
        for real in self._reals:
            place = ["--overlay-src", real, "--overlay", self._upper(real), self._work(real), real]
            words += ["--ro-bind", real, real] if moved and real == self._top else place
        # The cache may lie under a layer, and a socket does not work through one.
        for path in (cache.root(), self._folder, env.get("SSH_AUTH_SOCK")):
            words += ["--ro-bind-try", str(path), os.path.realpath(path)] if path else []
        if moved:
            words += [
                "--overlay-src",
                self._top,
                "--overlay",
                self._upper(self._top),
                self._work(self._top),
                seen_at,
            ]
        for folder in writable:
            words += ["--bind", str(folder), os.path.realpath(folder)]
        return [*words, "--chdir", cwd, "--"]

    def changes(self) -> Changes:
        parts = [differences(self._upper(real), real, _is_opaque) for real in self._reals]
        written = {path: kept for part in parts for path, kept in part.written.items()}
        return Changes(written, frozenset().union(*(part.deleted for part in parts)))


def _is_opaque(folder: str) -> bool:
    """Whether it was deleted and made again."""
    try:
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    except OSError:
        return False


def refusal(bwrap: str, scratch: Path, top: str, others: Sequence[str] = ()) -> str | None:
    """Why these layers cannot be had, in the tools' own words. None if they can."""
    status = os.stat(top)
    if (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid()):
        # A user namespace knows one user and one group, and cannot take over a file of any other.
        return "the project belongs to another user or group"
    try:
        layers = Layers(bwrap, scratch, top, others)
        os.mknod(scratch / "deleted", stat.S_IFCHR)
        os.setxattr(scratch, "user.overlay.opaque", b"y")
        result = process.run([*layers.command(top, top, [], {}), bwrap, "--version"], timeout=60)
    except OSError as error:
        return f"the cache's disk cannot hold a layer: {error.strerror}"
    finally:
        cache.remove(scratch)
    return None if result.ok else result.stderr.strip().partition("\n")[0] or "bwrap failed"


def linked_folders(top: str, root: str) -> list[str]:
    """Those outside the project that links lead to, as build may, in the three levels from rocmenv.toml."""
    links, folders = [], [root]
    for _ in range(3):
        entries = [entry for folder in folders for entry in files.entries(folder).values()]
        links += [entry.path for entry in entries if entry.is_symlink()]
        folders = [
            e.path for e in entries if e.is_dir(follow_symlinks=False) and not files.is_a_tools(e.path)
        ]
    return [real for real in _writable_outside(top, links) if not Path(top).is_relative_to(real)]


def others_for(top: str, root: str) -> list[str]:
    return _writable_outside(top, [os.path.expanduser("~"), "/tmp", *linked_folders(top, root)])


def _writable_outside(top: str, folders: Iterable[str]) -> list[str]:
    reals = (real for real in dict.fromkeys(map(os.path.realpath, folders)) if os.path.isdir(real))
    return [real for real in reals if os.access(real, os.W_OK) and not Path(real).is_relative_to(top)]
