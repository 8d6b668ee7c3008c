"""rocmenv's cache folder: where it is, whether to trust it, and how to write in it safely."""

import contextlib
import errno
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rocmenv.base.errors import UserError

_ELSEWHERE = "set XDG_CACHE_HOME to a folder of your own"
_BREAKS = {":\n": "PATH", ",;": "CMake", '"$`\\': "hipcc"}
STAGING = ".staging-"
"""The prefix of everything that is written under another name, to be renamed into place."""


def root() -> Path:
    """The cache folder, which may not exist yet. overlays/hook.sh finds the same one."""
    base = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(base):
        base = os.path.expanduser("~/.cache")
    if not os.path.isabs(base):
        raise UserError("cache-unusable", "there is no home folder to keep the cache in", _ELSEWHERE)
    return Path(base, "rocmenv")


def others_can_write(status: os.stat_result) -> bool:
    if sys.platform == "win32":
        return False
    return status.st_uid != os.geteuid() or bool(status.st_mode & (stat.S_IWGRP | stat.S_IWOTH))


def folder(name: str) -> Path:
    """The cache's folder `name`, made if need be. Refuses one that another user could have changed."""
    top = root()
    if name == "overlays":
        _require_fit_for_rocm(top)
    with explained():
        for path in (top, top / name):
            path.mkdir(mode=0o700 if path == top else 0o755, parents=True, exist_ok=True)
            if others_can_write(path.stat()):
                raise untrusted(path)
    return top / name


def _require_fit_for_rocm(top: Path) -> None:
    for characters, tool in _BREAKS.items():
        if found := [character for character in characters if character in str(top)]:
            raise UserError(
                "cache-unusable",
                f"the cache path {top} has {found[0]!r}, which {tool} cannot take in ROCm's path",
                "set XDG_CACHE_HOME to a folder without one",
            )


def untrusted(path: Path) -> UserError:
    return UserError(
        "cache-untrusted",
        f"another user can write to {path}, so nothing in it is trusted",
        f"delete it, and rocmenv will make a private one; or {_ELSEWHERE}",
    )


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turns a failure to use the cache into an error that names the cause."""
    try:
        yield
    except OSError as error:
        raise unusable(error) from error


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def unusable(error: OSError) -> UserError:
    first = "free some space (`rocmenv gc` may)" if is_full(error) else "make it writable"
    message = f"cannot write to the cache at {root()}: {error.strerror or error}"
    return UserError("cache-unusable", message, f"{first}, or {_ELSEWHERE}")


def beside(path: Path) -> Path:
    """A new name in the folder of `path`, from which a rename to `path` is atomic."""
    return path.with_name(f"{STAGING}{os.urandom(6).hex()}")


def write(path: Path, data: bytes, mode: int = 0o644) -> None:
    """Replace `path` in one step: a reader sees the old content or all of the new."""
    staged = beside(path)
    try:
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
        os.replace(staged, path)
    except BaseException:
        staged.unlink(missing_ok=True)
        raise


def remove(path: Path) -> None:
    """Delete a file, link or tree. Links are never followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # A build copied read-only folders into it.
        for parent, folders, _ in os.walk(path):
            for each in (parent, *(os.path.join(parent, name) for name in folders)):
                with contextlib.suppress(OSError):
                    if not os.path.islink(each):
                        os.chmod(each, 0o700)
        shutil.rmtree(path, ignore_errors=True)


def disk_use(path: Path) -> int:
    """The bytes that `path` takes on disk, not following links."""
    try:
        status = path.lstat()
        inside = sum(map(disk_use, path.iterdir())) if stat.S_ISDIR(status.st_mode) else 0
    except OSError:
        return 0
    return inside + (status.st_size if sys.platform == "win32" else status.st_blocks * 512)


@contextlib.contextmanager
def locked(path: Path, *, wait: bool = True, shared: bool = False) -> Iterator[bool]:
    """Holds a lock on the folder `path` that ends with this process. Yields whether it was had."""
    if sys.platform == "win32":
        yield from _locked_on_windows(path, wait, shared)
        return
    import fcntl

    descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(
                descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
            )
            had = True
        except BlockingIOError:
            had = False
        yield had
    finally:
        os.close(descriptor)


def _locked_on_windows(path: Path, wait: bool, shared: bool) -> Iterator[bool]:
    if sys.platform != "win32" or shared:
        yield True
        return
    import msvcrt

    with open(path / ".lock", "ab") as file:
        while True:
            with contextlib.suppress(OSError):
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                break
            if not wait:
                yield False
                return
            time.sleep(0.1)
        yield True
