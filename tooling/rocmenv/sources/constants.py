"""What the macros and constants in some C++ text are defined as."""

import functools
import re
from collections.abc import Iterable

_DEFINITION = re.compile(
    r"#[ \t]*define[ \t]+(\w+)[ \t]+(.+)"
    r"|\b(?:constexpr|const)\b[\w \t:]{0,80}?\b(\w+)\s*[={]\s*([^;{}]{1,200})"
)
NAME = re.compile(r"\b[A-Za-z_]\w*")
Definitions = dict[str, set[str]]


@functools.lru_cache(maxsize=2048)
def _in_file(code: str) -> tuple[tuple[str, str], ...]:
    found = _DEFINITION.findall(code)
    return tuple((macro or name, "".join((body or value).split())) for macro, body, name, value in found)


def definitions(codes: Iterable[str]) -> Definitions:
    found: Definitions = {}
    for code in codes:
        for name, value in _in_file(code):
            found.setdefault(name, set()).add(value)
    return found
