"""Files that an option names for a report. Nothing but such a report is ever replaced."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import cache
from rocmenv.base.errors import UserError

_START_BYTES = 4096


class Kind(NamedTuple):
    name: str
    """As in "a JUnit report"."""
    recognises: Callable[[bytes], bool]
    """Given the start of a file."""
    makes_folders: bool = False


class ReportFile:
    def __init__(self, path: Path, kind: Kind) -> None:
        """Refuses a file that holds something else."""
        self.path, self._kind = path, kind
        summary = os.environ.get("GITHUB_STEP_SUMMARY")
        is_summary = bool(summary) and os.path.realpath(path) == os.path.realpath(summary or "")
        is_device = os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
        self._is_stream = is_summary or is_device or (path.exists() and not path.is_file())
        with self._explained():
            if not self._is_stream and path.exists():
                with path.open("rb") as file:
                    start = file.read(_START_BYTES)
                if start.strip() and not kind.recognises(start):
                    message = f"{path} is not {kind.name}, so it is left as it is"
                    raise UserError("file-exists", message, "name another file, or delete this one first")

    def clear(self) -> None:
        """Before a run: if that fails or is interrupted, the last run's report must not pass for its own."""
        if self._is_stream:
            return
        real = Path(os.path.realpath(self.path))
        with self._explained():
            if self._kind.makes_folders:
                real.parent.mkdir(parents=True, exist_ok=True)
            real.parent.stat()
            if real.exists() and real.stat().st_size:
                try:
                    real.unlink()
                except OSError:  # It is a mount, or its folder is not ours.
                    os.truncate(real, 0)

    def write(self, content: bytes) -> None:
        with self._explained():
            if self._is_stream:
                with self.path.open("ab") as file:
                    file.write(content)
                return
            real = Path(os.path.realpath(self.path))
            status = real.stat() if real.exists() else None
            try:
                cache.write(real, content, stat.S_IMODE(status.st_mode) if status else 0o666)
            except OSError as error:
                if status is None or cache.is_full(error):
                    raise
                real.write_bytes(content)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"cannot write {self.path}: {error.strerror}"
            raise UserError("io-error", message, "name a file in a folder that you can write to") from error
