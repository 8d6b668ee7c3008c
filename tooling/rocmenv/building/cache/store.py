"""The folder of results: entries, the witnesses that they share, their products, logs and build folders.

A run holds a shared lock on it. Only a run that finds itself alone prunes, so nothing vanishes in use.
"""

import contextlib
import errno
import json
import math
import os
import re
import shutil
import tempfile
import time
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.building.cache.identity import digest
from rocmenv.building.cache.places import NO_PLACES, Places
from rocmenv.building.cache.witness import Files, Witness

FOLDER = "results"
_DEFAULT_MIB = 2048
_MOST_VARIANTS = 4
# A configured build and a few objects must fit.
_LEAST_FREE_BYTES = 64 << 20


class Store:
    def __init__(self, folder: Path, scratch: Path, reuse: bool, problem: UserError | None = None) -> None:
        self.folder, self.scratch, self.reuse = folder, scratch, reuse
        self.problem = problem
        """Why the cache could not be used, if so."""
        self.grew = False
        self.logs: set[Path] = set()
        """Those that this run's findings name, which it must not prune."""
        self._confirmed: dict[tuple[str, Places], bool] = {}

    def forget_files(self) -> None:
        """Check shared witnesses afresh: the project's files have been changed."""
        self._confirmed.clear()

    def get(self, key: str, files: Files, places: Places = NO_PLACES) -> dict[str, Any] | None:
        for text in self._variants(key) if self.reuse else ():
            entry = json.loads(places.show(text))
            if files.confirms(entry["own"]) and self._confirms_shared(entry["shared"], files, places):
                sizes = {name: self._touch(self.folder / name) for name in entry["products"]}
                if sizes == entry["products"]:
                    value: dict[str, Any] = entry["value"]
                    return value
        return None

    def _confirms_shared(self, name: str, files: Files, places: Places) -> bool:
        if (name, places) not in self._confirmed:
            text = self._load(f"{name}.json")
            self._confirmed[name, places] = text is not None and files.confirms(json.loads(places.show(text)))
        return self._confirmed[name, places]

    def _variants(self, key: str) -> list[str]:
        """One key's results for the latest few states of its headers, as on two branches. Newest first."""
        return (self._load(f"{key}.json") or "").splitlines()

    def put(
        self,
        key: str,
        value: dict[str, Any],
        witness: Witness,
        near: str,
        product: Path | None,
        places: Places = NO_PLACES,
    ) -> None:
        """Paths under `near` stay in the entry. The rest, the same for most entries, is stored once."""
        own = {path: state for path, state in witness.items() if path.startswith(near)}
        shared = places.hide(json.dumps(dict(sorted(item for item in witness.items() if item[0] not in own))))
        name = digest(shared)
        with contextlib.suppress(OSError):  # A full disk costs the next run time, and this one nothing.
            if not self._confirmed.get((name, places)):
                self._save(f"{name}.json", shared)
                self._confirmed[name, places] = True
            products = {product.name: product.stat().st_size} if product else {}
            entry = places.hide(
                json.dumps({"value": value, "own": own, "shared": name, "products": products})
            )
            self._save(f"{key}.json", "\n".join([entry, *self._variants(key)][:_MOST_VARIANTS]))

    def recall(self, key: str) -> Any:
        """What `remember` was last given for `key`, which must cover all that the value depends on."""
        text = self._load(f"{key}.json") if self.reuse else None
        return json.loads(text) if text else None

    def remember(self, key: str, value: object) -> None:
        if self.reuse:
            with contextlib.suppress(OSError):
                self._save(f"{key}.json", json.dumps(value))

    def keep(self, product: Path) -> Path:
        """Move a product out of its task's folder, under a name that no other build can have."""
        self.grew = True
        kept = (self.folder if self.reuse else self.scratch) / f"{os.urandom(16).hex()}{product.suffix}"
        return product.rename(kept)

    def write_log(self, text: str) -> str | None:
        path = self.folder / f"{digest(text)}.log"
        self.logs.add(path)
        try:
            if self._touch(path) is None:
                self.grew = True
                cache.write(path, text.encode("utf-8", "surrogateescape"))
        except OSError:
            return None
        return str(path)

    def build_folder(self, key: str) -> Path:
        """A folder that lasts between runs, unless nothing is to be reused."""
        self.grew = True
        path = (self.folder if self.reuse else self.scratch) / f"{key}.build"
        path.mkdir(mode=0o700, exist_ok=True)
        self._touch(path)
        return path

    @contextlib.contextmanager
    def task_folder(self) -> Iterator[Path]:
        with cache.explained():
            folder = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            yield folder
        finally:
            cache.remove(folder)

    def _save(self, name: str, body: str) -> None:
        self.grew = True
        cache.write(self.folder / name, f"{digest(body)}{body}".encode())

    def _load(self, name: str) -> str | None:
        path = os.path.join(self.folder, name)
        try:
            with open(path, encoding="ascii") as file:
                checksum, body = file.read(32), file.read()
                untrusted = cache.others_can_write(os.fstat(file.fileno()))
        except (OSError, ValueError):
            return None
        self._touch(path)
        return None if untrusted or checksum != digest(body) else body

    @staticmethod
    def _touch(path: str | Path) -> int | None:
        """Mark as used, and return the size."""
        try:
            os.utime(path)
            return os.stat(path).st_size
        except OSError:
            return None


def limit() -> int:
    text = os.environ.get("ROCMENV_CACHE_MIB", str(_DEFAULT_MIB))
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise UserError("usage", f'ROCMENV_CACHE_MIB is "{text}"', "set it to a whole number of MiB")
    return int(text) << 20


class Full(Exception):
    """The cache's disk filled up during a run, which must start again elsewhere."""

    def problem(self) -> UserError:
        return cache.unusable(_no_space())


def _no_space() -> OSError:
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextlib.contextmanager
def opened(reuse: bool, known_problem: UserError | None = None) -> Iterator[Store]:
    """The store for one run. If the cache cannot be used, a temporary one, whose logs are left."""
    most = limit()
    with contextlib.ExitStack() as stack:
        try:
            if known_problem:
                raise known_problem
            folder = cache.folder(FOLDER)
            with cache.explained():
                if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
                    raise _no_space()
                stack.enter_context(cache.locked(folder, shared=True))
                store = Store(folder, Path(tempfile.mkdtemp(prefix=cache.STAGING, dir=folder)), reuse)
        except UserError as problem:
            folder = Path(tempfile.mkdtemp(prefix="rocmenv-"))
            store = Store(folder, Path(tempfile.mkdtemp(dir=folder)), False, problem)
        try:
            yield store
        finally:
            cache.remove(store.scratch)
    with contextlib.suppress(OSError):
        if store.problem:
            folder.rmdir()
        elif store.grew or any(name.startswith(cache.STAGING) for name in os.listdir(folder)):
            prune(folder, most, keep=store.logs)


def prune(
    folder: Path, most: int, *, days: float = math.inf, dry_run: bool = False, keep: Container[Path] = ()
) -> int:
    """Remove what killed runs left, then the least used lately, down to `most` bytes. Returns those freed."""
    with cache.locked(folder, wait=False) as alone:
        if not alone:
            return 0
        ours = [
            p for p in folder.iterdir() if re.fullmatch(rf"[0-9a-f]{{32}}(\.\w+)?|{cache.STAGING}\w+", p.name)
        ]
        ours.sort(key=lambda path: path.lstat().st_mtime_ns, reverse=True)
        used = freed = 0
        for path in ours:
            size, leftover = cache.disk_use(path), path.name.startswith(cache.STAGING)
            recent = time.time() - path.lstat().st_mtime < days * 86400
            if path in keep or (not leftover and recent and used + size < most):
                used += size
                continue
            freed += size
            if not dry_run:
                cache.remove(path)
        return freed
