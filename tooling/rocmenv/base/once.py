"""Work that threads share."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Once:
    def __init__(self) -> None:
        self._results: dict[object, Any] = {}
        self._locks: dict[object, threading.Lock] = {}

    def __call__(self, key: object, make: Callable[[], T]) -> T:
        """What `make` gives, which is called by the first to ask for `key`."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                self._results[key] = make()
        result: T = self._results[key]
        return result
