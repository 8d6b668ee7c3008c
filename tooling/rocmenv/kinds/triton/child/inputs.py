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


class Inputs:
    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._opened: set[str] = set()
        self._sought: set[str] = set()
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

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """Finds nothing. A file that appears in one of these places later would change the import."""
        for folder in sys.path if path is None else path:
            if isinstance(folder, str) and (path is None or not is_installed(folder)):
                stem = os.path.abspath(os.path.join(folder, name.rpartition(".")[2]))
                self._sought.update((stem, f"{stem}.py", os.path.join(stem, "__init__.py")))

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int) or arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return
        path = os.path.abspath(os.fsdecode(arguments[0]))
        passing = (self._scratch, "/proc/", "/sys/", "/dev/")
        if not is_installed(path) and not path.startswith(passing) and not path.endswith(".pyc"):
            self._opened.add(path)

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
        sought = {path for path in self._sought | self._opened if os.path.isdir(os.path.dirname(path))}
        return {"read": sorted(read), "sought": sorted(sought - read), "variables": sorted(self._variables)}
