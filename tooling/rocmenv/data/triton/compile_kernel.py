"""compile_kernel.py REQUEST [FOLDER]: compiles one Triton kernel for one AMD arch, with no GPU.

It runs in the user's Python, so it imports nothing of rocmenv's. FOLDER gets kernel.hsaco and answer.json.
"""

from __future__ import annotations

import importlib.util
import json
import os
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

LAUNCH_OPTIONS = ("num_warps", "num_stages", "waves_per_eu", "matrix_instr_nonkdim", "kpack")
MISSING = object()


class Unusable(Exception):
    """The target does not say enough to compile the kernel."""


def look_up(table: dict[str, Any], name: str) -> Any:
    """The value for `name`: its own, else that of the longest glob that matches it."""
    globs = sorted((glob for glob in table if fnmatchcase(name, glob)), key=len, reverse=True)
    return table[name] if name in table else table[globs[0]] if globs else MISSING


def load(file: Path, paths: list[str]) -> Any:
    """Import `file` under its real name, so that relative imports in a package work."""
    top, names = file.parent, [file.stem]
    while (top / "__init__.py").exists():
        top, names = top.parent, [top.name, *names]
    sys.path[:0] = [str(top), *paths]
    spec = importlib.util.spec_from_file_location(".".join(names), file)
    if spec is None or spec.loader is None:
        raise Unusable(f"{file.name} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def aim_at(target: Any) -> None:
    """Kernels and their modules choose a branch by asking the driver, as `is_hip()` does, for the target."""
    from triton.runtime import driver

    class NoDevice:
        def get_current_target(self) -> Any:
            return target

        def get_benchmarker(self) -> None:
            """Some releases fetch it as soon as `autotune` wraps a kernel."""

        def __getattr__(self, name: str) -> Any:
            return getattr(driver.default, name)

    driver.set_active(NoDevice())


def unwrap(kernel: Any, name: str) -> tuple[Any, list[dict[str, Any]]]:
    """The function under autotune and heuristics, and the settings of each tuning config."""
    from triton.runtime.jit import JITFunction

    tunings: list[dict[str, Any]] = []
    while not isinstance(kernel, JITFunction):
        if not hasattr(kernel, "fn"):
            raise Unusable(f"the file has no Triton kernel named {name}")
        for config in getattr(kernel, "configs", []):
            tunings.append({**config.kwargs, "num_warps": config.num_warps, "num_stages": config.num_stages})
        kernel = kernel.fn
    return kernel, tunings or [{}]


def arguments(
    function: Any, request: dict[str, Any], tuned: dict[str, Any], answer: dict[str, Any]
) -> tuple[dict[str, str], dict[str, Any]]:
    import triton.language as tl

    signature, constants, unset, assumed = {}, {}, [], []
    for parameter in function.params:
        name = parameter.name
        if parameter.is_constexpr or name in request["constants"]:
            value = look_up(request["constants"], name)
            if value is MISSING:
                value = tuned.get(name, parameter.default if parameter.has_default else MISSING)
            if value is MISSING:
                unset.append(name)
            if isinstance(value, str) and value.startswith("tl."):
                value = getattr(tl, value[3:], value)
            signature[name], constants[name] = "constexpr", value
            continue
        kind = look_up(request["signature"], name)
        if kind is MISSING:
            kind = request["signature"].get("default") or parameter.annotation_type
        if not kind:
            kind = "*fp32" if "ptr" in name.lower() else "i32"
            assumed.append(name)
        signature[name] = kind
        if kind in ("none", "None"):
            signature[name], constants[name] = "constexpr", None
    if unset:
        raise Unusable(f"constants gives no value for {', '.join(unset)}")
    answer["assumed"] = ", ".join(assumed[:8])
    return signature, constants


def alignment(function: Any, signature: dict[str, str]) -> Any:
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


def first_that_fits(
    function: Any, tunings: list[dict[str, Any]], target: Any, request: dict[str, Any], answer: dict[str, Any]
) -> Any:
    """As the autotuner does, pass over a config that fails a static_assert or needs too much LDS."""
    import triton
    from triton.compiler.errors import CompileTimeAssertionFailure

    too_large, refusals = [], []
    for tuned in tunings:
        signature, constants = arguments(function, request, tuned, answer)
        given = {**tuned, **request["constants"]}
        try:
            compiled = triton.compile(
                triton.compiler.ASTSource(function, signature, constants, alignment(function, signature)),
                target=target,
                options={name: given[name] for name in LAUNCH_OPTIONS if name in given},
            )
        except CompileTimeAssertionFailure as error:
            refusals.append(error)
            continue
        fits = request["lds_bytes"] is None or compiled.metadata.shared <= request["lds_bytes"]
        if fits and compiled.metadata.num_warps * target.warp_size <= request["threads"]:
            return compiled
        too_large.append(compiled)
    if not too_large:
        raise refusals[0]
    return min(too_large, key=lambda compiled: compiled.metadata.shared)


def build(request: dict[str, Any], folder: Path, answer: dict[str, Any]) -> None:
    # A cache would hide an LLVM error: Triton stores the bad result, and prints nothing the next time.
    os.environ.update(TRITON_CACHE_DIR=str(folder / "cache"), TRITON_INTERPRET="0")
    if importlib.util.find_spec("triton") is None:
        answer["absent"] = True
        return
    import triton
    from triton.backends.compiler import GPUTarget

    answer["version"] = triton.__version__
    target = GPUTarget("hip", request["arch"], request["wave_size"])
    aim_at(target)
    module = load(Path(request["file"]), request["paths"])
    function, tunings = unwrap(getattr(module, request["kernel"], None), request["kernel"])
    answer.update(file=function.fn.__code__.co_filename, line=function.fn.__code__.co_firstlineno)
    compiled = first_that_fits(function, tunings, target, request, answer)
    (folder / "kernel.hsaco").write_bytes(compiled.asm["hsaco"])
    answer["threads"] = compiled.metadata.num_warps * target.warp_size
    answer["lds_bytes"] = compiled.metadata.shared


def main() -> None:
    answer: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as spare:
        folder = Path(sys.argv[2] if len(sys.argv) > 2 else spare)
        try:
            build(json.loads(sys.argv[1]), folder, answer)
        except Unusable as error:
            answer["unusable"] = str(error)
            sys.exit(str(error))
        except Exception as error:
            lines = str(error).strip().splitlines() or [""]
            answer["error"] = f"{type(error).__name__}: {lines[-1]}"
            raise
        finally:
            (folder / "answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main()
