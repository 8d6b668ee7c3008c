"""Blanks for the packages that this Python lacks. Most are for a plot or a model, and not for a kernel."""

from __future__ import annotations

import importlib.util
import sys
import types
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from typing import Any

# A kernel is made of these.
_NEEDED = ("triton", "torch")


class Blank:
    """Anything from such a package."""

    is_compiling = False
    """Triton would call a blank as it reads a kernel, and so leave a helper out without a word."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in ("fn", "value"):
            raise AttributeError(name)
        return self._itself()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        is_decorating = len(arguments) == 1 and not keywords and _is_a_definition(arguments[0])
        return arguments[0] if is_decorating and not self.is_compiling else self._itself()

    def _itself(self, *_: Any) -> Blank:
        if self.is_compiling:
            raise ImportError("the kernel uses a package that is not installed")
        return self

    __getitem__ = __or__ = __ror__ = __enter__ = _itself

    def __exit__(self, *_: Any) -> None:
        """It hides no error."""

    def __setitem__(self, *_: Any) -> None:
        """It keeps nothing."""

    def __iter__(self) -> Iterator[Any]:
        self._itself()
        return iter(())

    def __bool__(self) -> bool:
        self._itself()
        return False

    def __eq__(self, other: object) -> bool:
        return self._itself() is other

    __hash__ = object.__hash__

    def __mro_entries__(self, _: Any) -> tuple[type, ...]:
        return ()


def _is_a_definition(value: Any) -> bool:
    return isinstance(value, (type, types.FunctionType)) or hasattr(value, "fn")


class _Module(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        return "0.0.0" if name == "__version__" else getattr(Blank(), name)


class Blanks:
    def __init__(self) -> None:
        self.names: list[str] = []

    def load(self, importing: Callable[[], Any]) -> Any:
        """What `importing` returns once it has a blank for each package that it misses."""
        while True:
            try:
                return importing()
            except ModuleNotFoundError as error:
                name = (error.name or "").partition(".")[0]
                if not name or name in (*_NEEDED, *sys.modules) or importlib.util.find_spec(name):
                    raise
                if not self.names:
                    sys.meta_path.append(self)
                self.names.append(name)

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name.partition(".")[0] in self.names else None

    def create_module(self, spec: ModuleSpec) -> types.ModuleType:
        return _Module(spec.name)

    def exec_module(self, _: types.ModuleType) -> None:
        """It has no code."""
