"""Runs in the user's Python: notes what setup.py reads, and keeps it from the network and the project."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Any
from unittest import mock

_LOOKUPS = ("get", "getenv", "__contains__")
_NETWORK = ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect")
_CHILDREN = ("subprocess.Popen", "os.system", "os.posix_spawn")


def _is_below(path: str, folder: str) -> bool:
    return path.startswith(os.path.join(folder, ""))


class Watch:
    def __init__(self, project: str, copy: str, scratch: str) -> None:
        self._project, self._copy, self._scratch = os.path.realpath(project), copy, scratch
        self._read: set[str] = set()
        self._variables: dict[str, str] = {}
        self._started_program = False
        self.asked_for_gpu = False

    def start(self) -> None:
        # An editable install would lead imports, and so their __pycache__, back to the project.
        sys.dont_write_bytecode = True
        sys.addaudithook(self._audit)
        look_up = type(os.environ).__getitem__

        def noted(environment: Any, name: str) -> Any:
            frame: FrameType | None = sys._getframe(1)
            default = None
            while frame and frame.f_code.co_name in _LOOKUPS:
                default = frame.f_locals.get("default")
                frame = frame.f_back
            if frame and _is_below(frame.f_code.co_filename, self._copy):
                self._variables[os.fsdecode(name)] = default if isinstance(default, str) else ""
            return look_up(environment, name)

        mock.patch.object(type(os.environ), "__getitem__", noted).start()

    def seen(self) -> dict[str, Any]:
        return {
            "read": sorted(self._read),
            "variables": dict(sorted(self._variables.items())),
            "started_program": self._started_program,
            "asked_for_gpu": self.asked_for_gpu,
        }

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _NETWORK:
            raise OSError("rocmenv reads setup.py with no network")
        if event in _CHILDREN:
            self._started_program = True
        elif event == "open" and not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0]))
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self._refuse_in_project(os.path.realpath(path))
            elif _is_below(path, self._copy) or _is_below(path, self._project):
                self._read.add(path)

    def _refuse_in_project(self, path: str) -> None:
        if _is_below(path, self._project) and not _is_below(path, self._scratch):
            raise PermissionError(f"rocmenv does not let setup.py write to {path}")
