"""How a kernel and its helpers use each parameter, which is what a guess goes by."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator
from typing import Any

from .absent import MissingModuleStub

_MEMORY = ("load", "store", "make_block_ptr", "make_tensor_descriptor")
_SHAPED = ("arange", "zeros", "full", "reshape", "broadcast_to")
# A compare-and-swap is nearly always a lock.
_ON_INTEGERS = ("atomic_cas", "atomic_and", "atomic_or", "atomic_xor")
_AMDS = re.compile(r"\s*(v|s|ds|global|buffer|flat)_")
_BITWISE = (ast.LShift, ast.RShift, ast.BitAnd, ast.BitOr, ast.BitXor)


def line_in_the_file(function: Any, line: int) -> int:
    """Triton counts from `def`, and Python from the first decorator."""
    lines, first = inspect.getsourcelines(function.fn)
    decorators = next(number for number, text in enumerate(lines) if text.lstrip().startswith("def "))
    return first + decorators + line - 1


def names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _called(node: ast.AST) -> str:
    function = getattr(node, "func", None)
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


class Usage:
    def __init__(self, function: Any, callers: tuple[Any, ...] = ()) -> None:
        self._globals, self._callers = function.fn.__globals__, (*callers, function)
        self.tree = function.parse()
        self._function = function
        self.assembly: list[tuple[str, int, str]] = []
        """The file, the line and the text of each piece of inline assembly."""
        self.roles: dict[str, set[str]] = {name: set() for name in function.arg_names}
        """Of: pointer, index (points at integers), bytes (at packed numbers), descriptor, size,
        factor (of a size), unit (the last stride of a descriptor),
        count, bound (of a loop), flag, tested, dtype, precision (of a dot), called."""
        self.choices: dict[str, list[Any]] = {name: [] for name in function.arg_names}
        """What it is compared with."""
        self._assigned: dict[str, list[ast.expr]] = {}
        for node in ast.walk(self.tree):
            if isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign)) and node.value:
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    for name in names_in(target):
                        self._assigned.setdefault(name, []).append(node.value)
        self._made_from: dict[str, list[ast.expr]] = {}
        """As `_assigned`, without the steps of `+=`, and with a tuple taken apart."""
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Assign):
                for name, value in _pairs(node.targets[0], node.value):
                    self._made_from.setdefault(name, []).append(value)
        for node in ast.walk(self.tree):
            self._visit(node)

    def sources(self, node: ast.AST) -> set[str]:
        """The parameters that an expression is made from."""
        found, pending = set(), names_in(node)
        while pending:
            name = pending.pop()
            found.add(name)
            for value in self._assigned.get(name, ()):
                pending |= names_in(value) - found
        return found & self.roles.keys()

    def first_assembly(self, ir: str = "") -> tuple[str, int] | None:
        """Of those that are not AMD's. With `ir`, one that is in that."""
        foreign = [
            (file, line, text.split()[:1]) for file, line, text in self.assembly if not _AMDS.match(text)
        ]
        used = [each for each in foreign if "".join(each[2]) in ir]
        return next(((file, line) for file, line, _ in (*used, *foreign)), None)

    def only_prints(self) -> bool:
        """As a helper for debugging does, whose calls have been taken out."""
        prints = any(_called(node).endswith("print") for node in ast.walk(self.tree))
        return prints and not any(roles & {"pointer", "descriptor"} for roles in self.roles.values())

    def assigns(self, name: str) -> bool:
        return name in self._assigned

    def resolve(self, node: ast.AST) -> Any:
        """The global that a name or an attribute stands for, if any."""
        if isinstance(node, ast.Attribute):
            found = getattr(self.resolve(node.value), node.attr, None)
        else:
            found = self._globals.get(node.id) if isinstance(node, ast.Name) else None
        return None if isinstance(found, MissingModuleStub) else found

    def _mark(self, names: Any, role: str) -> None:
        for name in names:
            if name in self.roles:
                self.roles[name].add(role)

    def _visit(self, node: ast.AST) -> None:
        if isinstance(node, (ast.If, ast.IfExp)):
            self._mark(self.sources(node.test), "tested")
            self._mark(_truths(node.test), "flag")
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Eq, ast.NotEq)):
            other = node.comparators[0]
            value = getattr(other if isinstance(other, ast.Constant) else self.resolve(other), "value", None)
            if hasattr(self.resolve(other), "primitive_bitwidth"):
                self._mark([getattr(node.left, "id", "")], "dtype")
            if getattr(node.left, "id", "") in self.choices and isinstance(value, (int, str)):
                self.choices[getattr(node.left, "id", "")].append(value)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, _BITWISE):
            self._mark(self._loaded(node, set()), "index")
        elif isinstance(node, ast.Attribute) and node.attr == "element_ty":
            self._mark(self._bases(getattr(node.value, "value", node), set()), "pointer")
        elif isinstance(node, ast.Call):
            self._visit_call(node)

    def _visit_call(self, call: ast.Call) -> None:
        name, owner = _called(call), getattr(getattr(call.func, "value", None), "id", "")
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        types = [keywords.get("dtype"), keywords.get("out_dtype")]
        self._mark([getattr(call.func, "id", "")], "called")
        self._mark([getattr(keywords.get("input_precision"), "id", "")], "precision")
        if name == "inline_asm_elementwise":
            text = getattr([*call.args, keywords.get("asm")][0], "value", "")
            place = self._function.fn.__code__.co_filename, line_in_the_file(self._function, call.lineno)
            self.assembly.append((*place, text if isinstance(text, str) else ""))
        if name == "make_tensor_descriptor":
            strides = getattr([*call.args[2:3], keywords.get("strides")][0], "elts", [])
            self._mark([getattr(stride, "id", "") for stride in strides[-1:]], "unit")
        if name in ("load", "store") and owner in self.roles:
            self._mark([owner], "descriptor")
        elif name in _MEMORY or name.startswith("atomic_"):
            for address in filter(None, [*call.args[:1], keywords.get("base"), keywords.get("pointer")]):
                self._mark(self._bases(address, set()), "pointer")
                self._mark(self._loaded(address, set()), "index")
                if name in _ON_INTEGERS:
                    self._mark(self._bases(address, set()), "index")
        elif name in ("range", "static_range"):
            self._mark(self.sources(call), "count" if name == "static_range" else "tested")
            self._mark(self.sources(call), "bound")
            for bound in call.args:
                self._mark(self._loaded(bound, set()), "index")
        elif name == "dot_scaled":
            for operand in call.args[:5]:
                self._mark(self._loaded(operand, set()), "bytes")
        elif name in ("to", "cast"):
            types += call.args[-1:]
        elif name in _SHAPED:
            for shape in call.args[:2] if name == "arange" else call.args:
                if name == "arange" or hasattr(shape, "elts"):
                    self._visit_shape(shape, set())
            types += call.args[-1:] if name in ("zeros", "full") and "dtype" not in keywords else []
        self._mark([getattr(kind, "id", "") for kind in types], "dtype")
        helper = self.resolve(call.func)
        is_helper = hasattr(helper, "arg_names") and not helper.fn.__module__.startswith("triton.")
        if is_helper and helper not in self._callers:
            passed = dict(enumerate(call.args[: len(helper.arg_names)]))
            self._inherit(
                helper, {**{helper.arg_names[at]: value for at, value in passed.items()}, **keywords}
            )

    def _visit_shape(self, shape: ast.AST, seen: set[str]) -> None:
        for node in _outside_tests(shape):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
                sides = [getattr(side, "id", "") for side in (node.left, node.right)]
                self._mark(sides if set(sides) <= self.roles.keys() else (), "factor")
            elif isinstance(node, ast.Name) and node.id in self.roles:
                self._mark([node.id], "size")
            elif isinstance(node, ast.Name) and node.id not in seen:
                for value in self._assigned.get(node.id, ()):
                    # A call may read a tensor's shape, which says nothing of what the tensor was made from.
                    if not any(isinstance(part, (ast.Call, ast.Attribute)) for part in ast.walk(value)):
                        self._visit_shape(value, seen | {node.id})

    def _inherit(self, helper: Any, passed: dict[Any, ast.expr]) -> None:
        inner = Usage(helper, self._callers)
        self.assembly += inner.assembly
        for name, argument in passed.items():
            plain = getattr(argument, "id", "")
            for role in inner.roles.get(name, ()):
                if role in ("pointer", "bound"):
                    self._mark(self._loaded(argument, set()), "index")
                if role in ("pointer", "index"):
                    self._mark(self._bases(argument, set()), role)
                else:
                    self._mark(self.sources(argument) if role == "tested" else [plain], role)
            if plain in self.choices:
                self.choices[plain] += inner.choices.get(name, [])

    def _bases(self, node: ast.AST, seen: set[str]) -> Iterator[str]:
        """The parameters that an address starts from. By custom, the pointer is on the left."""
        if isinstance(node, ast.Name) and node.id in self.roles:
            yield node.id
        elif isinstance(node, ast.Name) and node.id not in seen:
            seen.add(node.id)
            for value in self._made_from.get(node.id, ()):
                yield from self._bases(value, seen)
        elif isinstance(node, ast.IfExp):
            yield from self._bases(node.body, seen)
            yield from self._bases(node.orelse, seen)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)):
            is_a_step = getattr(node.left, "id", None) in seen
            on_the_left = list(self._bases(node.left, seen))
            yield from on_the_left if on_the_left or is_a_step else self._bases(node.right, seen)
        elif isinstance(node, ast.Subscript):
            yield from self._bases(node.value, seen)

    def _loaded(self, node: ast.AST, seen: set[str]) -> Iterator[str]:
        """The pointers whose elements go into an expression as numbers."""
        if isinstance(node, ast.Name) and node.id not in seen:
            seen.add(node.id)
            for value in self._assigned.get(node.id, ()):
                # Packed integers are often unpacked, and then scaled, under one name.
                if value.lineno <= node.lineno:
                    yield from self._loaded(value, seen)
        elif isinstance(node, ast.Call) and _called(node) == "load":
            for address in node.args[:1]:
                yield from self._bases(address, set())
        elif not isinstance(node, ast.Compare) and _called(node) not in ("to", "cast", "argmax", "argmin"):
            for child in ast.iter_child_nodes(node):
                yield from self._loaded(child, seen)


def _outside_tests(node: ast.AST) -> Iterator[ast.AST]:
    """The parts that give an expression its value, and not those that only choose between values."""
    yield node
    for child in (node.body, node.orelse) if isinstance(node, ast.IfExp) else ast.iter_child_nodes(node):
        yield from _outside_tests(child)


def _truths(test: ast.expr) -> Iterator[str]:
    """The names that a test takes as true or false."""
    if isinstance(test, ast.Name):
        yield test.id
    elif isinstance(test, ast.UnaryOp):
        yield from _truths(test.operand)
    elif isinstance(test, ast.BoolOp):
        for part in test.values:
            yield from _truths(part)


def _pairs(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        for part, its_value in zip(target.elts, value.elts, strict=False):
            yield from _pairs(part, its_value)
