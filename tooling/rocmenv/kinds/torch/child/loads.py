"""Runs in the user's Python: the extensions that a script builds as it runs, with torch's `load`."""

from __future__ import annotations
import __future__

import ast
import inspect
import os
import shlex
import sys
import traceback
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple
from unittest import mock

from .load_sites import Sites

_LAZY = __future__.annotations.compiler_flag
_OWN_FLAGS = ("extra_cflags", "extra_cuda_cflags")


class _Stop(BaseException):
    """The script has begun to use an extension, or torch has worked out its flags."""


class _Unbuilt:
    """What `load` returns."""

    def __getattr__(self, name: str) -> _Unbuilt:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *_: Any, **__: Any) -> None:
        raise _Stop


class Call(NamedTuple):
    name: str
    sources: list[str]
    include_dirs: list[str]
    hipified: list[str]
    """torch looks for headers to translate only in the include folders that are given in full."""
    flags: dict[str, list[str]]


class Loads:
    def __init__(self, builder: Any, script: Path, top: Path) -> None:
        self._builder, self._load, self._script, self._top = builder, builder.load, script, top
        self.calls: list[Call] = []
        self._reached: set[int] = set()
        """The lines from which `load` has been called."""
        self._called: set[str] = set()
        """The functions that have those lines."""
        builder.load = self._note

    def run_script(self) -> None:
        """As far as its last `load`. Then its functions with one are called, if they need no argument."""
        tree = ast.parse(self._script.read_bytes(), str(self._script))
        sites = Sites(tree)
        names: dict[str, Any] = {"__name__": "__main__", "__file__": str(self._script)}
        names["__package__"] = self._package()
        # Each statement is compiled alone, and so must be told of `from __future__ import annotations`.
        features = compile(tree, self._script, "exec", dont_inherit=True).co_flags & _LAZY
        first, later = sites.statements()
        errors = []
        for statement in (*first, *later):
            code = compile(ast.Module([statement], []), self._script, "exec", features, dont_inherit=True)
            if error := _error_of(partial(exec, code, names)):
                if statement in first and not (self.calls or sites.calls(statement)):
                    raise error
                errors.append(error)
        for function in sites.functions:
            is_due = function.name not in self._called and _needs_no_argument(function.args)
            if is_due and function.name in names and (error := _error_of(names[function.name])):
                errors.append(error)
        # It may well fail for want of the library or of a GPU, so long as no load is lost by that.
        for error in reversed(errors):
            if not self.calls or sites.is_lost(self._lines(error.__traceback__), self._reached):
                raise error

    def _lines(self, trace: TracebackType | None) -> list[int]:
        return [
            each.lineno or 0 for each in traceback.extract_tb(trace) if each.filename == str(self._script)
        ]

    def flags(self, call: Call, scratch: Path, with_its_own: bool) -> list[str]:
        """What torch would give hipcc. It is stopped where it would write its ninja file."""
        builder, hipify = self._builder, import_module("torch.utils.hipify.hipify_python")
        builder.verify_ninja_availability = builder.get_compiler_abi_compatibility_and_version = mock.Mock()
        builder._write_ninja_file = written = mock.Mock(side_effect=_Stop)
        # It would otherwise take a second call for a library that it has built, or give it another name.
        builder.JIT_EXTENSION_VERSIONER = type(builder.JIT_EXTENSION_VERSIONER)()
        own = {"extra_include_paths": call.include_dirs, **call.flags} if with_its_own else {}
        present = [source for source in call.sources if os.path.isfile(source)]
        with mock.patch.object(hipify, "hipify", return_value={}):
            try:
                self._load(call.name, present, build_directory=str(scratch), with_cuda=True, **own)
            except _Stop:
                return shlex.split(" ".join(written.call_args.kwargs["cuda_cflags"]))
        raise RuntimeError(f"torch would compile nothing for {call.name}")

    def _note(self, *arguments: Any, **keywords: Any) -> _Unbuilt:
        given = inspect.signature(self._load).bind(*arguments, **keywords).arguments
        sources = [given["sources"]] if isinstance(given["sources"], str) else list(given["sources"])
        start = self._started_in(sources)
        folders = given.get("extra_include_paths") or []
        call = Call(
            given["name"],
            [os.path.abspath(start / source) for source in sources],
            [os.path.abspath(start / folder) for folder in folders],
            [os.path.abspath(folder) for folder in folders if os.path.isabs(folder)],
            {key: list(given.get(key) or []) for key in _OWN_FLAGS},
        )
        caller = sys._getframe(1)
        if caller.f_code.co_filename == str(self._script):
            self._reached.add(caller.f_lineno)
            self._called.add(caller.f_code.co_name)
        if call not in self.calls:
            self.calls.append(call)
        return _Unbuilt()

    def _started_in(self, sources: list[str]) -> Path:
        """A module names its sources from the folder of the program that imports it."""
        here = Path.cwd()
        folders = (folder for folder in (here, *here.parents) if folder.is_relative_to(self._top))
        return next((each for each in folders if all((each / name).is_file() for name in sources)), here)

    def _package(self) -> str:
        """That of the script. Python's path gains the folder that it is imported from."""
        base = self._script.parent
        while (base / "__init__.py").is_file() and base.is_relative_to(self._top):
            base = base.parent
        sys.path[:0] = [str(base), str(self._top)]
        return ".".join(self._script.parent.relative_to(base).parts)


def _error_of(step: Callable[[], object]) -> BaseException | None:
    try:
        step()
    except _Stop:
        pass
    except (Exception, SystemExit) as error:
        return error
    return None


def _needs_no_argument(arguments: ast.arguments) -> bool:
    positional = [*arguments.posonlyargs, *arguments.args]
    return len(positional) == len(arguments.defaults) and None not in arguments.kw_defaults
