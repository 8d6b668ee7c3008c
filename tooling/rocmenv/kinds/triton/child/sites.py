"""What a launch site passes, as far as that can be worked out without running the function around it."""

from __future__ import annotations

import ast
import builtins
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .absent import MissingModuleStub

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_TENSOR = re.compile(r"(Optional\[)?(torch\.)?\w*Tensor(\]| \| None)?")
_GPU = re.compile(
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    r"(?i:hip|rocm|amd|gfx|cuda|nvidia|hopper|blackwell|sm_?\d|arch|capab|[nx]pu\b)"
)


class Unknown(Exception):
    """It is known only at run time."""


class Value(NamedTuple):
    value: Any
    sure: bool
    """False if it is only one of those that the code may give."""


class Site:
    def __init__(self, file: str, line: int, column: int, module: Any) -> None:
        self.file = file
        self._tree = ast.parse(Path(file).read_bytes())
        self._globals = {**vars(builtins), **(vars(module) if module else {})}
        self._parents: dict[Any, Any] = {
            child: node for node in ast.walk(self._tree) for child in ast.iter_child_nodes(node)
        }
        self._tests: dict[ast.expr, bool | None] = {}
        calls = [node for node in self._parents if isinstance(node, ast.Call)]
        self.call = next(call for call in calls if (call.lineno, call.col_offset) == (line, column))

    def is_reached(self) -> bool:
        """False under a test, or after a return, that rules out this machine."""
        for block, in_body in self._branches(self.call):
            if self._chosen(block) == (not in_body):
                return False
        scope = self._scope(self.call)
        for node in ast.walk(scope):
            is_exit = isinstance(node, (ast.Return, ast.Raise)) and self._scope(node) is scope
            if is_exit and getattr(node, "end_lineno", 0) < self.call.lineno:
                branches = list(self._branches(node))
                if branches and all(self._chosen(block) == in_body for block, in_body in branches):
                    return False
        return True

    def _chosen(self, block: ast.AST) -> bool | None:
        """Only a test of the GPU rules a launch out: a setting that is off now can be turned on."""
        return (
            self._truth(block.test) if isinstance(block, ast.If) and _is_about_the_gpu(block.test) else None
        )

    def arguments(self, names: list[str]) -> dict[str, ast.expr]:
        passed = {}
        for position, argument in enumerate(self.call.args[: len(names)]):
            if isinstance(argument, ast.Starred):
                break
            passed[names[position]] = argument
        return {**passed, **dict(self._keywords(self.call))}

    def unsure_arguments(self) -> list[str] | None:
        """Those that `**` gives, if more may be done to its dict than can be followed. Else None."""
        spread = [keyword.value for keyword in self.call.keywords if keyword.arg is None]
        unsure = [node for node in spread if not self._is_followed(node)]
        return [name for node in unsure for name, _ in self._keywords(node)] if unsure else None

    def _is_followed(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Dict):
            return None not in node.keys
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "dict":
            return not node.args and all(each.arg or self._is_followed(each.value) for each in node.keywords)
        if isinstance(node, ast.Name) and self.definition(node) is not node:
            same = (each for each in ast.walk(self._scope(node)) if getattr(each, "id", "") == node.id)
            uses = [each for each in same if isinstance(each, ast.Name) and each.lineno < node.lineno]
            return self._is_followed(self.definition(node)) and all(self._is_plain(u, node) for u in uses)
        with contextlib.suppress(Unknown):
            return self.evaluate(node).sure
        return False

    def _is_plain(self, use: ast.Name, launch: ast.Name) -> bool:
        """Whether it only reads the dict, or surely does or does not assign to it."""
        parent, runs = self._parents[use], self._condition(use, launch)
        target = parent if isinstance(parent, ast.Subscript) else use
        if isinstance(target.ctx, ast.Store):
            return runs is not None
        is_read = target is parent and isinstance(target.ctx, ast.Load)
        return runs is False or is_read or (isinstance(parent, ast.keyword) and parent.arg is None)

    def definition(self, node: ast.expr) -> ast.expr:
        """The expression that a variable was last given."""
        stores = self._stores(node) if isinstance(node, ast.Name) else []
        return (self._assigned(stores[-1]) if stores else None) or node

    def is_tensor(self, node: ast.expr) -> bool:
        """Whether the function around the launch treats a variable as one."""
        name = getattr(node, "id", None)
        for other in ast.walk(self._scope(node)) if name else ():
            is_asked = isinstance(other, ast.Attribute) and getattr(other.value, "id", "") == name
            if is_asked and getattr(other, "attr", "") in ("shape", "stride", "is_contiguous"):
                return True
            annotation = other.annotation if isinstance(other, ast.arg) and other.arg == name else None
            if annotation and _TENSOR.fullmatch(ast.unparse(annotation)):
                return True
        made_by = getattr(getattr(self.definition(node), "func", None), "attr", "")
        return bool(re.fullmatch(r"(new_)?(empty|zeros|ones|full)(_like)?|contiguous", made_by))

    def evaluate(self, node: ast.expr) -> Value:
        if isinstance(node, ast.Name):
            return self._variable(node)
        if isinstance(node, ast.IfExp):
            test = self._truth(node.test)
            if test is not None:
                return self.evaluate(node.body if test else node.orelse)
            for branch in (node.body, node.orelse):
                with contextlib.suppress(Unknown):
                    return Value(self.evaluate(branch).value, False)
            raise Unknown
        if isinstance(node, ast.BoolOp):
            decides = isinstance(node.op, ast.Or)
            tests = [self._truth(part) for part in node.values]
            if None in tests and decides in tests:
                return Value(decides, True)
        names = [part for part in ast.walk(node) if isinstance(part, ast.Name)]
        values = {name.id: self._variable(name) for name in names}
        sure = all(value.sure for value in values.values())
        try:
            code = compile(ast.Expression(node), "<launch>", "eval")
            result = eval(code, {name: value.value for name, value in values.items()})
        except Exception as error:
            raise Unknown from error
        if isinstance(result, MissingModuleStub):
            raise Unknown
        return Value(result, sure)

    def _keywords(self, node: ast.expr) -> Iterator[tuple[str, ast.expr]]:
        """Those of a call, or the entries of a dict that `**` spreads."""
        if isinstance(node, ast.Call) and (node is self.call or getattr(node.func, "id", "") == "dict"):
            for keyword in node.keywords:
                yield from [(keyword.arg, keyword.value)] if keyword.arg else self._keywords(keyword.value)
        elif isinstance(node, ast.Dict):
            for position, key in enumerate(node.keys):
                if isinstance(key, ast.Constant):
                    yield str(key.value), node.values[position]
        elif isinstance(node, ast.Name) and self.definition(node) is not node:
            yield from self._keywords(self.definition(node))
            for other in ast.walk(self._scope(node)):
                if not isinstance(other, ast.Subscript) or getattr(other.value, "id", "") != node.id:
                    continue
                if other.lineno < node.lineno and self._condition(other, node):
                    key, value = getattr(other.slice, "value", None), self._assigned(other)
                    if isinstance(key, str) and value:
                        yield key, value
        else:
            with contextlib.suppress(Unknown, AttributeError):
                table = self.evaluate(node)
                for name, value in table.value.items() if table.sure else ():
                    if isinstance(value, (int, float, str)):
                        yield name, ast.copy_location(ast.Constant(value), node)

    def _variable(self, name: ast.Name) -> Value:
        scope, stores = self._scope(name), self._stores(name)
        if stores:
            assigned = self._assigned(stores[-1])
            if assigned is None:
                raise Unknown
            value = self.evaluate(assigned)
            return Value(value.value, value.sure and self._condition(stores[-1], name) is True)
        while isinstance(scope, _FUNCTIONS):
            for parameter in ast.walk(scope.args):
                if isinstance(parameter, ast.arg) and parameter.arg == name.id:
                    return Value(self.evaluate(_default(scope.args, parameter)).value, False)
            if any(_is_store(node, name.id) for node in ast.walk(scope)):
                raise Unknown
            scope = self._scope(scope)
        if isinstance(self._globals.get(name.id), MissingModuleStub):
            raise Unknown
        if name.id in self._globals:
            return Value(self._globals[name.id], True)
        # A file that was not imported still has its literals.
        literals = [self._assigned(node) for node in self._parents if _is_store(node, name.id)]
        if len(literals) == 1 and isinstance(literals[0], ast.Constant):
            return Value(literals[0].value, True)
        raise Unknown

    def _stores(self, name: ast.Name) -> list[ast.Name]:
        """The assignments that may reach a use, in order."""
        scope, statement = self._scope(name), name
        while statement in self._parents and not isinstance(statement, ast.stmt):
            statement = self._parents[statement]
        names = [n for n in ast.walk(scope) if isinstance(n, ast.Name)]
        stores = [n for n in names if _is_store(n, name.id) and n.lineno < statement.lineno]
        stores = [n for n in stores if self._scope(n) is scope and self._condition(n, name) is not False]
        return sorted(stores, key=lambda store: store.lineno)

    def _assigned(self, store: ast.expr) -> ast.expr | None:
        parent = self._parents[store]
        if isinstance(parent, ast.Tuple):
            whole = self._assigned(parent)
            if isinstance(whole, ast.Tuple) and len(whole.elts) == len(parent.elts):
                return whole.elts[parent.elts.index(store)]
            if whole is None:
                return None
            part = ast.Subscript(whole, ast.Constant(parent.elts.index(store)), ast.Load())
            return ast.fix_missing_locations(ast.copy_location(part, whole))
        if isinstance(parent, (ast.Assign, ast.AnnAssign)) and parent.value is not store:
            return parent.value
        return None

    def _branches(self, node: ast.AST) -> Iterator[tuple[Any, bool]]:
        """Each block around `node` in its function, and whether it is in the body and not the `else`."""
        while node in self._parents and not isinstance(node, _FUNCTIONS):
            child, node = node, self._parents[node]
            is_block = isinstance(node, ast.stmt) and hasattr(node, "orelse")
            if is_block and isinstance(child, (ast.stmt, ast.ExceptHandler)):
                yield node, child in node.body

    def _condition(self, node: ast.AST, given: ast.AST | None = None) -> bool | None:
        """Whether `node` runs when `given` does. None if it may."""
        shared = dict(self._branches(given)) if given else {}
        result: bool | None = True
        for block, in_body in self._branches(node):
            if not isinstance(block, ast.If):
                test = in_body if shared.get(block) == in_body else None
            else:
                test = shared[block] if block in shared else self._truth(block.test)
            if test is None:
                result = None
            elif test != in_body:
                return False
        return result

    def _truth(self, test: ast.expr) -> bool | None:
        if test not in self._tests:
            self._tests[test] = None
            # Any other call may have an effect, or another answer by the time of the launch.
            if any(isinstance(part, ast.Call) for part in ast.walk(test)) and not _is_about_the_gpu(test):
                return None
            with contextlib.suppress(Exception):
                value = self.evaluate(test)
                self._tests[test] = bool(value.value) if value.sure else None
        return self._tests[test]

    def _scope(self, node: ast.AST) -> ast.AST:
        while node in self._parents:
            node = self._parents[node]
            if isinstance(node, _FUNCTIONS):
                return node
        return self._tree


def _is_about_the_gpu(test: ast.expr) -> bool:
    return bool(_GPU.search(ast.unparse(test)))


def _is_store(node: Any, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)


def _default(arguments: ast.arguments, parameter: ast.arg) -> ast.expr:
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [
        *[None] * (len(positional) - len(arguments.defaults)),
        *arguments.defaults,
        *arguments.kw_defaults,
    ]
    named = [*positional, *arguments.kwonlyargs]
    default = defaults[named.index(parameter)] if parameter in named else None
    # None stands for "work it out", or for a tensor that some callers give.
    if not isinstance(default, ast.Constant) or default.value is None:
        raise Unknown
    return default
