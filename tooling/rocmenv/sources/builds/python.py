"""Reads Python for Triton's inline assembly, C++ in strings, extension builds and fixed ROCm paths."""

import ast
import functools
import os
import re
import warnings
from collections.abc import Iterator

from rocmenv.findings import wording
from rocmenv.findings.model import Finding
from rocmenv.gpu import catalogue
from rocmenv.project.file_types import kind_of
from rocmenv.sources.builds.evidence import Evidence
from rocmenv.sources.builds.python_flow import Flow, Placed, last_name
from rocmenv.sources.faults import ptx, rocm_path
from rocmenv.sources.files.index import Index
from rocmenv.sources.preprocessor.jinja import PLACEHOLDER
from rocmenv.sources.preprocessor.logic import Truth
from rocmenv.sources.preprocessor.source import Source

_BUILDS = ("CUDAExtension", "cpp_extension", "hipify")
# Parsing costs fifty times as much as looking for these.
_SIGNS = ("inline_asm_elementwise", "#include", "__global__", "__device__", "/opt/rocm", *_BUILDS)
_CPP = re.compile(r'(?m)^[ \t]*+#[ \t]*+include[ \t]*+[<"]|__(?:global|device)__\s')
_FIXED = re.compile(r"(?:-[IL]|-[\w,-]++=)?/opt/rocm")
_OVERRIDABLE = re.compile(r"environ|getenv|which\(|default\s*=|\.exists|\.is_?(dir|file)|ROCM_HOME|glob")
_AMD = re.compile(r"(?i)rocm|(?<![a-z])hip")
_TRITON_FIX = "use the Triton operation, such as tl.sqrt, or keep the assembly behind a test of the backend"

Embedded = tuple[Source, Truth]


def read(path: str, text: str, index: Index, evidence: Evidence) -> list[Embedded]:
    """Adds to `evidence`, and returns the C++ in the file's strings with whether it is used on AMD."""
    evidence.triton = evidence.triton or "@triton.jit" in text
    if not any(sign in text for sign in _SIGNS):
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            flow = Flow(ast.parse(text))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        index.unreadable[path] = "not Python that this version can parse"
        return []
    lines = text.split("\n")
    strings = list(_strings(flow))
    if "inline_asm_elementwise" in text:
        evidence.findings += _triton(path, flow, {id(placed.node): value for placed, value in strings})
    if "/opt/rocm" in text:
        evidence.findings += _fixed_paths(path, lines, strings)
    if any(sign in text for sign in _BUILDS) and _builds_extension(flow):
        _extension(path, text, flow, strings, index, evidence)
    if re.search("hiprtc|hipcc", text) and not re.search("nvrtc|nvcc", text):
        evidence.compiles(path, True)
    embedded = []
    for placed, value in strings:
        if isinstance(placed.node, ast.expr) and ("#" in value or "__" in value) and _CPP.search(value):
            line_in_file = functools.partial(_line_in_file, lines, placed.node, value.split("\n"))
            embedded.append((Source(path, value, functools.cache(line_in_file)), flow.runs(placed)))
    return embedded


def _strings(flow: Flow) -> Iterator[tuple[Placed, str]]:
    """Every string but docstrings. An f-string comes whole."""
    parts: set[int] = set()
    for placed in flow.nodes:
        node = placed.node
        if isinstance(node, ast.Expr):
            parts.add(id(node.value))
        elif isinstance(node, ast.JoinedStr):
            parts.update(map(id, node.values))
            pieces = (
                str(part.value) if isinstance(part, ast.Constant) else PLACEHOLDER for part in node.values
            )
            yield placed, "".join(pieces)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in parts:
            yield placed, node.value


def _line_in_file(lines: list[str], node: ast.expr, own: list[str], line: int) -> int:
    """Escapes and joined literals shift a string's lines, so look for the text near where it should be."""
    last = node.end_lineno or node.lineno
    expected = min(node.lineno + line - 1, last)
    wanted = re.split(r'[$"\\{}]', own[line - 1].strip())[0]
    near = range(max(node.lineno, expected - 50), min(last, expected + 50) + 1)
    found = [number for number in near if wanted in lines[number - 1]]
    return min(found, key=lambda number: (abs(number - expected), -number), default=expected)


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")


def _triton(path: str, flow: Flow, strings: dict[int, str]) -> Iterator[Finding]:
    named: dict[str, str] = {}
    for placed in flow.nodes:
        match placed.node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                named[name] = "".join(strings.get(id(part), "") for part in ast.walk(value))
    for placed in flow.nodes:
        call = placed.node
        if not isinstance(call, ast.Call) or _called(call) != "inline_asm_elementwise":
            continue
        given = [*call.args[:1], *(keyword.value for keyword in call.keywords if keyword.arg == "asm")]
        parts = (part for argument in given for part in ast.walk(argument))
        assembly = "\n".join(
            strings.get(id(part)) or named.get(getattr(part, "id", ""), "") for part in parts
        )
        if (instruction := ptx.instruction(assembly)) and (runs := flow.runs(placed)) is not False:
            yield Finding(
                code="ptx-asm",
                severity="error" if runs else "warning",
                message=wording.ptx(instruction).message,
                fix=_TRITON_FIX,
                file=path,
                line=call.lineno,
            )


def _fixed_paths(path: str, lines: list[str], strings: list[tuple[Placed, str]]) -> Iterator[Finding]:
    @functools.cache
    def overridable(first: int, last: int) -> bool:
        return any(_OVERRIDABLE.search(line.partition("#")[0]) for line in lines[first:last])

    for (node, live, function, statement), value in strings:
        if live is False or not isinstance(node, ast.expr) or not _FIXED.match(value):
            continue
        assert isinstance(statement, ast.stmt)
        if isinstance(statement, ast.Assert | ast.FunctionDef) or os.path.basename(path).startswith("test_"):
            continue
        # A fallback stands beside the lookup: in the same function, or at module level in a nearby test.
        around = function or statement
        first, last = around.lineno - 1, around.end_lineno or around.lineno
        if not function and statement.col_offset:
            first = max(0, first - 3)
        if not overridable(first, last):
            yield rocm_path.finding(path, node.lineno, '`os.environ.get("ROCM_PATH", "/opt/rocm")`')


def _builds_extension(flow: Flow) -> bool:
    called = {_called(placed.node) for placed in flow.nodes if placed.live is not False}
    imported = {
        alias.name
        for node, *_ in flow.nodes
        if isinstance(node, ast.ImportFrom) and (node.module or "").endswith("cpp_extension")
        for alias in node.names
    }
    through_module = any(
        isinstance(node, ast.Attribute)
        and node.attr.startswith("load")
        and last_name(node.value) == "cpp_extension"
        for node, *_ in flow.nodes
    )
    return through_module or bool(
        called & ({"CUDAExtension", "hipify"} | (imported & {"load", "load_inline"}))
    )


def _extension(
    path: str, text: str, flow: Flow, strings: list[tuple[Placed, str]], index: Index, evidence: Evidence
) -> None:
    """PyTorch for ROCm hipifies the sources of an extension, whether or not its author thought of AMD."""
    folder = os.path.dirname(path)
    evidence.hipify_folders.add(folder)
    for_nvcc = "gencode" in text and not _AMD.search(text)
    if not for_nvcc and "load_inline" in text:
        evidence.compiles(path, True, hipified=True)
    extensions = {placed.statement for placed in flow.nodes if _called(placed.node) == "CUDAExtension"}
    for placed, value in strings:
        owner = catalogue.owner_of_library(value.removeprefix("-l"))
        if owner and placed.live is not False:
            evidence.components.append((owner.name, path))
        if len(value) > 500 or kind_of(value) != "source":
            continue
        tail = value.rpartition(PLACEHOLDER)[2].lstrip("/")
        found = index.glob(os.path.join(folder, tail))
        if not found and "*" not in tail:
            found = [file for file in index.ending_in(tail) if file.startswith(os.path.join(folder, ""))]
        # An option around the whole extension decides whether there is a build, not what is in one.
        surely = placed.live is True or placed.statement in extensions
        if not found and tail.startswith("*."):
            found, surely = index.glob(os.path.join(folder, "**", tail)), False
        for source in found:
            if placed.live is False:
                evidence.other_vendor.add(source)
            elif for_nvcc:
                evidence.unported.add(source)
            else:
                evidence.compiles(source, surely, hipified=not source.endswith(".hip"))
