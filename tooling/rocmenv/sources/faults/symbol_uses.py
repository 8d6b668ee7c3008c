"""Uses of a name in the table of symbols that source alone shows to be at fault."""

import functools
import re
from collections.abc import Iterator

from rocmenv.sources.faults import blocks
from rocmenv.sources.faults.site import Site
from rocmenv.sources.faults.warp_masks import variable
from rocmenv.sources.preprocessor.expression import Lookup
from rocmenv.sources.symbols import SYMBOLS, Symbol, release

Found = Site | tuple[int, str, bool]
_LOOK_BACK = 3000
_FIRST_ARGUMENT = re.compile(r"[^,;]{1,200}")


def find(code: str) -> Iterator[Found]:
    """The sites, and (offset, name, True) for each overload that the source supplies itself."""
    for symbol in SYMBOLS:
        if symbol.host_only_on and "__hip_fp8" in code:
            yield from _constructions(symbol, code)
        elif symbol.operand and symbol.names in code:
            yield from _calls(symbol, code)
        elif symbol.member_of and symbol.names in code:
            yield from _members(symbol, code)


def _constructions(symbol: Symbol, code: str) -> Iterator[Site]:
    made = list(re.finditer(rf"(?<!struct )({symbol.names})(?:\s+\w+)?\s*\((?![^()]*\)\s*\{{)", code))
    for match, place in zip(made, blocks.around(code, [match.start() for match in made]), strict=True):
        if place.on_gpu and not place.dependent:
            # A copy of such a value is allowed, and only the compiler knows the argument's type.
            said = symbol.host_only(match[1])
            yield Site(match.start(), *said, "warning", symbol.is_host_only, helper=place.helper)


def _is_absent(symbol: Symbol, lookup: Lookup) -> bool:
    """In the release that the passes stand for, and with nothing of the project's in its place."""
    rocm = release(f"{lookup('HIP_VERSION_MAJOR')}.{lookup('HIP_VERSION_MINOR')}")
    if rocm is None or symbol.is_in(rocm):
        return False
    return not lookup(symbol.names) and not lookup(variable(symbol.names))


def _site(symbol: Symbol, start: int) -> Site:
    said = symbol.absent(symbol.names, None)
    assert said
    return Site(
        start,
        *said,
        "error" if symbol.removed else "warning",
        when=functools.partial(_is_absent, symbol),
        names=(symbol.names, variable(symbol.names), "HIP_VERSION_MAJOR", "HIP_VERSION_MINOR"),
    )


def _calls(symbol: Symbol, code: str) -> Iterator[Found]:
    pointer = rf"\b(?:{symbol.operand})\s*\*"
    if not re.search(pointer, code):
        return
    for call in re.finditer(rf"{symbol.names}(?<![\w:]{symbol.names})\s*\(", code):
        argument = _FIRST_ARGUMENT.match(code, call.end())
        first = argument[0].strip() if argument else ""
        if re.fullmatch(rf"{pointer}\s*(?:const\s+)?\w*", first):
            yield call.start(), variable(symbol.names), True
        elif re.match(rf"(?:\(|\w+_cast<)\s*{pointer}", first) or _points_at(
            pointer, first, code, call.start()
        ):
            yield _site(symbol, call.start())


def _points_at(pointer: str, argument: str, code: str, offset: int) -> bool:
    """Whether the variable that `argument` starts with was last declared as such a pointer."""
    name = re.match(r"&?(\w+)\s*(?:$|[+\[])", argument)
    if name is None:
        return False
    declaration = rf"\b\w+\s*\*\s*(?:(?:const|__restrict__|__restrict)\s+)*{name[1]}\b"
    declared = re.findall(declaration, code[max(offset - _LOOK_BACK, 0) : offset])
    return bool(declared and re.match(pointer, declared[-1]))


def _members(symbol: Symbol, code: str) -> Iterator[Site]:
    for name in set(re.findall(rf"{symbol.member_of}\s*[*&]?\s*(\w+)", code)):
        for use in re.finditer(rf"\b{name}(?:\.|->){symbol.names}\b", code):
            yield _site(symbol, use.start())
