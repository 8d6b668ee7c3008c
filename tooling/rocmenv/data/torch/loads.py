"""Runs in the user's Python: the extensions that a script builds as it runs, with torch's `load`."""

from __future__ import annotations

import ast
import inspect
import os
import re
import shlex
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

_LOAD = re.compile(r"(\w*|[\w.]*ext\w*\.)load")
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
    flags: dict[str, list[str]]


class Loads:
    def __init__(self, builder: Any, script: Path, top: Path) -> None:
        self._builder, self._load, self._script, self._top = builder, builder.load, script, top
        self.calls: list[Call] = []
        builder.load = self._note

    def run_script(self) -> None:
        """As far as its last `load`. Then its functions with one are called, if they need no argument."""
        tree = ast.parse(self._script.read_bytes(), str(self._script))
        loading = [statement for statement in tree.body if any(map(_is_a_load, ast.walk(statement)))]
        if not loading:
            return
        del tree.body[tree.body.index(loading[-1]) + 1 :]
        names = {"__name__": "__main__", "__file__": str(self._script), "__package__": self._package()}
        self._until_it_is_used(lambda: exec(compile(tree, self._script, "exec"), names))
        for statement in loading:
            if isinstance(statement, ast.FunctionDef) and _needs_no_argument(statement.args):
                self._until_it_is_used(names.get(statement.name, dict))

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
        call = Call(
            given["name"],
            [os.path.abspath(start / source) for source in sources],
            [os.path.abspath(start / folder) for folder in given.get("extra_include_paths") or []],
            {key: list(given.get(key) or []) for key in _OWN_FLAGS},
        )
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

    def _until_it_is_used(self, step: Any) -> None:
        try:
            step()
        except _Stop:
            pass
        except Exception:
            # After a load, it may fail for want of the library or of a GPU.
            if not self.calls:
                raise


def _is_a_load(node: ast.AST) -> bool:
    """Not json's, nor that of torch itself."""
    if not isinstance(node, ast.Call):
        return False
    names_sources = any(keyword.arg == "sources" for keyword in node.keywords)
    return names_sources or bool(_LOAD.fullmatch(ast.unparse(node.func)))


def _needs_no_argument(arguments: ast.arguments) -> bool:
    positional = [*arguments.posonlyargs, *arguments.args]
    return len(positional) == len(arguments.defaults) and None not in arguments.kw_defaults
