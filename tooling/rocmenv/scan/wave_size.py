"""Code that takes the number of lanes in a wave for a constant."""

import functools
import re
from collections.abc import Iterator

from rocmenv.gpu.archs import facts
from rocmenv.scan.expression import Lookup, tokens
from rocmenv.scan.site import Site

_MENTION = re.compile(r"[wW](?:arp|ARP|ave|AVE)\w*+")
_SIZE_NAME = re.compile(r"(warp|wave|wavefront)(size|width)$|(threads|lanes)per(warp|wave|wavefront)$")
_PARTIAL = re.compile(r"max|min|sub|half|logical|virtual|cuda|nv|cdna|rdna|gfx|32|64")
_LITERAL = re.compile(r"[ \t]*+[={]?[ \t]*+\(?(32|64)[uU]?\)?[ \t]*+(?:[;}\n]|$)")
_CONSTANT_BEFORE = re.compile(
    r"\bconstexpr\s[^(=]*=[^=]|\bif\s+constexpr\s*\([^)]*$|\bstatic_assert\s*\(|\b__launch_bounds__\s*\([^)]*$"
    r"|\b__shared__\s[^=]*\[[^\]]*$"
)
_TEMPLATE_ARGUMENT = re.compile(r"\w<(?:[\w: ]+,)*\s*$")
_OWN = re.compile(r"\b(?:int|unsigned|auto|size_t|u?int32_t|define)\s++warpSize\b")
_LANE = re.compile(r"threadIdx\.x\s*+(?:%\s*+(32|64)|&\s*+(31|63|0x1[fF]|0x3[fF]))[uU]?\s*+;")
_LANE_NAME = re.compile(r"\blane(?:_?id|_?idx)?\s*=\s*$", re.IGNORECASE)
_REMOVED = ("__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__")

_FIX = "read warpSize at run time, or choose the constant by arch: 64 under `#ifdef __GFX9__`, otherwise 32"


def _differs(lanes: int, arch: str) -> bool:
    known = facts(arch)
    return known is not None and known.wave_size != lanes


def _literal(start: int, what: str, lanes: int) -> Site:
    message = f"{what} assumes {lanes} lanes, but a wave has {96 - lanes}"
    return Site(start, "wave-size", message, _FIX, "warning", functools.partial(_differs, lanes))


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
        start, end = match.span()
        while start and end - start < 80 and (code[start - 1].isalnum() or code[start - 1] == "_"):
            start -= 1
        name = code[start:end]
        plain = name.replace("_", "").lower()
        if not _SIZE_NAME.search(plain):
            continue
        window = code[max(0, start - 200) : start]
        line = window.rpartition("\n")[2]
        before = window[max(map(window.rfind, ";{}#")) + 1 :]
        if before.rstrip().endswith((".", "->", "::")) or re.match(r"\s*#\s*(if|elif|undef)", line):
            continue
        if literal := _LITERAL.match(code, end):
            if not _PARTIAL.search(plain) and re.search(r"\b(define|const|constexpr|enum)\b", line):
                yield _literal(start, name, int(literal[1]))
        elif name in _REMOVED:
            when = functools.partial(_is_undefined, name)
            yield Site(
                start, "wave-size", f"{name} is not defined in ROCm 7.2", _FIX, when=when, names=(name,)
            )
        elif not (own and name == "warpSize") and _needs_constant(before, code[end : end + 40]):
            subject = name if name == "warpSize" else f"{name} stands for warpSize, which"
            message = f"{subject} is not a compile-time constant since ROCm 7"
            when = functools.partial(_is_warp_size, name)
            yield Site(start, "wave-size", message, _FIX, when=when, names=(name,))
    for match in _LANE.finditer(code):
        if _LANE_NAME.search(code[max(0, match.start() - 40) : match.start()]):
            yield _literal(match.start(), "this lane index", int(match[1] or int(match[2], 0) + 1))


def _needs_constant(before: str, after: str) -> bool:
    if "<" in before and after.lstrip().startswith((">", ",")) and _TEMPLATE_ARGUMENT.search(before):
        return after.lstrip().startswith(">") or bool(re.match(r"[\w\s,:]*>", after))
    return bool(_CONSTANT_BEFORE.search(before + " "))
