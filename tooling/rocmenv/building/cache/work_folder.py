"""Where a run works: its scratch folders, its logs, and the build folders that outlast it."""

import contextlib
import os
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

from rocmenv.base import cache
from rocmenv.base.secrets import Secrets
from rocmenv.building.cache import pruning
from rocmenv.building.cache.identity import digest

T = TypeVar("T")


class WorkFolder:
    def __init__(self, folder: Path, reuse: bool, secrets: Secrets) -> None:
        self.folder, self.secrets, self._reuse = folder.resolve(), secrets, reuse
        self.scratch = Path(tempfile.mkdtemp(prefix=cache.STAGING, dir=self.folder))
        self.grew = False
        self.logs: set[Path] = set()
        """Those that this run's findings name, which it must not prune."""
        self._held, self._holding = contextlib.ExitStack(), threading.Lock()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        try:
            with self._held:
                yield
        finally:
            cache.remove(self.scratch)

    def hold(self, resource: AbstractContextManager[T]) -> T:
        """Keep it to the end of the run."""
        with contextlib.ExitStack() as stack:
            value = stack.enter_context(resource)
            with self._holding:
                self._held.push(stack.pop_all())
        return value

    @contextlib.contextmanager
    def task_folder(self) -> Iterator[Path]:
        with cache.explained():
            folder = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            yield folder
        finally:
            cache.remove(folder)

    def shared_folder(self, key: str) -> Path:
        """One that lasts between runs, unless nothing is to be reused. Other runs may be using it."""
        self.grew = True
        path = (self.folder if self._reuse else self.scratch) / f"{key}.build"
        with cache.explained():
            path.mkdir(mode=0o700, exist_ok=True)
        pruning.mark_as_used(path)
        return path

    @contextlib.contextmanager
    def own_folder(self, *key: object, emptied: bool = True) -> Iterator[Path]:
        """One that nothing else uses meanwhile. Its path is the same in each run, unless that is taken.

        It stays, unless the run is stopped or a secret has been written in it.
        """
        with contextlib.ExitStack() as stack, cache.explained():
            number = 0
            while not stack.enter_context(
                cache.locked(path := self.shared_folder(digest(key, number)), wait=False)
            ):
                number += 1
            if emptied or (path / pruning.IN_USE).exists():
                for entry in path.iterdir():
                    cache.remove(entry)
            (path / pruning.IN_USE).touch()
            since = (path / pruning.IN_USE).stat().st_ctime_ns
            lock = stack.pop_all()
        with lock:
            is_sound = False
            try:
                yield path
                is_sound = not self._has_secret(path, since)
            finally:
                cache.remove(path / pruning.IN_USE if is_sound else path)

    def _has_secret(self, folder: Path, since: int) -> bool:
        for parent, _, names in os.walk(folder):
            for path in (os.path.join(parent, name) for name in names):
                with contextlib.suppress(OSError):
                    status = os.lstat(path)
                    is_new = stat.S_ISREG(status.st_mode) and status.st_ctime_ns >= since
                    if is_new and self.secrets.are_in_file(path):
                        return True
        return False

    def write_log(self, text: str) -> str | None:
        text = self.secrets.hidden(text)
        path = self.folder / f"{digest(text)}.log"
        self.logs.add(path)
        self.grew = True
        try:
            cache.write(path, text.encode("utf-8", "surrogateescape"))
        except OSError:
            return None
        return str(path)
