"""Runs in the user's Python: which statements of a script lead to torch's `load`."""

from __future__ import annotations

import ast

_MODULE = "torch.utils.cpp_extension"
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Sites:
    def __init__(self, tree: ast.Module) -> None:
        self._tree = tree
        self._names = _names_of_load(tree)
        functions = [each for each in tree.body if isinstance(each, ast.FunctionDef)]
        self.functions = [each for each in functions if self.lines(each)]
        """Those that call it themselves."""
        while more := {each.name for each in functions if self.lines(each)} - self._names:
            self._names |= more

    def lines(self, node: ast.AST) -> list[int]:
        """Of the calls of `load`, or of a function that leads to it."""
        calls = (each for each in ast.walk(node) if isinstance(each, ast.Call))
        return [call.lineno for call in calls if ast.unparse(call.func) in self._names]

    def statements(self) -> list[ast.stmt]:
        """All as far as the last that leads to it. Of the rest, only what those functions may need."""
        body = self._tree.body
        end = max((number + 1 for number, each in enumerate(body) if self.lines(each)), default=0)
        needed = {name for function in self.functions for name in _names_in(function, ast.Load)}
        later = [
            each
            for each in body[end:]
            if isinstance(each, _DEFINITIONS)
            or (isinstance(each, ast.Assign) and needed & _names_in(each, ast.Store))
        ]
        return body[:end] + (later if self.functions else [])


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
