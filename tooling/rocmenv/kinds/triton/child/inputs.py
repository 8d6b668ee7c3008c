"""Records what an answer was made from: files read, places where a module was sought, variables."""

from __future__ import annotations

import os
import site
import sys
import sysconfig
from collections.abc import Sequence
from typing import Any

_STANDARD = os.path.dirname(os.__file__) + os.sep
_OURS = (os.path.dirname(__file__), getattr(sys.modules["__main__"], "__file__", __file__))
_PACKAGES = [sysconfig.get_path("purelib"), sysconfig.get_path("platlib"), site.getusersitepackages()]


def is_installed(path: str) -> bool:
    return (
        path.startswith((_STANDARD, *_OURS, "<frozen")) or "site-packages" in path or "dist-packages" in path
    )


def _is_for_the_project() -> bool:
    """Whether the call comes from the project's code, be it through pathlib or glob."""
    frame: Any = sys._getframe(2)
    while frame and frame.f_code.co_filename.startswith((_STANDARD, "<frozen")):
        if "importlib._bootstrap" in frame.f_code.co_filename or "-packages" in frame.f_code.co_filename:
            break
        frame = frame.f_back
    return bool(frame) and not is_installed(frame.f_code.co_filename)


class Inputs:
    def __init__(self, scratch: str) -> None:
        self._passing: tuple[str, ...] = (scratch, "/proc/", "/sys/", "/dev/")
        self._listed: set[str] = set()
        self._opened: set[str] = set()
        self._sought: set[str] = set()
        self._asked: set[str] = set()
        self._variables: set[str] = set()

    def watch(self) -> None:
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)
        table: Any = type(os.environ)
        look_up = table.__getitem__

        def recorded(environment: Any, name: str) -> Any:
            frame = sys._getframe(1)
            while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc"):
                frame = frame.f_back
            if not is_installed(frame.f_code.co_filename):
                self._variables.add(os.fsdecode(name))
            return look_up(environment, name)

        table.__getitem__ = recorded
        for name in ("stat", "lstat", "access"):  # These raise no event.
            setattr(os, name, self._noting(getattr(os, name)))

    def pass_over(self, folder: str) -> None:
        self._passing += (folder,)

    def _noting(self, function: Any) -> Any:
        def noted(path: Any, *args: Any, **kwargs: Any) -> Any:
            if self._is_watched(path) and _is_for_the_project():
                self._asked.add(os.path.abspath(os.fsdecode(path)))
            return function(path, *args, **kwargs)

        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            able.update([noted] if function in able else [])
        return noted

    def _is_watched(self, path: Any) -> bool:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return False
        name = os.path.abspath(os.fsdecode(path))
        return not (is_installed(name) or name.startswith(self._passing) or name.endswith(".pyc"))

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """Finds nothing. A file that appears in one of these places later would change the import."""
        for folder in sys.path if path is None else path:
            if isinstance(folder, str) and (path is None or not is_installed(folder)):
                stem = os.path.abspath(os.path.join(folder, name.rpartition(".")[2]))
                self._sought.update((stem, f"{stem}.py", os.path.join(stem, "__init__.py")))

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if (
            event == "open"
            and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
            and self._is_watched(arguments[0])
        ):
            self._opened.add(os.path.abspath(os.fsdecode(arguments[0])))
        elif (
            event in ("os.listdir", "os.scandir")
            and self._is_watched(arguments[0] or ".")
            and _is_for_the_project()
        ):
            self._listed.add(os.path.abspath(os.fsdecode(arguments[0] or ".")))

    def so_far(self) -> dict[str, list[str]]:
        # Not getattr, which would wake a lazy module.
        modules = [module for module in list(sys.modules.values()) if issubclass(type(module), type(os))]
        spaces = [object.__getattribute__(module, "__dict__") for module in modules]
        files = {space.get("__file__") for space in spaces}
        read = {file for file in files if isinstance(file, str) and os.path.isabs(file)}
        read = {file for file in read if not file.startswith(_STANDARD) or "-packages" in file}
        # A module whose import failed is not in sys.modules.
        read |= self._opened | {path for path in self._sought if not is_installed(path)}
        for folder in filter(os.path.isdir, _PACKAGES):
            read.update(os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".pth"))
        read = set(filter(os.path.isfile, read))
        sought = {path for path in self._sought if os.path.isdir(os.path.dirname(path))}
        sought |= self._asked | self._opened
        found = {"read": read, "sought": sought - read, "listed": self._listed, "variables": self._variables}
        return {kind: sorted(names) for kind, names in found.items()}
