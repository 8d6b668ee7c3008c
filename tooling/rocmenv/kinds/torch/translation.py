"""HIP translations: of the project's files, in the project's layout, and of torch's headers."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from rocmenv.base import cache
from rocmenv.building.cache import identity
from rocmenv.kinds.torch.child.messages import Extensions, TranslateRequest, Translations
from rocmenv.kinds.torch.python import Python
from rocmenv.project import files
from rocmenv.project.sandbox.view import View, original

_HIPIFIED_SUFFIXES = (".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".in", ".hpp")


def _torch_identity(python: Python, torch: str) -> str:
    parts = (Path(torch, name) for name in ("version.py", "include", "utils/hipify/hipify_python.py"))
    return identity.digest(python.builder.identity.digest, identity.signatures(parts))


def _hipify(python: Python, torch: str, texts: dict[str, str], headers: Path | None = None) -> Translations:
    request = TranslateRequest(torch=torch, files=texts, headers=str(headers) if headers else None)
    reply, made = python.run("translate.py", request)
    if reply is None:
        raise python.failure("torch's hipify", made)
    return Translations(reply)


def torch_headers(python: Python, torch: str) -> Path:
    """An include folder that, ahead of torch's own, makes its headers those of a ROCm build."""
    store, key = python.builder.store, _torch_identity(python, torch)
    folder = store.work.shared_folder(key)
    include, checksum = folder / "include", folder / "checksum"
    with cache.locked(folder):
        if not checksum.is_file() or checksum.read_bytes() != _checksum(include):
            cache.remove(include)
            _hipify(python, torch, {}, include)
            cache.write(checksum, _checksum(include))
    return include


def _checksum(folder: Path) -> bytes:
    whole = hashlib.sha256()
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        whole.update(os.fsencode(path) + path.read_bytes())
    return whole.digest()


class Mirror:
    """The project's files that an extension reaches. Each begins with a #line that names its original.

    The paths that it takes are those of `view`.
    """

    def __init__(self, python: Python, setup: Extensions, view: View, top: Path, home: Path) -> None:
        """`home` is the folder of setup.py."""
        self._python, self._setup, self._view, self._top, self._home = python, setup, view, top, home
        work = python.builder.store.work
        self._folder = work.hold(work.own_folder("translations", original(str(home))))
        self._texts: dict[Path, str] = {}
        self._searched: set[Path] = set()

    def place_of(self, path: Path) -> Path:
        return self._folder / "tree" / path.relative_to(self._top)

    def owns(self, path: Path) -> bool:
        """Whether `path`, which need not exist, is the project's own: a venv inside it is not."""
        folders = (
            each for each in (path, *path.parents) if each.is_relative_to(self._top) and each != self._top
        )
        return path.is_relative_to(self._top) and not any(files.is_a_tools(str(each)) for each in folders)

    def has(self, path: Path) -> bool:
        return os.path.isfile(path) and self.owns(path)

    def is_generated(self, path: Path) -> bool:
        return original(str(path)) in self._view.generated

    def add(self, paths: Iterable[Path], search_dirs: Sequence[Path]) -> None:
        """Take in `paths`, and every file of the project that one of their #include lines could mean."""
        self._searched.update(search_dirs)
        waiting = list(paths)
        seen = set(waiting)
        while waiting:
            if self.has(path := waiting.pop()):
                self._texts[path] = _text_of(path)
                names = self._python.builder.files.lookups_in(str(path)).names
                meant = {
                    Path(os.path.normpath(each / name))
                    for name in names
                    for each in (path.parent, *search_dirs)
                }
                waiting += meant - seen
                seen |= meant

    def _is_hipified(self, path: Path, sources: set[Path]) -> bool:
        """torch translates the sources, and the headers below setup.py's folder that are not vendored."""
        if path in sources:
            return True
        if path.suffix not in _HIPIFIED_SUFFIXES:
            return False
        loaded = [each["hipified"] for each in self._setup["groups"] if each["hipified"] is not None]
        if loaded:
            folders = (self._view.word(folder) for each in loaded for folder in each)
            return path.suffix in (".h", ".hpp", ".cuh") and any(map(path.is_relative_to, folders))
        if not path.is_relative_to(self._home):
            return False
        vendored = path.relative_to(self._home).parts[0] in ("third_party", "build")
        return not vendored or any(map(path.is_relative_to, self._searched))

    def write(self) -> None:
        sources = {self._view.place(Path(name)) for each in self._setup["groups"] for name in each["sources"]}
        translated = self._translated([path for path in self._texts if self._is_hipified(path, sources)])
        for folder in self._searched:
            self.place_of(folder).mkdir(parents=True, exist_ok=True)
        for path, text in self._texts.items():
            added, body = translated.get(path, ("", text))
            # A generated file has no original to look at.
            # The name is relative, so that another checkout has the same text and can use the same results.
            marker = (
                "" if self.is_generated(path) else f"#line 1 {_c_string(os.path.relpath(path, self._home))}\n"
            )
            self.place_of(path).parent.mkdir(parents=True, exist_ok=True)
            self.place_of(path).write_bytes(f"{added}{marker}{body}".encode(errors="surrogateescape"))

    def _translated(self, paths: list[Path]) -> dict[Path, tuple[str, str]]:
        store, torch = self._python.builder.store, self._setup["torch"]
        tools = _torch_identity(self._python, torch)
        keys = {path: identity.digest("hipify", tools, path.name, self._texts[path]) for path in paths}
        known = {path: store.recall(key) for path, key in keys.items()}
        if texts := {str(path): self._texts[path] for path in paths if known[path] is None}:
            for name, translation in _hipify(self._python, torch, texts).items():
                known[Path(name)] = translation
                store.remember(keys[Path(name)], translation)
        return known


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        return f"#error cannot read this file: {error.strerror}\n"


def _c_string(path: str) -> str:
    # In #line, clang takes no numeric escape.
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
