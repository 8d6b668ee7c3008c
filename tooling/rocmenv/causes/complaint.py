"""Reduces a compiler's, linker's or loader's error to its kind and its symbol, whichever tool worded it."""

import re
from typing import Literal, NamedTuple

Kind = Literal["undeclared", "no-member", "no-overload", "defined-twice", "unlinked", "unloaded"]

_NAME = r"'(?:const |struct |std::|::)?(?P<name>[\w./]+)"
_FORMS: list[tuple[Kind, str]] = [
    ("undeclared", rf"(?:unknown type name|undeclared identifier|no template named) {_NAME}'"),
    (
        "undeclared",
        rf"{_NAME}' (?:was not declared|does not name a type|has not been declared|file not found)",
    ),
    ("undeclared", rf"{_NAME}': (?:undeclared identifier|identifier not found)"),
    ("undeclared", r"fatal error: (?P<name>[\w./]+): No such file"),
    ("no-member", rf"(?:no member named {_NAME}')"),
    ("defined-twice", rf"(?:redefinition|static declaration) of {_NAME}'"),
    ("defined-twice", rf"call to {_NAME}' is ambiguous"),
    ("no-overload", rf"no matching function for call to {_NAME}"),
    ("unlinked", r"undefined reference to [`'](?P<name>[^'\n]+)"),
    ("unlinked", r"error: undefined (?:\w+ )?symbol: (?P<name>.+)"),
    ("unlinked", r"unresolved external symbol (?:__imp_)?(?P<name>\w+)"),
    ("unloaded", r"undefined symbol: (?P<name>\w+)"),
]
_COMPILED = [(kind, re.compile(form)) for kind, form in _FORMS]


class Complaint(NamedTuple):
    kind: Kind
    symbol: str


def complaint_in(line: str) -> Complaint | None:
    for kind, form in _COMPILED:
        if found := form.search(line):
            return Complaint(kind, found["name"])
    return None
