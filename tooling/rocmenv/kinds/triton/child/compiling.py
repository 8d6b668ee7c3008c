"""Compiles one launch, and says which guesses, if any, could have caused its failure."""

from __future__ import annotations

import ast
import inspect
import os
import re
import traceback
from pathlib import Path
from typing import Any

from .launches import OPTIONS, Kernel, Launch
from .messages import Reply, Work

# No value or type makes these, though a guess may choose the branch that has one.
_NOT_THERE = re.compile(
    r"NameError\(.(\w+) is not defined|AttributeError(?:\(.|: )module |unsupported AST node"
    r"|(?:has|have) been removed|Cannot access global variable"
    r"|unexpected keyword argument|AST \w+ operator|Implicit conversion of CUDA"
)
_NOT_IN_LIBDEVICE = re.compile(r"hip\.libdevice\W+ has no attribute \W+(\w+)")


def attempt(kernel: Kernel, launch: Launch, job: Work, target: Any, folder: Path) -> Reply:
    import triton
    import triton.language as tl

    # A cache would hide an LLVM error: Triton stores the bad result, and prints nothing the next time.
    os.environ["TRITON_CACHE_DIR"] = str(folder / "cache")
    function = kernel.function
    signature = {name: launch.types.get(name, "constexpr") for name in function.arg_names}
    constants = {name: value for name, value in launch.values.items() if name in signature}
    for name, value in constants.items():
        if isinstance(value, str) and value.startswith("tl."):
            constants[name] = getattr(tl, value[3:], value)
    options = {name: launch.values[name] for name in OPTIONS if launch.values.get(name) is not None}
    try:
        source = triton.compiler.ASTSource(function, signature, constants, _alignment(function, signature))
        compiled = triton.compile(source, target=target, options=options)
    except Exception as error:
        traceback.print_exc()
        return _failure(error, kernel, launch)
    needed, limit = compiled.metadata.shared, job["lds_bytes"]
    if limit is not None and needed > limit:
        # The narrowest element is a quarter of a guessed one.
        suspects = [name for name in launch.guessed if name in launch.values]
        if needed <= 4 * limit:
            suspects += [
                name for name in launch.guessed if not launch.types.get(name, "i32").startswith(("i", "f"))
            ]
        return {"state": "lds", "lds_bytes": needed, "limit": limit, "suspects": suspects}
    (folder / "kernel.hsaco").write_bytes(compiled.asm["hsaco"])
    return {"state": "built", "code": str(folder / "kernel.hsaco"), "suspects": steering(kernel, launch)}


def steering(kernel: Kernel, launch: Launch) -> list[str]:
    """The guessed constants that decide which code there is."""
    deciding = _deciding(kernel)
    return [name for name in launch.guessed if name in launch.values and name in deciding]


def _deciding(kernel: Kernel) -> set[str]:
    """The parameters that decide which code there is, by their value or their type."""
    return {name for name, roles in kernel.usage.roles.items() if roles & {"tested", "count"}}


def _alignment(function: Any, signature: dict[str, str]) -> Any:
    """A launch marks what is divisible by 16, and only then are loads pipelined through LDS."""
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
    return {(index,): [["tt.divisibility", 16]] for index in aligned}


def _failure(error: Exception, kernel: Kernel, launch: Launch) -> Reply:
    cause: BaseException = error
    while cause.__cause__:
        cause = cause.__cause__
    text = getattr(cause, "error_message", None) or f"{type(cause).__name__}: {cause}"
    reply: Reply = {"state": "broken", "status": 1, "suspects": launch.guessed}
    reply["error"] = f"{kernel.function.fn.__qualname__}: {text.strip().splitlines()[0]}"
    reply["is_removed"] = isinstance(cause, NotImplementedError) and "been removed" in text
    node: Any = getattr(error, "node", None)
    if absent := _NOT_IN_LIBDEVICE.search(text):
        lack = f"libdevice has no {absent[1]} for AMD GPUs"
        reply["error"] = f"{kernel.function.fn.__qualname__}: {lack}"
        reply["fix"] = (
            "use a function of triton.language, or one that triton.language.extra.hip.libdevice has"
        )
        # Triton looks up all that a file has taken from libdevice before it reads a kernel.
        if node is None and (place := _import_of(absent[1], kernel)):
            return {**reply, **place, "error": f"{lack}, so no kernel of this file builds", "suspects": []}
    if not hasattr(node, "lineno") or getattr(error, "src", None) != kernel.function.src:
        return reply
    reply["front_end"], reply["assertion"] = True, type(cause).__name__ == "CompileTimeAssertionFailure"
    reply["reached"], reply["line"] = _reached(error), _line_in_the_file(kernel.function, node.lineno)
    missing = _NOT_THERE.search(text)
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


def _line_in_the_file(function: Any, line: int) -> int:
    """Triton counts from `def`, and Python from the first decorator."""
    lines, first = inspect.getsourcelines(function.fn)
    decorators = next(number for number, text in enumerate(lines) if text.lstrip().startswith("def "))
    return first + decorators + line - 1


def _import_of(name: str, kernel: Kernel) -> Reply | None:
    """Where the kernel's file imports `name`, or else all of a module."""
    file = kernel.function.fn.__code__.co_filename
    aliases = [node for node in ast.walk(ast.parse(Path(file).read_bytes())) if isinstance(node, ast.alias)]
    lines = [alias.lineno for wanted in (name, "*") for alias in aliases if alias.name == wanted]
    return {"file": file, "line": lines[0]} if lines else None


def _reached(error: BaseException | None) -> list[list[int]]:
    """How far the front end came: the end of the failing node in the kernel, then in each helper."""
    places = []
    while error:
        node: Any = getattr(error, "node", None)
        if hasattr(node, "end_lineno"):
            places.append([node.end_lineno, node.end_col_offset])
        error = error.__cause__
    return places
