"""Runs in the user's Python: notes what setup.py asks for, and keeps it from the network."""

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
    def __init__(self, top: str) -> None:
        self._top = top
        self.variables: dict[str, str] = {}
        self.may_depend_on_arch = False

    def start(self) -> None:
        sys.addaudithook(self._audit)
        look_up = type(os.environ).__getitem__

        def noted(environment: Any, name: str) -> Any:
            frame: FrameType | None = sys._getframe(1)
            default = None
            while frame and frame.f_code.co_name in _LOOKUPS:
                default = frame.f_locals.get("default")
                frame = frame.f_back
            if frame and _is_below(frame.f_code.co_filename, self._top):
                self.variables[os.fsdecode(name)] = default if isinstance(default, str) else ""
            return look_up(environment, name)

        mock.patch.object(type(os.environ), "__getitem__", noted).start()

    def _audit(self, event: str, _: tuple[Any, ...]) -> None:
        if event in _NETWORK:
            raise OSError("rocmenv reads setup.py with no network")
        if event in _CHILDREN:
            self.may_depend_on_arch = True
