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


def number(text: str) -> int | None:
    found = re.fullmatch(r"\(*(0x[0-9a-f]+|[1-9]\d*)[ul]*\)*", text.lower())
    return int(found[1], 0) if found else None


def value(text: str, known: Definitions, depth: int = 0) -> int | None:
    """The number that `text` is, or is a name for. warpSize is 64: only such archs are reviewed."""
    bare = text.strip("() ")
    if bare in ("warpSize", "__builtin_amdgcn_wavefrontsize") and bare not in known:
        return 64
    if bare in known and depth < 5:
        values = {value(each, known, depth + 1) for each in known[bare]}
        return values.pop() if len(values) == 1 else None
    return number(bare)
