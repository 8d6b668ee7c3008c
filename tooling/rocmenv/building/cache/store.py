"""The results of compiles: entries, the digests of inputs that they share, and their products.

Beside them is the work folder, with all that may hold something private and is of no use to another
machine: logs, build folders and sandboxes. A run holds a shared lock. Only a run that finds itself alone
prunes, so nothing vanishes in use.
"""

import contextlib
import errno
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.base.secrets import Secrets
from rocmenv.building.cache import pruning
from rocmenv.building.cache.identity import digest
from rocmenv.building.cache.inputs import Files, InputDigests
from rocmenv.building.cache.path_map import NO_PATHS, PathMap
from rocmenv.building.cache.work_folder import WorkFolder

_MOST_VARIANTS = 4
# A configured build and a few objects must fit.
_LEAST_FREE_BYTES = 64 << 20


class Store:
    def __init__(self, folder: Path, work: WorkFolder, reuse: bool, problem: UserError | None = None) -> None:
        self.folder, self.work, self.reuse = folder, work, reuse
        self.problem = problem
        """Why the cache could not be used, if so."""
        self.grew = False
        self._confirmed: dict[tuple[str, PathMap], bool] = {}

    def forget_files(self) -> None:
        """Check shared digests afresh: the project's files have been changed."""
        self._confirmed.clear()

    def get(self, key: str, files: Files, path_map: PathMap = NO_PATHS) -> dict[str, Any] | None:
        for text in self._variants(key) if self.reuse else ():
            entry = json.loads(path_map.show(text))
            if files.confirms(entry["own"]) and self._confirms_shared(entry["shared"], files, path_map):
                checksums = {name: _checksum(self.folder / name) for name in entry["products"]}
                if checksums == entry["products"]:
                    value: dict[str, Any] = entry["value"]
                    return value
        return None

    def _confirms_shared(self, name: str, files: Files, path_map: PathMap) -> bool:
        if (name, path_map) not in self._confirmed:
            text = self._load(f"{name}.json")
            self._confirmed[name, path_map] = text is not None and files.confirms(
                json.loads(path_map.show(text))
            )
        return self._confirmed[name, path_map]

    def _variants(self, key: str) -> list[str]:
        """One key's results for the latest few states of its headers, as on two branches. Newest first."""
        return (self._load(f"{key}.json") or "").splitlines()

    def put(
        self,
        key: str,
        value: dict[str, Any],
        digests: InputDigests,
        near: str,
        products: Sequence[Path] = (),
        path_map: PathMap = NO_PATHS,
    ) -> None:
        """Paths under `near` stay in the entry. The rest, the same for most entries, is stored once."""
        own = {path: state for path, state in digests.items() if path.startswith(near)}
        shared = path_map.hide(
            json.dumps(dict(sorted(item for item in digests.items() if item[0] not in own)))
        )
        name = digest(shared)
        with contextlib.suppress(OSError):  # A full disk costs the next run time, and this one nothing.
            if not self._confirmed.get((name, path_map)):
                self._save(f"{name}.json", shared)
                self._confirmed[name, path_map] = True
            checksums = {product.name: _checksum(product) for product in products}
            entry = path_map.hide(
                json.dumps({"value": value, "own": own, "shared": name, "products": checksums})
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
        lasts = self.reuse and not self.work.secrets.are_in_file(product)
        kept = (self.folder if lasts else self.work.scratch) / f"{os.urandom(16).hex()}{product.suffix}"
        return Path(shutil.move(product, kept))

    def _save(self, name: str, body: str) -> None:
        self.grew = True
        if not self.work.secrets.are_in(body):
            cache.write(self.folder / name, f"{digest(body)}{body}".encode())

    def _load(self, name: str) -> str | None:
        path = os.path.join(self.folder, name)
        try:
            with open(path, encoding="ascii") as file:
                checksum, body = file.read(32), file.read()
                untrusted = cache.others_can_write(os.fstat(file.fileno()))
        except (OSError, ValueError):
            return None
        pruning.mark_as_used(path)
        return None if untrusted or checksum != digest(body) else body


def _checksum(product: Path) -> str | None:
    pruning.mark_as_used(product)
    try:
        return hashlib.sha256(product.read_bytes()).hexdigest()[:32]
    except OSError:
        return None


class Full(Exception):
    """The cache's disk filled up during a run, which must start again elsewhere."""

    def problem(self) -> UserError:
        return cache.unusable(_no_space())


def _no_space() -> OSError:
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextlib.contextmanager
def opened(reuse: bool, env: Mapping[str, str], known_problem: UserError | None = None) -> Iterator[Store]:
    """The store for one run, whose builds get `env`. If the cache cannot be used, a temporary one."""
    most, secrets = pruning.limit(), Secrets(os.environ, env, public=f"{os.getcwd()} {cache.root()}")
    with contextlib.ExitStack() as stack:
        try:
            if known_problem:
                raise known_problem
            folder, work = cache.folder(pruning.RESULTS), cache.folder(pruning.WORK)
            with cache.explained():
                if shutil.disk_usage(work).free < _LEAST_FREE_BYTES:
                    raise _no_space()
                tempfile.TemporaryFile(dir=folder).close()
                pruning.remove_other_formats(folder)
                stack.enter_context(cache.locked(folder, shared=True))
                store = Store(folder, WorkFolder(work, reuse, secrets), reuse)
        except UserError as problem:
            folder = Path(tempfile.mkdtemp(prefix="rocmenv-"))
            store = Store(folder, WorkFolder(folder, False, secrets), False, problem)
        with store.work.in_use():
            yield store
    with contextlib.suppress(OSError):
        if store.problem:
            folder.rmdir()  # Unless it has logs.
        elif store.grew or store.work.grew or pruning.has_leftovers(store.work.folder):
            pruning.prune(cache.root(), most, keep=store.work.logs)
