"""What a CMake build folder keeps between runs.

Nothing tells all that a configure step or a generator has read, so the folder is made anew each time. Only
objects stay, where the content of every file that they were made from is known, and downloads.
"""

import os
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict

from rocmenv.base import cache
from rocmenv.building.builder import Builder
from rocmenv.building.cache import identity, pruning, trace
from rocmenv.building.cache.inputs import Files, InputDigests, Trace
from rocmenv.kinds.cmake import ninja
from rocmenv.project import files, flags
from rocmenv.project.compile_commands import Entry
from rocmenv.project.file_types import kind_of
from rocmenv.project.sandbox.tree import Tree
from rocmenv.project.sandbox.view import View

_DOWNLOADS = ("_deps/*-src", "_deps/*-subbuild", "CMakeFiles/fc-stamp", "CMakeFiles/fc-tmp")


class _Object(TypedDict):
    content: str
    own: InputDigests
    shared: str
    """The name of the inputs that it has in common with others."""


class _Saved(TypedDict):
    view: str
    objects: dict[str, _Object]
    shared: dict[str, InputDigests]
    times: dict[str, int]
    """When each generated file that an object read was written."""


class BuildFolderState:
    def __init__(self, builder: Builder, folder: Path) -> None:
        self._builder, self._folder, self._own = builder, folder, os.path.join(folder, "")
        self._key = identity.digest("objects", folder)
        self._saved: _Saved = builder.store.recall(self._key) or _Saved(
            view="", objects={}, shared={}, times={}
        )
        self._before_build = Files(self._own)
        self._kept: dict[str, _Object] = {}

    def clear(self, tree: Tree) -> None:
        """Before the configure step."""
        kept = {self._folder / pruning.IN_USE, *map(Path, self._saved["objects"])}
        log = self._folder / ".ninja_log"
        if self._saved["objects"] and log.is_file():
            # Ninja makes again what its log does not have, even if the user has a newer file there.
            header, *lines = log.read_bytes().splitlines(keepends=True) or [b""]
            named = re.compile(rb"(?:\d+\t){3}([^\t]*)\t")
            lines = [
                line
                for line in lines
                if (found := named.match(line)) and self._folder / os.fsdecode(found[1]) in kept
            ]
            log.write_bytes(b"".join([header, *lines]))
            kept |= {log, self._folder / ".ninja_deps"}
        downloads = self._downloads()
        if downloads and self._builder.store.recall(f"{self._key}.downloads") == self._recipes(
            tree, downloads
        ):
            kept.update(downloads)
        _remove_all_but(self._folder, kept, {parent for path in kept for parent in path.parents})

    def record_downloads(self, tree: Tree) -> None:
        if downloads := self._downloads():
            self._builder.store.remember(f"{self._key}.downloads", self._recipes(tree, downloads))

    def _downloads(self) -> list[Path]:
        return [path for pattern in _DOWNLOADS for path in self._folder.glob(pattern)]

    def _recipes(self, tree: Tree, downloads: list[Path]) -> str:
        """What may say what to fetch and how to patch it, which is all but the code; and what came of it."""
        paths = [*files.own(tree.top), *tree.changes.written]
        recipes = [
            tree.changes.written.get(path, path)
            for path in paths
            if kind_of(path) not in ("source", "header")
        ]
        sizes = sorted(
            (str(path), path.lstat().st_size) for folder in downloads for path in folder.rglob("*")
        )
        return identity.digest(list(map(Files().digest, recipes)), sorted(tree.changes.deleted), sizes)

    def drop_stale_objects(self, view: View) -> None:
        """Before the build, once what it generates is there. Ninja goes by times, and we by content."""
        now = Files()
        shared = {name for name, digests in self._saved["shared"].items() if now.confirms(digests)}
        for path, known in self._saved["objects"].items():
            is_current = self._saved["view"] == view.folder and known["shared"] in shared
            if is_current and now.confirms(known["own"]) and now.digest(path) == known["content"]:
                self._kept[path] = known
            else:
                Path(path).unlink(missing_ok=True)
        for path in {path for known in self._kept.values() for path in known["own"]} & self._saved[
            "times"
        ].keys():
            os.utime(path, ns=(self._saved["times"][path],) * 2)
        self._before_build = Files(self._own)

    def record(self, entries: Sequence[Entry], view: View, arch: str | None, cores: int) -> bool:
        """After the build, in `view`. Returns whether it has compiled nothing. No `arch` is the host."""
        now = Files()
        objects = {path: known for path, known in self._kept.items() if now.digest(path) == known["content"]}
        shared = {known["shared"]: self._saved["shared"][known["shared"]] for known in objects.values()}
        new = [e for e in entries if e.output and str(e.output) not in objects and e.output.exists()]
        new = [_in_view(entry, view) for entry in new if self._builder.store.reuse]
        dependencies = ninja.dependencies(self._builder, self._folder) if new else {}
        with ThreadPoolExecutor(cores) as pool:
            for entry, device in zip(new, pool.map(lambda e: self._device_trace(e, arch), new), strict=True):
                read = list(map(view.word, dependencies.get(str(entry.output), ())))
                if read and device and (digests := self._digests(entry, read, device)):
                    near = (os.path.join(entry.source.parent, ""), self._own)
                    common = dict(sorted(item for item in digests.items() if not item[0].startswith(near)))
                    shared[name := identity.digest(common)] = common
                    own = {path: state for path, state in digests.items() if path not in common}
                    objects[str(entry.output)] = _Object(
                        content=now.digest(str(entry.output)), own=own, shared=name
                    )
        generated = {
            path for known in objects.values() for path in known["own"] if path.startswith(self._own)
        }
        times = {path: os.stat(path).st_mtime_ns for path in generated if os.path.isfile(path)}
        self._builder.store.remember(
            self._key, _Saved(view=view.folder, objects=objects, shared=shared, times=times)
        )
        return self._builder.store.reuse and not new

    def _digests(self, entry: Entry, read: list[str], device: Trace) -> InputDigests | None:
        folders = [*flags.search_dirs(entry.words), *self._builder.identity.search_dirs]
        searched = [*(os.path.normpath(entry.cwd / folder) for folder in folders), *device.search_dirs]
        return self._before_build.digests(Trace([*read, *device.read], searched, []))

    def _device_trace(self, entry: Entry, arch: str | None) -> Trace | None:
        """clang's depfile is the host pass's: it lacks every header that is included for a GPU only."""
        if not (entry.is_hip and arch):
            return Trace([], [], [])
        command = [
            *self._builder.toolchain.clang,
            "-x",
            "hip",
            f"--offload-arch={arch}",
            "--cuda-device-only",
        ]
        command += [*flags.portable(entry.words), "-w", "-Qunused-arguments", "--no-gpu-bundle-output"]
        with self._builder.store.work.task_folder() as scratch:
            command += [*trace.clang_flags(scratch), "-E", str(entry.source), "-o", str(scratch / "text")]
            made = self._builder.run(command, entry.cwd, self._builder.timeout(), scratch)
            return trace.extract(made.log, scratch, entry.cwd, [])[1] if made.ok else None


def _in_view(entry: Entry, view: View) -> Entry:
    return entry._replace(source=view.place(entry.source), words=list(map(view.word, entry.words)))


def _remove_all_but(folder: Path, kept: set[Path], above: Iterable[Path]) -> None:
    for path in folder.iterdir():
        if path in above and not path.is_symlink() and path.is_dir():
            _remove_all_but(path, kept, above)
        elif path not in kept:
            cache.remove(path)
