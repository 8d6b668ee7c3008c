"""Just enough of each GPU generation's encodings to tell an instruction's length and what it can change.

A test holds these tables against LLVM's disassembler. What they do not list counts as an effect.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from rocmenv.gpu import archs


class Does(Enum):
    NOTHING = auto()
    """It changes only what ends with the kernel: registers, scratch, the state of caches."""
    LOAD = auto()
    LDS = auto()
    BRANCH = auto()
    END = auto()
    EFFECT = auto()


def _ops(*items: int | tuple[int, int]) -> frozenset[int]:
    """Opcodes, with a pair for each inclusive range."""
    pairs = (item if isinstance(item, tuple) else (item, item) for item in items)
    return frozenset(op for first, last in pairs for op in range(first, last + 1))


@dataclass(frozen=True)
class Isa:
    major: int
    formats: dict[int, str]
    """The encodings of two words or more, by the first word's top six bits."""
    vop2_with_constant: frozenset[int]
    sop1_effects: frozenset[int]
    sopk_call: int
    sopk_with_constant: int
    sopp: dict[int, Does]
    scalar_loads: frozenset[int]
    flat_loads: frozenset[int]
    buffer_loads: frozenset[int]
    cache_controls: frozenset[int]
    get_pc: int
    """In SOP1. The next two opcodes set the counter, and swap it for a call."""
    trap: int
    send_message: int
    matrix_ops: frozenset[int]
    """In VOP3P: MFMA, WMMA and their sparse forms."""


def _sopp(idle: frozenset[int], branches: frozenset[int], ends: frozenset[int]) -> dict[int, Does]:
    kinds = ((idle, Does.NOTHING), (branches, Does.BRANCH), (ends, Does.END))
    return {op: does for ops, does in kinds for op in ops}


_GFX9 = Isa(
    major=9,
    formats={0x30: "smem", 0x34: "vop3", 0x36: "ds", 0x37: "flat", 0x38: "buffer"},
    vop2_with_constant=_ops(0x17, 0x18, 0x24, 0x25),
    sop1_effects=_ops((29, 31)),
    sopk_call=21,
    sopk_with_constant=20,
    sopp=_sopp(_ops(0, 10, 12, 15, 19, 28, 29, 32, 33, (35, 37)), _ops(2, (4, 9)), _ops(1, 31)),
    scalar_loads=_ops((0, 12), (31, 35)),
    flat_loads=_ops((16, 23), (32, 42), 125, 126),
    buffer_loads=_ops((0, 3), (16, 23), (32, 38)),
    cache_controls=_ops(40, 41, 62, 63),
    get_pc=28,
    trap=18,
    send_message=16,
    matrix_ops=_ops(0x2D, 0x2E, (0x35, 0x57), (0x5A, 0x7F)),
)
_GFX10 = replace(
    _GFX9,
    major=10,
    formats={0x3D: "smem", 0x33: "vop3", 0x35: "vop3", 0x36: "ds", 0x37: "flat", 0x38: "buffer"},
    vop2_with_constant=_ops(0x20, 0x21, 0x2C, 0x2D, 0x37, 0x38),
    sop1_effects=_ops((32, 34)),
    sopk_call=22,
    sopk_with_constant=21,
    flat_loads=_ops((8, 15), 22, (32, 37)),
    buffer_loads=_ops((0, 3), (8, 15), (32, 38)),
    cache_controls=_ops(113, 114),
    get_pc=31,
    matrix_ops=_ops(),
)
_GFX11 = replace(
    _GFX10,
    major=11,
    formats=_GFX10.formats | {0x32: "vopd"},
    vop2_with_constant=_ops(0x2C, 0x2D, 0x37, 0x38),
    sop1_effects=_ops(6, (72, 77), 88),
    sopk_call=20,
    sopk_with_constant=19,
    sopp=_sopp(_ops(0, (4, 11), 17, 18, 20, 53, 60, 61, (64, 75)), _ops((32, 38)), _ops(31, 48)),
    flat_loads=_ops((16, 23), (30, 35), 40),
    buffer_loads=_ops((0, 3), (16, 23), (30, 35)),
    cache_controls=_ops(43, 44),
    get_pc=71,
    trap=16,
    send_message=54,
    matrix_ops=_ops((0x40, 0x5A)),  # Those after 0x45 are gfx117x's.
)
_GFX12 = replace(
    _GFX11,
    major=12,
    formats={
        0x3D: "smem",
        0x32: "vopd",
        0x33: "vop3",
        0x35: "vop3",
        0x36: "ds",
        0x3B: "flat",
        0x31: "buffer",
    },
    scalar_loads=_ops((0, 63)),
    flat_loads=_GFX11.flat_loads | _ops(87, 88, 93),
    cache_controls=_ops(43, 44, 79),
    matrix_ops=_ops(0x33, (0x40, 0x8F)),
)
_BY_MAJOR = {8: _GFX9, 9: _GFX9, 10: _GFX10, 11: _GFX11, 12: _GFX12}

LONGEST_INSTRUCTION = 3
_CONSTANT = 255
# Only gfx1250 has 64-bit constants, and these numbers mean other things elsewhere: we give up on them.
_LONG_CONSTANT = 254
_VOP2_WITH_LONG_CONSTANT = (0x23, 0x24)
# First operands that bring one more word: DPP8 (twice), SDWA, DPP and a constant.
_LONGER = frozenset({233, 234, 249, 250, _CONSTANT})
_SOP2_JUMPS = (41, 43)
_CLOCK_REGISTERS = (29, 30)
_FREE_VGPRS = 0xBFB60003  # s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
_SCRATCH = 1
# Encodings whose instructions all count as effects, and are not two words long: interpolation and images.
_OTHER_LENGTHS = {(9, 0x35): 1, (10, 0x32): 1, (12, 0x34): 3, (12, 0x39): 3}


def isa_of(arch: str) -> Isa | None:
    return _BY_MAJOR.get(archs.generation(arch) or 0)


def decode(isa: Isa, word: int, following: int) -> tuple[int, Does]:
    """The length in words, and the nature, of the instruction that starts with `word`."""
    if word < 0x80000000:
        if word & 0x1FF == _LONG_CONSTANT or (isa.major == 12 and word >> 25 in _VOP2_WITH_LONG_CONSTANT):
            return 3, Does.EFFECT
        return (2 if word & 0x1FF in _LONGER or word >> 25 in isa.vop2_with_constant else 1), Does.NOTHING
    if word < 0xC0000000:
        return _scalar(isa, word)
    match isa.formats.get(word >> 26):
        case "vop3" if isa.major == 9 or word >> 24 not in (0xCE, 0xCF):
            constant = _CONSTANT in (following >> 9 & 0x1FF, following >> 18 & 0x1FF)
            return (3 if isa.major > 9 and (constant or following & 0x1FF in _LONGER) else 2), Does.NOTHING
        case "vopd":
            constant = _CONSTANT in (word & 0x1FF, following & 0x1FF)
            return (3 if constant or {word >> 22 & 15, word >> 17 & 31} & {1, 2} else 2), Does.NOTHING
        case "smem":
            op = word >> 13 & 0xFF if isa.major == 12 else word >> 18 & 0xFF
            return 2, Does.LOAD if op in isa.scalar_loads else Does.EFFECT
        case "ds":
            is_global = word >> (16 if isa.major == 9 else 17) & 1
            return 2, Does.EFFECT if is_global else Does.LDS
        case "flat":
            is_scratch = is_for_scratch(isa, word)
            return _memory(isa, word, isa.flat_loads, is_scratch=is_scratch, caches=isa.major == 12)
        case "buffer":
            return _memory(isa, word, isa.buffer_loads, is_scratch=False, caches=isa.major < 12)
    return _OTHER_LENGTHS.get((isa.major, word >> 26), 2), Does.EFFECT


def is_for_scratch(isa: Isa, word: int) -> bool:
    """For an instruction in the flat encoding."""
    return word >> {9: 14, 10: 14, 11: 16, 12: 24}[isa.major] & 3 == _SCRATCH


def words_of(code: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(code) // 4}I", code)


def each(isa: Isa, code: bytes) -> Iterator[tuple[int, int, Does]]:
    """Each instruction's first two words, and its nature."""
    words, at = (*words_of(code), 0), 0
    while at < len(words) - 1:
        length, does = decode(isa, words[at], words[at + 1])
        yield words[at], words[at + 1], does
        at += length


def _scalar(isa: Isa, word: int) -> tuple[int, Does]:
    kind, first, second = word >> 23, word & 0xFF, word >> 8 & 0xFF
    if kind == 0x17F:  # SOPP
        return 1, Does.NOTHING if word == _FREE_VGPRS else isa.sopp.get(word >> 16 & 0x7F, Does.EFFECT)
    if not 0x160 <= kind < 0x17D and _LONG_CONSTANT in (first, second):
        return 3, Does.EFFECT
    if kind == 0x17D:  # SOP1
        return _length(first == _CONSTANT), Does.EFFECT if second in isa.sop1_effects else Does.NOTHING
    if 0x160 <= kind < 0x17D:  # SOPK
        op = kind & 31
        reads_clock = (
            isa.major > 9 and op == (18 if isa.major == 10 else 17) and first & 63 in _CLOCK_REGISTERS
        )
        does = Does.EFFECT if op == isa.sopk_call or reads_clock else Does.NOTHING
        return _length(op == isa.sopk_with_constant), does
    if isa.major == 9 and kind & 0x7F in _SOP2_JUMPS:
        return 1, Does.EFFECT
    is_fma_with_constant = isa.major > 10 and kind & 0x7F in (69, 70)
    return _length(_CONSTANT in (first, second) or is_fma_with_constant), Does.NOTHING  # SOP2 and SOPC


def _length(has_constant: bool) -> int:
    return 2 if has_constant else 1


def _memory(
    isa: Isa, word: int, loads: frozenset[int], *, is_scratch: bool, caches: bool
) -> tuple[int, Does]:
    length, op = (3, word >> 14 & 0xFF) if isa.major == 12 else (2, word >> 18 & 0x7F)
    if is_scratch or (caches and op in isa.cache_controls):
        return length, Does.NOTHING
    return length, Does.LOAD if op in loads else Does.EFFECT
