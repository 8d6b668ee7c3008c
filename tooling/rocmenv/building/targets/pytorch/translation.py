"""Cached HIP translations: of the project's files, in the project's layout, and of torch's headers."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rocmenv.base import cache
from rocmenv.building.cache import identity
from rocmenv.building.targets.pytorch.python import Python
from rocmenv.building.targets.pytorch.setup_script import Setup
from rocmenv.building.targets.pytorch.tree import Tree

_INCLUDE = re.compile(r'#[ \t]*include[ \t]*[<"]([^>"\n]+)[>"]')
_HIPIFIED_SUFFIXES = (".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".in", ".hpp")


def _torch_identity(python: Python, setup: Setup) -> str:
    parts = (Path(setup.torch, name) for name in ("version.py", "include", "utils/hipify/hipify_python.py"))
    return identity.digest(python.scripts, identity.signatures(parts))


def _hipify(python: Python, setup: Setup, scratch: Path, **request: object) -> dict[str, Any]:
    answer, made = python.run("translate.py", {"torch": setup.torch, **request}, scratch, scratch)
    if answer is None:
        raise python.failure("torch's hipify", made)
    return answer


def torch_headers(python: Python, setup: Setup) -> Path:
    """An include folder that, ahead of torch's own, makes its headers those of a ROCm build."""
    store = python.builder.store
    folder = store.build_folder(_torch_identity(python, setup))
    with cache.locked(folder):
        if not (folder / "include").is_dir():
            with store.task_folder() as scratch:
                _hipify(python, setup, scratch, headers=scratch / "include")
                (scratch / "include").rename(folder / "include")
            python.builder.forget_files()
    return folder / "include"


class Mirror:
    """The project's files that an extension reaches. Each begins with a #line that names its original."""

    def __init__(self, python: Python, tree: Tree, setup: Setup, home: Path) -> None:
        """`home` is the folder of setup.py."""
        self._python, self._tree, self._setup, self._home = python, tree, setup, home
        self._generated = {tree.top / name: text for name, text in setup.generated.items()}
        self._loaded = [each["hipified"] for each in setup.compiles if "hipified" in each]
        """For each extension that `load` builds, the only folders whose headers it translates."""
        key = identity.digest(_torch_identity(python, setup), tree.top, home, setup.generated, self._loaded)
        self._folder = python.builder.store.build_folder(key)
        self._texts: dict[Path, str] = {}
        self._searched: set[Path] = set()

    def place_of(self, path: Path) -> Path:
        return self._folder / "tree" / path.relative_to(self._tree.top)

    def has(self, path: Path) -> bool:
        return self._tree.owns(path) and (path in self._generated or os.path.isfile(path))

    def holds(self, path: Path) -> bool:
        return path in self._texts

    def add(self, files: Iterable[Path], search_dirs: Sequence[Path]) -> None:
        """Take in `files`, and every file of the project that one of their #include lines could mean."""
        self._searched.update(search_dirs)
        waiting, seen = list(files), set()
        while waiting:
            path = waiting.pop()
            if path in seen:
                continue
            seen.add(path)
            if not self.has(path):
                continue
            if path not in self._texts:
                self._texts[path] = self._text_of(path)
            for name in _INCLUDE.findall(self._texts[path]):
                waiting += [Path(os.path.normpath(folder / name)) for folder in (path.parent, *search_dirs)]

    def _text_of(self, path: Path) -> str:
        if path in self._generated:
            return self._generated[path]
        try:
            return path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            return f"#error cannot read this file: {error.strerror}\n"

    def _is_hipified(self, path: Path, sources: set[Path]) -> bool:
        """torch translates the sources, and the headers below setup.py's folder that are not vendored."""
        if path in sources:
            return True
        if path.suffix not in _HIPIFIED_SUFFIXES:
            return False
        if self._loaded:
            folders = (folder for each in self._loaded for folder in each)
            return path.suffix in (".h", ".hpp", ".cuh") and any(map(path.is_relative_to, folders))
        if not path.is_relative_to(self._home):
            return False
        vendored = path.relative_to(self._home).parts[0] in ("third_party", "build")
        return not vendored or any(map(path.is_relative_to, self._searched))

    def update(self) -> None:
        """Translate what has changed since the last run, and delete what is gone from the project."""
        sources = {Path(source) for each in self._setup.compiles for source in each["sources"]}
        hipified = {path for path in self._texts if self._is_hipified(path, sources)}
        wanted = {str(path): identity.digest(text, path in hipified) for path, text in self._texts.items()}
        record = self._folder / "stamps.json"
        with cache.locked(self._folder):
            stamps: dict[str, str] = {}
            with contextlib.suppress(OSError, ValueError):
                stamps = json.loads(record.read_bytes())
            # A file that nothing here reaches may be another target's. It stays while it is current.
            gone = [
                name for name in stamps.keys() - wanted.keys() if not self._is_current(name, stamps[name])
            ]
            stale = [
                path
                for path in self._texts
                if stamps.get(str(path)) != wanted[str(path)] or not self.place_of(path).exists()
            ]
            for folder in self._searched:
                self.place_of(folder).mkdir(parents=True, exist_ok=True)
            if not gone and not stale:
                return
            # An interrupted run must not leave a file under the stamp of its earlier text.
            unsure = {*gone, *map(str, stale)}
            cache.write(record, json.dumps(stamps | dict.fromkeys(unsure, "")).encode())
            for name in gone:
                self.place_of(Path(name)).unlink(missing_ok=True)
                del stamps[name]
            self._write(stale, hipified)
            cache.write(record, json.dumps(stamps | wanted).encode())
        self._python.builder.forget_files()

    def _is_current(self, name: str, stamp: str) -> bool:
        if not self.has(Path(name)):
            return False
        text = self._text_of(Path(name))
        return stamp in (identity.digest(text, True), identity.digest(text, False))

    def _write(self, paths: list[Path], hipified: set[Path]) -> None:
        translated = {}
        if texts := {str(path): self._texts[path] for path in paths if path in hipified}:
            with self._python.builder.store.task_folder() as scratch:
                translated = _hipify(self._python, self._setup, scratch, files=texts)
        for path in paths:
            added, body = translated.get(str(path), ("", self._texts[path]))
            # A generated file has no original to look at.
            # The name is relative, so that another checkout has the same text and can use the same results.
            name = _c_string(os.path.relpath(path, self._home))
            marker = "" if path in self._generated else f"#line 1 {name}\n"
            self.place_of(path).parent.mkdir(parents=True, exist_ok=True)
            cache.write(self.place_of(path), f"{added}{marker}{body}".encode(errors="surrogateescape"))


def _c_string(path: str) -> str:
    # In #line, clang takes no numeric escape.
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
