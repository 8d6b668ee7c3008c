"""A lane mask that is made by shifting a 32-bit number, which is wrong for lanes 32 to 63."""

import functools
import re
from collections.abc import Iterator

from rocmenv.building.review import constants
from rocmenv.building.review.texts import Note, Texts, line_at
from rocmenv.findings.wording import Wording

_NARROW = r"(?<![\w.)])(?:(?:0[xX])?1|0[xX][fF]{8}|~0)[uU]?|(?:uint32_t|unsigned)\s*[({]1[)}]"
_SHIFT = re.compile(rf"(?:{_NARROW})\s*<<\s*(\((?:[^()]|\([^()]*\))*\)|[\w:]+(?:\(\))?)")
_LANE_CALL = re.compile(r"(?i)[\w:]*lane_?id\(\)|__builtin_amdgcn_mbcnt_hi\(.*\)")
_REMAINDER = re.compile(r"[\w.]+%([\w()]+)|[\w.]+&\(([\w()]+)-1[uU]?\)|[\w.]+&(63|0x3[fF])[uU]?")
_LOW_HALF_ONLY = re.compile(r"(?:<|==|<=)\s*3[12]\b")
_SAID = Wording(
    "warp-mask",
    "a lane mask is made by shifting a 32-bit number, which is wrong for lanes 32 to 63 on this arch",
    "shift a 64-bit one, as in `1ull << lane`",
)


def find(texts: Texts) -> Iterator[Note]:
    suspects = [path for path, code in texts.written.items() if _may_shift_by_lane(code)]
    if not suspects:
        return
    known = constants.definitions(texts.on_gpu.values())
    for path in suspects:
        code = texts.on_gpu.get(path, "")
        for offset in _shifts_by_lane(code, known):
            line = line_at(code, offset)
            if not _LOW_HALF_ONLY.search("\n".join(code.split("\n")[max(line - 2, 0) : line])):
                yield texts.note(_SAID, path, line)


@functools.lru_cache(maxsize=1024)
def _may_shift_by_lane(code: str) -> bool:
    """Asked again of a header for each source that includes it."""
    return "<<" in code and any(_shifts_by_lane(code, None))


def _shifts_by_lane(code: str, known: constants.Definitions | None) -> Iterator[int]:
    """With no `known`, any name may stand for 64."""
    for shift in _SHIFT.finditer(code):
        amount = "".join(shift[1].split())
        amount = amount[1:-1] if amount.startswith("(") else amount
        if amount.isidentifier():
            before = code[max(shift.start() - 4000, 0) : shift.start()]
            values = re.findall(rf"\b{amount}\s*=\s*([^;,]+)[;,]", before)
            amount = "".join(values[-1].split()) if values else ""
        if _is_lane(amount, known):
            yield shift.start()


def _is_lane(expression: str, known: constants.Definitions | None) -> bool:
    """Whether it runs from 0 to 63."""
    remainder = _REMAINDER.fullmatch(expression)
    if remainder is None or remainder[3]:
        return bool(remainder or _LANE_CALL.fullmatch(expression))
    divisor = remainder[1] or remainder[2]
    if known is None:
        return constants.number(divisor) in (None, 64)
    return constants.value(divisor, known) == 64
