"""What one Python file says of Triton, read without running it: its kernels, launches and imports."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

_JIT = re.compile(r"triton\.(.*\.)?jit")
_TRITONS_OWN = re.compile(r"triton\..*")
_OF_NOTE = (ast.Import, ast.ImportFrom, ast.Assign, ast.FunctionDef, ast.Call)
_SELF = re.compile(r"^(self|cls)\.")
_WRAPPER = re.compile(r"triton\.(.*\.)?(autotune|heuristics)")


class Import(NamedTuple):
    level: int
    dotted: str


class Definition(NamedTuple):
    line: int
    is_jit: bool
    """False under a decorator of the project's own, which may or may not make a kernel."""
    nested: bool = False
    is_tuned: bool = False
    returns_value: bool = False
    uses: frozenset[str] = frozenset()
    parameters: tuple[str, ...] = ()


class Call(NamedTuple):
    """`name[grid](...)`, where `name` is dotted as it is written."""

    name: str
    line: int
    column: int


@dataclass
class Module:
    definitions: dict[str, Definition] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    bound: dict[str, Import] = field(default_factory=dict)
    """What each imported name stands for."""
    error: SyntaxError | None = None


def read(path: Path) -> Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(path.read_bytes())
    except SyntaxError as error:
        return Module(error=error)
    except (OSError, ValueError, RecursionError, MemoryError) as error:
        return Module(error=SyntaxError(str(error)))
    module, nodes = Module(), [node for node in ast.walk(tree) if isinstance(node, _OF_NOTE)]
    for node in nodes:
        for name, imported in _imports(node):
            module.imports.append(imported)
            # `import a.b` binds a, and not a.b.
            is_top = isinstance(node, ast.Import) and name == imported.dotted.split(".")[0]
            module.bound[name] = Import(0, name) if is_top else imported
    assigned: dict[str, list[ast.expr]] = {}
    outermost, owners = dict(_outermost(tree)), dict(_owners(tree))
    functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            assigned.setdefault(node.targets[0].id, []).append(node.value)
            if isinstance(node.value, ast.Call) and node.value.args and _is(_JIT, node.value, module):
                made = Definition(node.lineno, True, node not in outermost)
                function = functions.get(_dotted(node.value.args[0]))
                module.definitions[outermost.get(node, "") + node.targets[0].id] = (
                    _with_body(made, function, module) if function else made
                )
        elif isinstance(node, ast.FunctionDef) and node.decorator_list:
            _define(outermost.get(node, "") + node.name, node, module, node not in outermost)
    for node in nodes:
        if isinstance(node, ast.Call) and (callee := _launched(node)):
            names = dict.fromkeys(_stands_for(callee, assigned, set(module.definitions)))
            for name in names:
                dotted = _SELF.sub(owners[node], name) if node in owners else name
                module.calls.append(Call(dotted, node.lineno, node.col_offset))
    module.calls.sort(key=lambda call: call.line)
    return module


def _outermost(node: ast.AST, classes: str = "") -> Iterator[tuple[ast.AST, str]]:
    """The statements that are in no function, each with the classes around it, as in "Outer.Inner."."""
    for child in ast.iter_child_nodes(node):
        yield child, classes
        if isinstance(child, ast.ClassDef):
            yield from _outermost(child, f"{classes}{child.name}.")
        elif not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
            yield from _outermost(child, classes)


def _owners(tree: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """Each call in a method, with the class that `self` stands for."""
    for method, classes in _outermost(tree):
        if classes and isinstance(method, ast.FunctionDef):
            yield from ((node, classes) for node in ast.walk(method) if isinstance(node, ast.Call))


def _imports(node: ast.AST) -> Iterator[tuple[str, Import]]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            yield alias.asname or alias.name.split(".")[0], Import(0, alias.name)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            dotted = f"{node.module}.{alias.name}" if node.module else alias.name
            yield alias.asname or alias.name, Import(node.level, dotted)


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        owner = _dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _is(pattern: re.Pattern[str], decorator: ast.expr, module: Module) -> bool:
    first, *rest = _dotted(decorator.func if isinstance(decorator, ast.Call) else decorator).split(".")
    origin = module.bound.get(first, Import(0, first))
    return bool(pattern.fullmatch(".".join([origin.dotted, *rest])))


def _define(name: str, function: ast.FunctionDef, module: Module, nested: bool) -> None:
    is_jit = any(_is(_JIT, decorator, module) for decorator in function.decorator_list)
    if not is_jit and not any(imported.dotted.startswith("triton") for imported in module.imports):
        return
    if is_jit or name not in module.definitions:
        is_tuned = any(_is(_WRAPPER, decorator, module) for decorator in function.decorator_list)
        definition = Definition(function.lineno, is_jit, nested, is_tuned)
        module.definitions[name] = _with_body(definition, function, module)


def _with_body(definition: Definition, function: ast.FunctionDef, module: Module) -> Definition:
    inside = [node for statement in function.body for node in ast.walk(statement)]
    attributes = (node for node in inside if isinstance(node, ast.Attribute))
    uses = {node.attr for node in attributes if not _is(_TRITONS_OWN, node, module)}
    for node in inside:
        if isinstance(node, ast.Name):
            uses.add(module.bound.get(node.id, Import(0, node.id)).dotted.split(".")[-1])
    returns_value = any(isinstance(node, ast.Return) and node.value for node in inside)
    parameters = tuple(node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg))
    return definition._replace(returns_value=returns_value, uses=frozenset(uses), parameters=parameters)


def _launched(call: ast.Call) -> ast.expr | None:
    if isinstance(call.func, ast.Subscript):
        return call.func.value
    has_grid = any(keyword.arg == "grid" for keyword in call.keywords)
    if has_grid and isinstance(call.func, ast.Attribute) and call.func.attr in ("run", "warmup"):
        return call.func.value
    return None


def _stands_for(node: ast.expr, assigned: dict[str, list[ast.expr]], seen: set[str]) -> Iterator[str]:
    """The names behind a launched expression: through variables, choices, tables and wrappers."""
    parts: Iterable[ast.expr] = ()
    if name := _dotted(node):
        yield name
        if name not in seen:
            seen.add(name)
            parts = assigned.get(name, ())
    elif isinstance(node, ast.IfExp):
        parts = node.body, node.orelse
    elif isinstance(node, ast.Call):
        parts = node.args[:1]
    elif isinstance(node, ast.Subscript):
        parts = [node.value]
    elif isinstance(node, ast.Dict):
        parts = node.values
    for part in parts:
        yield from _stands_for(part, assigned, seen)
