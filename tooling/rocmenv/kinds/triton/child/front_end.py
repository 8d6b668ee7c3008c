"""In a test's process: takes each new launch as far as Triton's first IR, which rocmenv then compiles."""

from __future__ import annotations

import hashlib
import importlib
import operator
import pickle
import re
import traceback
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from . import compiling
from .messages import Event
from .usage import Usage, line_in_the_file

if TYPE_CHECKING:
    from .session import Session


class _Made(BaseException):
    """Leaves the compiler, with the text of the IR."""


class _Compiled:
    """What the JIT keeps for a variant. A program may size its grid by the figures."""

    function = packed_metadata = None
    n_regs, n_spills = 64, 0

    def __init__(self, session: Session, variant: str, options: dict[str, Any]) -> None:
        self._session, self.hash = session, variant
        self.metadata = SimpleNamespace(shared=1024, **options)

    def _init_handles(self) -> None:
        """There is nothing to load."""

    def launch_metadata(self, *_: Any) -> None:
        """There are no hooks to give it to."""

    def run(self, x: int, y: int, z: int, *_: Any) -> None:
        self._session.launched(self.hash, tuple(map(operator.index, (x, y, z))))

    def __getitem__(self, grid: tuple[int, ...]) -> Any:
        return lambda *_, **__: self.run(*(*grid, 1, 1)[:3])


def install(session: Session, triton: Any) -> None:
    cache: Any = importlib.import_module("triton.runtime.cache")
    cache.triton_key = lambda: ""
    whole_compile = triton.compiler.compile

    def compile(source: Any, target: Any, options: dict[str, Any], **_: Any) -> _Compiled:
        make_ir = source.make_ir

        def stop_at_ir(*args: Any) -> None:
            raise _Made(make_ir(*args).str_nodebug())

        source.make_ir = stop_at_ir
        try:
            whole_compile(source, target=target, options=options)
        except _Made as made:
            return _Compiled(session, _keep(session, source, options, made.args[0]), options)
        raise RuntimeError("this Triton made no IR for a launch")

    triton.compiler.compile = compile


def described(source: Any, options: dict[str, Any], variant: str, ir: str | None = None) -> Event:
    function = source.fn
    elements = sorted({kind[1:] for kind in source.signature.values() if str(kind).startswith("*")})
    values = {
        function.arg_names[path[0]]: getattr(value, "value", value)
        for path, value in source.constants.items()
        if function.params[path[0]].is_constexpr
    }
    spelt = [f"{name}={getattr(value, '__name__', value)}" for name, value in values.items()]
    return {
        **_identity(function),
        "kind": "variant",
        "variant": variant,
        "label": ", ".join(
            [*elements, *spelt, *(f"{name}={options[name]}" for name in ("num_warps", "num_stages"))]
        ),
        "num_warps": options["num_warps"],
        "has_tiny_size": any(type(value) is int and value <= 1 for value in values.values()),
        "assembly": Usage(function).first_assembly(ir) if ir and "inline_asm" in ir else None,
    }


def _keep(session: Session, source: Any, options: dict[str, Any], ir: str) -> str:
    knobs = compiling.knobs()
    content = ir, sorted(options.items()), sorted(knobs.items())
    variant = hashlib.sha256(repr(content).encode()).hexdigest()[:32]
    path = session.folder / f"{variant}.ir"
    if not path.exists():
        path.write_text(ir)
        path.with_suffix(".source").write_bytes(
            pickle.dumps((source.name, source.ext, source.language, options, knobs))
        )
        session.note(described(source, options, variant, ir))
    return variant


def _identity(function: Any) -> Event:
    name = function.fn.__qualname__.rpartition("<locals>.")[2]
    return {"file": function.fn.__code__.co_filename, "kernel": name, "line": line_in_the_file(function, 1)}


def refusal(function: Any, error: Exception) -> Event:
    """For a launch that Triton itself turns down."""
    option = re.search(r"Keyword argument (\w+) was specified", str(error))
    reply = compiling.failure(error, function) | {"log": "".join(traceback.format_exception(error))[-20_000:]}
    if option:
        reply = {"state": "option", "error": option[1]}
    return {**_identity(function), "kind": "refused", "reply": reply}
