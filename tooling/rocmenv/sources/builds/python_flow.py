"""Which parts of a Python module run on AMD, going by the vendor tests around them."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from rocmenv.sources.builds import vendor
from rocmenv.sources.preprocessor import logic
from rocmenv.sources.preprocessor.logic import Truth

_Function = ast.FunctionDef | ast.AsyncFunctionDef
# These hold on ROCm too.
_CUDA_BUILD = re.compile(r"(?!(.*_)?is_).*cuda.*")
_BOTH_VENDORS = ("is_available", "is_cuda_alike")


class Placed(NamedTuple):
    node: ast.AST
    live: Truth
    function: _Function | None
    """The outermost one around it."""
    statement: ast.AST


def last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Name):
        return node.id
    return node.attr if isinstance(node, ast.Attribute) else ""


class Flow:
    def __init__(self, module: ast.Module) -> None:
        self._known: dict[str, Truth] = {}
        self.nodes = list(self._walk(module))
        self._users: dict[str, list[Placed]] = {}
        for placed in self.nodes:
            if isinstance(placed.node, ast.Name) and isinstance(placed.node.ctx, ast.Load):
                self._users.setdefault(placed.node.id, []).append(placed)
        self._called: dict[str, Truth] = {}

    def runs(self, placed: Placed, depth: int = 0) -> Truth:
        """A function that this module uses runs only where it is used; any other is there to be called."""
        if placed.function is None or placed.live is False or depth > 50:
            return placed.live
        name = placed.function.name
        if name not in self._called:
            self._called[name] = True
            users = [user for user in self._users.get(name, ()) if user.function is not placed.function]
            self._called[name] = not users or logic.some([self.runs(user, depth + 1) for user in users])
        return logic.every([placed.live, self._called[name]])

    def truth(self, test: ast.expr) -> Truth:
        match test:
            case ast.Constant(value):
                return bool(value)
            case ast.UnaryOp(ast.Not(), operand):
                return logic.negation(self.truth(operand))
            case ast.BoolOp(op, values):
                combine = logic.every if isinstance(op, ast.And) else logic.some
                return combine(map(self.truth, values))
            case ast.Call(function, [argument]) if last_name(function) in ("bool", "constexpr"):
                return self.truth(argument)
            case ast.Call(function, []):
                return self.truth(function)
            case ast.Attribute(ast.Attribute(attr="version"), "hip" | "cuda" as platform):
                return platform == "hip"
            case ast.Attribute(attr="is_cuda", value=owner) if "platform" not in last_name(owner):
                return None  # A tensor's, which is true on ROCm too.
            case ast.Compare(left, [op], [ast.Constant(value)]):
                equal = self._equals(left, value)
                if isinstance(op, ast.Eq | ast.Is | ast.NotEq | ast.IsNot):
                    return equal if isinstance(op, ast.Eq | ast.Is) else logic.negation(equal)
            case ast.Name() | ast.Attribute() if (name := last_name(test)) not in _BOTH_VENDORS:
                # To PyTorch, a build WITH_CUDA is one for AMD too; only `is_cuda` tells the two apart.
                told = None if _CUDA_BUILD.fullmatch(name.lower()) else vendor.switch(name)
                return self._known.get(name) if told is None else told
        return None

    def _equals(self, left: ast.expr, value: object) -> Truth:
        if value is None:
            return logic.negation(self.truth(left))
        # PyTorch calls an AMD device "cuda" too.
        if (
            isinstance(value, str)
            and value.isalpha()
            and last_name(left) not in ("type", "device", "device_type")
        ):
            return vendor.of(value)
        return None

    def _walk(self, module: ast.Module) -> Iterator[Placed]:
        pending = [Placed(module, True, None, module)]
        while pending:
            placed = pending.pop()
            yield placed
            node, live, function, statement = placed
            lives: dict[str, Truth] = {}
            if isinstance(node, _Function):
                function = function or node
            elif isinstance(node, ast.If | ast.IfExp):
                holds = self.truth(node.test)
                lives = {
                    "body": logic.every([live, holds]),
                    "orelse": logic.every([live, logic.negation(holds)]),
                }
            children: list[Placed] = []
            for field in node._fields:
                value, within = getattr(node, field, None), lives.get(field, live)
                for child in value if isinstance(value, list) else (value,):
                    if isinstance(child, ast.stmt):
                        children.append(Placed(child, within, function, child))
                        within = self._after(child, within)
                    elif isinstance(child, ast.AST) and child._fields:
                        children.append(Placed(child, within, function, statement))
            pending += reversed(children)

    def _after(self, statement: ast.stmt, live: Truth) -> Truth:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                told = None if isinstance(value, ast.Constant) else self.truth(value)
                self._known[name] = told if self._known.get(name, told) == told else None
            case ast.If(test, [*_, ast.Return() | ast.Raise()]) if self.truth(test):
                return False
            case ast.Assert(test) | ast.Expr(ast.Call(ast.Attribute(attr="static_assert"), [test, *_])):
                return False if self.truth(test) is False else live
        return live
