"""Code that takes the number of lanes in a wave for a constant."""

import functools
import re
import string
from collections.abc import Iterator

from rocmenv.findings import wording
from rocmenv.gpu.archs import facts
from rocmenv.sources.faults import blocks
from rocmenv.sources.faults.site import Site
from rocmenv.sources.preprocessor.expression import Lookup, tokens

_MENTION = re.compile(r"[wW](?:arp|ARP|ave|AVE)\w*+")
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_"
_SIZE_NAMES = tuple(
    form.format(wave)
    for wave in ("warp", "wave", "wavefront")
    for form in ("{}size", "{}width", "threadsper{}", "lanesper{}")
)
_SIGNS = ("constexpr", "static_assert", "__launch_bounds__", "__shared__", "<", "__AMDGCN")
_TEST = re.compile(r"\s*+#\s*+(?:if|elif|undef)")
_DEFINITION = re.compile(r"\b(?:define|const|constexpr|enum)\b")
_ENDS_ARGUMENTS = re.compile(r"\s*+(?:,[\w\s,:]*+)?>(?!=)")
_PARTIAL = re.compile(r"max|min|sub|half|logical|virtual|cuda|nv|cdna|rdna|gfx|32|64")
_LITERAL = re.compile(r"[ \t]*+[={]?[ \t]*+\(?(32|64)[uU]?\)?[ \t]*+(?:[;}\n]|$)")
_CONSTANT_BEFORE = re.compile(
    r"constexpr\s[^(=]*+=[^=]|constexpr\s*+\([^)]*+$|static_assert\s*+\(|__launch_bounds__\s*+\([^)]*+$"
    r"|__shared__\s[^=]*\[[^\]]*+$"
)
_TEMPLATE_ARGUMENT = re.compile(r"\w<(?:[\w: ]+,)*\s*$")
_OWN = re.compile(r"warpSize(?:(?<=int warpSize)|(?<=_t warpSize)|(?<=ned warpSize)|(?<=auto warpSize))\b")
_LANE = re.compile(r"threadIdx\.x\s*+(?:%\s*+(32|64)|&\s*+(31|63|0x1[fF]|0x3[fF]))[uU]?\s*+;")
_LANE_NAME = re.compile(r"\blane(?:_?id|_?idx)?\s*=\s*$", re.IGNORECASE)
_CROSS_LANE = re.compile(r"__(?:shfl|ballot|builtin_amdgcn_(?:mfma|wmma|readlane|ds_b?permute|\w{3,6}_dpp))")
_SHUFFLE_OF_32 = re.compile(r"__shfl\w*+\([^;]{0,200}?,\s*+32\s*+\)")
# Brackets with a name in them that may be a macro's, followed by what can follow a declared array.
_BOUND = re.compile(r"\[(?=[^\[\];]{0,100}?(?:\bk?[A-Z_]|warp|wave))([^\[\];]{1,100}+)\](?=\s*+[;={,\[])")
_BOUND_NAME = re.compile(r"(?<![\w.:>])[A-Za-z_]\w*+(?!\s*+[.:(])")
_DECLARES_ARRAY = re.compile(r"[\w>)][\s*&,]++\w++\s*+(?:\[[^\[\]]*+\]\s*+)*+$")
_STATIC_STORAGE = re.compile(r"\b(?:__shared__|static)\b")
_REMOVED = ("__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__")


def _differs(lanes: int, arch: str) -> bool:
    known = facts(arch)
    return known is not None and known.wave_size != lanes


def _literal(start: int, what: str, lanes: int) -> Site:
    actual = 64 if lanes == 32 else 32
    message = f"{what} assumes {lanes} lanes, but a wave has {actual}"
    return Site(start, *wording.wave_size(message), "warning", functools.partial(_differs, lanes))


def _is_warp_size(name: str, lookup: Lookup, depth: int = 0) -> bool:
    body = lookup(name)
    if not isinstance(body, str):
        return name == "warpSize" and not body
    words = tokens(body)[:20]
    if depth > 2 or "." in words or ":" in words:
        return False
    return any(_is_warp_size(word, lookup, depth + 1) for word in words if word.isidentifier())


def _is_undefined(name: str, lookup: Lookup) -> bool:
    return lookup(name) is False


def sites(code: str) -> Iterator[Site]:
    own = "warpSize" in code and _OWN.search(code)
    for match in _MENTION.finditer(code):
        end = match.end()
        # From the start of the statement. Nearly all mentions are plain arithmetic, and end here.
        window = code[max(0, end - 200) : end]
        window = window[max(window.rfind(";"), window.rfind("}")) + 1 :]
        literal = _LITERAL.match(code, end)
        if not literal and not any(map(window.__contains__, _SIGNS)):
            continue
        before = window.rstrip(_NAME_CHARACTERS)
        name, line = window[len(before) :], before.rpartition("\n")[2]
        start, plain = end - len(name), name.replace("_", "").lower()
        if (
            not plain.endswith(_SIZE_NAMES)
            or before.rstrip().endswith((".", "->", "::"))
            or _TEST.match(line)
        ):
            continue
        if literal:
            if not _PARTIAL.search(plain) and _DEFINITION.search(line):
                yield _literal(start, name, int(literal[1]))
        elif name in _REMOVED:
            when = functools.partial(_is_undefined, name)
            yield Site(start, *wording.wave_macro_removed(name), when=when, names=(name,))
        elif not (own and name == "warpSize") and _needs_constant(before, code[end : end + 40]):
            when = functools.partial(_is_warp_size, name)
            yield Site(start, *wording.warp_size_as_constant(name), when=when, names=(name,))
    if not own:
        yield from _array_bounds(code)
    yield from _lane_indices(code)


def _array_bounds(code: str) -> Iterator[Site]:
    """Here a macro of any name is suspect."""
    for bound in _BOUND.finditer(code):
        statement = _statement_before(code, bound.start())
        is_parameter = statement.count("(") > statement.count(")")
        if "=" in statement or is_parameter or not _DECLARES_ARRAY.search(statement):
            continue
        for match in _BOUND_NAME.finditer(code, *bound.span(1)):
            name = match[0]
            when = functools.partial(_is_variable_bound, name, code, bound.start())
            said = wording.warp_size_as_constant(name)
            yield Site(match.start(), *said, when=when, names=(name,), through="warpSize")


def _statement_before(code: str, end: int) -> str:
    window = code[max(0, end - 200) : end]
    statement = window[max(window.rfind(";"), window.rfind("{"), window.rfind("}")) + 1 :]
    if "#" in statement:
        # What follows the last directive. Nothing, if the place is in one.
        return statement.rpartition("#")[2].partition("\n")[2]
    return statement


def _is_variable_bound(name: str, code: str, start: int, lookup: Lookup) -> bool:
    if not _is_warp_size(name, lookup):
        return False
    # clang lets an array on the stack have a variable length.
    (place,) = blocks.around(code, [start])
    return not place.in_function or bool(_STATIC_STORAGE.search(_statement_before(code, start)))


def _lane_indices(code: str) -> Iterator[Site]:
    """A lane index matters only if lanes talk to each other, and not if shuffles are told their width."""
    matches = list(_LANE.finditer(code))
    if not matches or not _CROSS_LANE.search(code):
        return
    logical = _SHUFFLE_OF_32.search(code)
    for match in matches:
        divisor, mask = match.groups()
        lanes = int(divisor) if divisor else int(mask, 0) + 1
        is_lane = _LANE_NAME.search(code[max(0, match.start() - 40) : match.start()])
        if is_lane and not (logical and lanes == 32):
            yield _literal(match.start(), "this lane index", lanes)


def _needs_constant(before: str, after: str) -> bool:
    before = before[max(before.rfind("{"), before.rfind("#")) + 1 :]
    if _ENDS_ARGUMENTS.match(after) and _TEMPLATE_ARGUMENT.search(before):
        return True
    return bool(_CONSTANT_BEFORE.search(before + " "))
