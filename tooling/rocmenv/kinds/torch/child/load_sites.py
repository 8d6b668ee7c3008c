"""Runs in the user's Python: which statements of a script lead to torch's `load`."""

from __future__ import annotations

import ast

_MODULE = "torch.utils.cpp_extension"
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Sites:
    def __init__(self, tree: ast.Module) -> None:
        self._tree = tree
        self._names = _names_of_load(tree)
        self._direct = self.calls(tree)
        functions = [each for each in tree.body if isinstance(each, ast.FunctionDef)]
        self.functions = [each for each in functions if self.calls(each)]
        """Those that call it themselves."""
        while more := {each.name for each in functions if self.calls(each)} - self._names:
            self._names |= more

    def calls(self, node: ast.AST) -> list[ast.Call]:
        """Of `load`, or of a function that leads to it."""
        calls = (each for each in ast.walk(node) if isinstance(each, ast.Call))
        return [call for call in calls if ast.unparse(call.func) in self._names]

    def is_lost(self, failed: list[int], reached: set[int]) -> bool:
        """Whether an error that came through the lines `failed` has kept the script from a `load`."""
        loops = [each for each in ast.walk(self._tree) if isinstance(each, (ast.For, ast.While))]
        if any(self.calls(loop) and _has(loop, line) for loop in loops for line in failed):
            return True
        if all(any(_has(call, line) for line in reached) for call in self._direct):
            return False
        around = [(each, line) for each in self._tree.body for line in failed if _has(each, line)]
        return any((call.end_lineno or 0) >= line for each, line in around for call in self.calls(each))

    def statements(self) -> tuple[list[ast.stmt], list[ast.stmt]]:
        """All as far as the last that leads to it. Then, of the rest, what those functions may need."""
        body = self._tree.body
        end = max((number + 1 for number, each in enumerate(body) if self.calls(each)), default=0)
        functions = (each for each in body if isinstance(each, ast.FunctionDef))
        needed = {name for function in functions for name in _names_in(function, ast.Load)}
        later: list[ast.stmt] = [
            each
            for each in body[end:]
            if isinstance(each, _DEFINITIONS)
            or (isinstance(each, ast.Assign) and needed & _names_in(each, ast.Store))
        ]
        return body[:end], later if self.functions else []


def _names_of_load(tree: ast.Module) -> set[str]:
    names = {f"{_MODULE}.load"}
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            full = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
            if full == f"{_MODULE}.load" or full.startswith(_MODULE + ".*"):
                names.add(alias.asname or "load")
            elif f"{_MODULE}.".startswith(f"{full}."):
                names.add(f"{alias.asname or alias.name}{_MODULE.removeprefix(full)}.load")
    return names


def _names_in(node: ast.AST, use: type) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, use)}


def _has(node: ast.stmt | ast.expr, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or 0)
