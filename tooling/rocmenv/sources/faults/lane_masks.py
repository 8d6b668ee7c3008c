"""Masks that are made or kept in 32 bits, and so lose lanes 32 to 63 where a wave has 64."""

import functools
import re
from collections.abc import Iterator

from rocmenv.findings.wording import Wording
from rocmenv.gpu.archs import facts
from rocmenv.sources import constants
from rocmenv.sources.faults.site import Site
from rocmenv.sources.preprocessor.expression import Lookup, number

BALLOT = re.compile(
    r"__(?:ballot(?:_sync)?|activemask|match_any(?:_sync)?|lanemask_\w\w|builtin_amdgcn_ballot_w64)\s*\("
)
NARROW_BALLOT = Wording(
    "warp-mask",
    "a ballot has 64 bits on this arch, and keeping it in 32 loses lanes 32 to 63",
    "keep it in `unsigned long long`, and use __popcll and __ffsll on it",
)
_NARROW_SHIFT = Wording(
    "warp-mask",
    "a lane mask is made by shifting a 32-bit number, which is wrong for lanes 32 to 63 on this arch",
    "shift a 64-bit one, as in `1ull << lane`",
)
_TYPE = r"(?<!long )\b(?:std::)?(?:u?int32_t|unsigned(?:\s+int)?|int)"
# What stands before a ballot that is cast to 32 bits, or is all that such a variable is set to.
_CAST = re.compile(rf"(?:\(\s*{_TYPE}\s*\)|static_cast\s*<\s*{_TYPE}\s*>\s*\()\s*$")
_DECLARED = re.compile(rf"(?:^|[;{{(]|const)\s*{_TYPE}\s+(?:const\s+)?\w+\s*=\s*$")
_WHOLE_VALUE = re.compile(r"(?:[^();]|\([^();]*\))*\)\s*;")
_HALVED = re.compile(r">>|&\s*0[xX][fF]{8}\b|(?:==|<)\s*32\b")
_SHIFT = re.compile(r"<<\s*(\((?:[^()]|\([^()]*\))*\)|[\w:]+(?:\(\))?)")
_ONE = re.compile(
    r"(?:(?<![\w.)])(?:(?:0[xX])?1|0[xX][fF]{8}|~0)[uU]?|(?:uint32_t|unsigned)\s*[({]1[)}])\s*$"
)
_LANE_CALL = re.compile(r"(?i)[\w:]*lane_?id\(\)|__builtin_amdgcn_mbcnt_hi\(.*\)")
_REMAINDER = re.compile(r"[\w.]+%([\w()]+)|[\w.]+&\(([\w()]+)-1[uU]?\)|[\w.]+&(63|0x3[fF])[uU]?")
_LOW_HALF_ONLY = re.compile(r"(?:<|==|<=)\s*3[12]\b")


def sites(code: str) -> Iterator[Site]:
    for call in BALLOT.finditer(code):
        before = code[max(call.start() - 80, 0) : call.start()]
        is_kept = _DECLARED.search(before) and _WHOLE_VALUE.match(code, call.end(), call.end() + 400)
        if (is_kept or _CAST.search(before)) and not picks_a_half(code, call.start()):
            yield Site(call.start(), *NARROW_BALLOT, "warning", _has_64_lanes)
    for shift in _SHIFT.finditer(code):
        if not _ONE.search(code, max(shift.start() - 24, 0), shift.start()):
            continue
        divisor = _divisor(_amount(shift))
        if divisor and not _LOW_HALF_ONLY.search(_lines_around(code, shift.start(), after=0)):
            when = functools.partial(_is_64, divisor, code)
            yield Site(shift.start(), *_NARROW_SHIFT, "warning", _has_64_lanes, when, (divisor,))


def picks_a_half(code: str, offset: int) -> bool:
    return bool(_HALVED.search(_lines_around(code, offset, after=1)))


def _lines_around(code: str, offset: int, after: int) -> str:
    """The line of `offset`, the one before, and `after` more."""
    before = code[max(offset - 400, 0) : offset].split("\n")[-2:]
    return "\n".join(before) + "\n".join(code[offset : offset + 400].split("\n")[: after + 1])


def _has_64_lanes(arch: str) -> bool:
    known = facts(arch)
    return known is not None and known.wave_size == 64


def _amount(shift: re.Match[str]) -> str:
    """For a variable, what it was last set to."""
    amount = "".join(shift[1].split())
    amount = amount[1:-1] if amount.startswith("(") else amount
    if not amount.isidentifier():
        return amount
    before = shift.string[max(shift.start() - 4000, 0) : shift.start()]
    return "".join("".join(re.findall(rf"\b{amount}\s*=\s*([^;,]+)[;,]", before)[-1:]).split())


def _divisor(amount: str) -> str | None:
    """The number or name below which `amount` stays, if it may be a lane's index."""
    remainder = _REMAINDER.fullmatch(amount)
    if remainder is None or remainder[3]:
        return "64" if remainder or _LANE_CALL.fullmatch(amount) else None
    divisor = (remainder[1] or remainder[2]).strip("()")
    return divisor if number(divisor) in (None, 64) else None


def _is_64(text: str, code: str, lookup: Lookup, depth: int = 0) -> bool:
    name = text.strip("() ")
    if not name.isidentifier() or depth > 5:
        return number(name) == 64
    body = lookup(name)
    values = {body} if isinstance(body, str) else constants.definitions([code]).get(name)
    if not values:
        return name in ("warpSize", "__builtin_amdgcn_wavefrontsize")
    return all(_is_64(value, code, lookup, depth + 1) for value in values)
