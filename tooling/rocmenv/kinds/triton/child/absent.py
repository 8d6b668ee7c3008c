"""Blanks for the packages that this Python lacks. Most are for a plot or a model, and not for a kernel."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import sys
import types
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from typing import Any
from unittest import mock

from .inputs import is_installed

# A kernel is made of these.
_NEEDED = ("triton", "torch")
_CHANGES = (
    "os.remove",
    "os.rename",
    "os.rmdir",
    "os.truncate",
    "shutil.rmtree",
    "os.system",
    "subprocess.Popen",
)


class MissingModuleStub:
    """Anything from such a package."""

    is_compiling = False
    """Triton would call a stub as it reads a kernel, and so leave a helper out without a word."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in ("fn", "value"):
            raise AttributeError(name)
        return self._itself()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        is_decorating = len(arguments) == 1 and not keywords and _is_a_definition(arguments[0])
        return arguments[0] if is_decorating and not self.is_compiling else self._itself()

    def _itself(self, *_: Any) -> MissingModuleStub:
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
        self._refuse_to_decide()
        return False

    def __eq__(self, other: object) -> bool:
        self._refuse_to_decide()
        return self is other

    def __contains__(self, _: object) -> bool:
        self._refuse_to_decide()
        return False

    def __hash__(self) -> int:
        self._refuse_to_decide()
        return id(self)

    def _refuse_to_decide(self) -> None:
        """The project may be asking which GPU there is, and a wrong answer would choose other constants."""
        if self.is_compiling or not is_installed(sys._getframe(2).f_code.co_filename):
            raise ModuleNotFoundError("the answer takes a package that is not installed")

    def __mro_entries__(self, _: Any) -> tuple[type, ...]:
        return ()


def _is_a_definition(value: Any) -> bool:
    return isinstance(value, (type, types.FunctionType)) or hasattr(value, "fn")


class _Module(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        return "0.0.0" if name == "__version__" else getattr(MissingModuleStub(), name)


class MissingModules:
    def __init__(self, scratch: str) -> None:
        self.names: list[str] = []
        self._scratch, self._is_importing = scratch, False

    def load(self, importing: Callable[[], Any]) -> Any:
        """What `importing` returns once it has a stub for each package that it misses."""
        while True:
            try:
                with self._read_only():
                    return importing()
            except ModuleNotFoundError as error:
                name = (error.name or "").partition(".")[0]
                if not name or name in (*_NEEDED, *sys.modules) or importlib.util.find_spec(name):
                    raise
                if not self.names:
                    sys.meta_path.append(self)
                    sys.addaudithook(self._audit)
                self.names.append(name)

    @contextlib.contextmanager
    def _read_only(self) -> Iterator[None]:
        """A script would save the empty data of a stub over the real."""
        with contextlib.ExitStack() as stack:
            if "torch" in sys.modules:
                stack.enter_context(mock.patch("torch.save", side_effect=PermissionError))
            self._is_importing = True
            stack.callback(setattr, self, "_is_importing", False)
            yield

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_importing:
            return
        is_writing = event == "open" and not isinstance(arguments[0], int)
        is_change = event in _CHANGES or (is_writing and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        paths = arguments[: 2 if event == "os.rename" else 1]
        if is_change and not all(str(path).startswith((self._scratch, os.devnull)) for path in paths):
            raise PermissionError("with a stub for a package, an import may change nothing")

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name.partition(".")[0] in self.names else None

    def create_module(self, spec: ModuleSpec) -> types.ModuleType:
        return _Module(spec.name)

    def exec_module(self, _: types.ModuleType) -> None:
        """It has no code."""
