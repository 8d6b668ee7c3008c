"""Compiles one launch, and says which guesses, if any, could have caused its failure."""

from __future__ import annotations

import ast
import importlib
import json
import os
import pickle
import re
import shutil
import tempfile
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

from . import isolation
from .absent import MissingModuleStub
from .inputs import Inputs
from .launches import Kernel, Launch
from .messages import Reply, Work
from .usage import line_in_the_file

# Triton can print one of these, exit 0 and return a code object.
LLVM_ERROR = re.compile(r"(?m)^(?:\S+: )?(?:LLVM ERROR|error): ")
# No value or type makes these, though a guess may choose the branch that has one.
_NOT_THERE = re.compile(
    r"NameError\(.(\w+) is not defined|AttributeError(?:\(.|: )module |unsupported AST node"
    r"|(?:has|have) been removed|Cannot access global variable"
    r"|unexpected keyword argument|AST \w+ operator|Implicit conversion of CUDA"
)
_NOT_IN_LIBDEVICE = re.compile(r"hip\.libdevice\W+ has no attribute \W+(\w+)")


class Compiler:
    """Each compile has a process and an empty cache: Triton stores the result of an LLVM error as sound."""

    def __init__(self, job: Work, target: Any, folder: Path, inputs: Inputs) -> None:
        self._job, self._target, self.folder, self._inputs = job, target, folder, inputs
        self.read: dict[str, list[str]] = {}
        self.is_unsteady = False
        """A compile crashed or hung, which may not happen again."""

    def option_names(self) -> set[str]:
        backend = importlib.import_module("triton.compiler").make_backend(self._target)
        return set(vars(backend.parse_options({})))

    def of_launch(self, kernel: Kernel, launch: Launch, seconds: float) -> Reply:
        options = {
            name: launch.values[name] for name in launch.options if launch.values.get(name) is not None
        }

        def blame(error: Exception) -> Reply:
            return _blamed(failure(error, kernel.function), error, kernel, launch)

        reply = self._apart(partial(_source, kernel, launch), options, launch.label(), seconds, blame)
        guessed_values = [name for name in launch.guessed if name in launch.values]
        suspects = {
            "built": steering(kernel, launch),
            "threads": [name for name in guessed_values if name == "num_warps"],
        }.get(reply["state"], guessed_values if reply.get("timed_out") else launch.guessed)
        # No guess excuses a crash. An error of LLVM's that ends the process is none.
        if reply.get("is_crash"):
            suspects = []
        return {"suspects": suspects, "assembly": kernel.usage.first_assembly(), **reply}

    def of_variant(self, path: Path) -> Reply:
        """`path` has the IR of a launch that a test has made. This process takes on that test's knobs."""
        name, extension, language, options, then = pickle.loads(path.with_suffix(".source").read_bytes())
        for knob in knobs():
            del os.environ[knob]
        os.environ.update(then)

        def parsed(*arguments: Any) -> Any:
            module = importlib.import_module("triton._C.libtriton").ir.parse_mlir_module(
                str(path), arguments[-1]
            )
            module.context = arguments[-1]
            return module

        def source() -> Any:
            made: Any = object.__new__(importlib.import_module("triton.compiler").ASTSource)
            made.name, made.ext, made.language, made.make_ir, made.hash = (
                name,
                extension,
                language,
                parsed,
                str,
            )
            return made

        return self._apart(source, options, "", self._job["timeout"], lambda error: failure(error, None))

    def _apart(
        self,
        source: Callable[[], Any],
        options: dict[str, Any],
        label: str,
        seconds: float,
        blame: Callable[[Exception], Reply],
    ) -> Reply:
        warps = options.get("num_warps", 4)
        if isinstance(warps, int) and warps * self._target.warp_size > self._job["threads"]:
            return {"state": "threads", "threads": warps * self._target.warp_size}
        folder = Path(tempfile.mkdtemp(dir=self.folder))

        def work() -> None:
            MissingModuleStub.is_compiling = True
            os.environ["TRITON_CACHE_DIR"] = str(folder / "cache")
            with isolation.watched(folder / "log", seconds):
                try:
                    compiled = importlib.import_module("triton").compile(source(), self._target, options)
                    reply = self._built(compiled, label, folder / "kernel.hsaco")
                except Exception as error:
                    traceback.print_exc()
                    reply = blame(error)
            isolation.write(folder / "reply.json", {**reply, "inputs": self._inputs.so_far()})

        status = isolation.apart(work)
        shutil.rmtree(folder / "cache", ignore_errors=True)
        if not (folder / "reply.json").exists():
            reply = isolation.death(status, folder / "log")
            reply["is_crash"] = not (reply["timed_out"] or LLVM_ERROR.search(reply["log"]))
            self.is_unsteady |= reply["timed_out"] or reply["is_crash"]
            return reply
        reply = cast(Reply, json.loads((folder / "reply.json").read_bytes()))
        reply["log"] = isolation.text_of(folder / "log")
        for kind, paths in reply.pop("inputs").items():
            self.read[kind] = [*self.read.get(kind, ()), *paths]
        if reply["state"] != "broken" and LLVM_ERROR.search(reply["log"]):
            return {"state": "broken", "status": 1, "log": reply["log"]}
        reply["is_crash"] = "PassManager::run failed" in reply.get("error", "")
        return reply

    def _built(self, compiled: Any, label: str, path: Path) -> Reply:
        needed, limit = compiled.metadata.shared, self._job["lds_bytes"]
        if limit is not None and needed > limit:
            return {"state": "lds", "lds_bytes": needed, "limit": limit}
        path.write_bytes(compiled.asm["hsaco"])
        return {"state": "built", "codes": [(label, str(path))]}


def knobs() -> dict[str, str]:
    """The variables that are set and that, by Triton's own account, change the code."""
    return dict(importlib.import_module("triton._C.libtriton").get_cache_invalidating_env_vars())


def _source(kernel: Kernel, launch: Launch) -> Any:
    function, language = kernel.function, importlib.import_module("triton.language")
    signature = {name: launch.types.get(name, "constexpr") for name in function.arg_names}
    constants = {name: value for name, value in launch.values.items() if name in signature}
    for name, value in constants.items():
        if isinstance(value, str) and value.startswith("tl."):
            constants[name] = getattr(language, value[3:], value)
    kind = importlib.import_module("triton.compiler").ASTSource
    if getattr(function, "is_gluon", bool)():
        kind = importlib.import_module("triton.experimental.gluon._runtime").GluonASTSource
    return kind(function, signature, constants, _attributes(function, signature))


def steering(kernel: Kernel, launch: Launch) -> list[str]:
    """The guessed constants that decide which code there is."""
    deciding = _deciding(kernel)
    return [name for name in launch.guessed if name in launch.values and name in deciding]


def _deciding(kernel: Kernel) -> set[str]:
    """The parameters that decide which code there is, by their value or their type."""
    return {name for name, roles in kernel.usage.roles.items() if roles & {"tested", "count"}}


def _attributes(function: Any, signature: dict[str, str]) -> Any:
    """A launch marks what is divisible by 16, which lets loads be pipelined, and a tensor under 2 GiB."""
    import triton.backends.compiler as backends

    aligned = [
        parameter.num
        for parameter in function.params
        if signature[parameter.name].startswith(("*", "i", "u"))
        and signature[parameter.name] not in ("i1", "u1")
        and not parameter.do_not_specialize
        and not getattr(parameter, "do_not_specialize_on_alignment", False)
    ]
    if hasattr(backends, "AttrsDescriptor"):  # Triton 3.2
        return backends.AttrsDescriptor.from_hints(dict.fromkeys(aligned, 16))
    small = {
        index: [["tt.pointer_range", 32]]
        for index in aligned
        if signature[function.arg_names[index]][0] == "*"
    }
    return {(index,): [["tt.divisibility", 16], *small.get(index, ())] for index in aligned}


def failure(error: Exception, function: Any) -> Reply:
    """`function` is the kernel, if its source is at hand."""
    cause = _cause(error)
    text = getattr(cause, "error_message", None) or f"{type(cause).__name__}: {cause}"
    start = f"{function.fn.__qualname__}: " if function else ""
    reply: Reply = {"state": "broken", "status": 1, "error": start + text.strip().splitlines()[0]}
    reply["is_removed"] = isinstance(cause, NotImplementedError) and "been removed" in text
    node: Any = getattr(error, "node", None)
    if absent := _NOT_IN_LIBDEVICE.search(text):
        lack = f"libdevice has no {absent[1]} for AMD GPUs"
        reply["error"] = start + lack
        reply["fix"] = (
            "use a function of triton.language, or one that triton.language.extra.hip.libdevice has"
        )
        # Triton looks up all that a file has taken from libdevice before it reads a kernel.
        if node is None and (place := _import_of(absent[1], function)):
            return {**reply, **place, "error": f"{lack}, so no kernel of this file builds", "suspects": []}
    if hasattr(node, "lineno") and function and getattr(error, "src", None) == function.src:
        reply["front_end"], reply["assertion"] = True, type(error).__name__ == "CompileTimeAssertionFailure"
        reply["line"] = line_in_the_file(function, node.lineno)
    return reply


def _cause(error: BaseException) -> BaseException:
    return _cause(error.__cause__) if error.__cause__ else error


def _blamed(reply: Reply, error: Any, kernel: Kernel, launch: Launch) -> Reply:
    """With the guesses that an error of the front end may follow from."""
    if not reply.get("front_end"):
        return reply
    node, missing = error.node, _NOT_THERE.search(reply["error"])
    # A name that some branch assigns is there, for values that take that branch.
    reply["not_there"] = bool(missing) and not kernel.usage.assigns(missing[1] if missing else "")
    made_from = kernel.usage.sources(node)
    for block in ast.walk(kernel.usage.tree):
        # A test before the line can return, or choose a value, as well as hold the line.
        if isinstance(block, ast.If) and block.lineno <= node.lineno:
            made_from |= kernel.usage.sources(block.test)
    if reply["not_there"]:
        made_from = set(steering(kernel, launch))
    elif missing:
        made_from = _deciding(kernel)
    reply["suspects"] = [name for name in launch.guessed if name in made_from]
    return reply


def _import_of(name: str, function: Any) -> Reply | None:
    """Where the kernel's file imports `name`, or else all of a module."""
    file = function.fn.__code__.co_filename
    aliases = [node for node in ast.walk(ast.parse(Path(file).read_bytes())) if isinstance(node, ast.alias)]
    lines = [alias.lineno for wanted in (name, "*") for alias in aliases if alias.name == wanted]
    return {"file": file, "line": lines[0]} if lines else None
