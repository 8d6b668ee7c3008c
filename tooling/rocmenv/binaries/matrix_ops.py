"""Counts the MFMA and WMMA instructions in machine code."""

import functools
import re

from rocmenv.binaries import instructions
from rocmenv.binaries.instructions import Isa


def count(isa: Isa, code: bytes) -> int:
    if not isa.matrix_ops:
        return 0
    halves, pattern = _upper_halves(isa.major, isa.matrix_ops)
    # Decoding is slow, and most kernels have no word that even looks like one.
    if not any(found.start() % 4 == 3 for found in pattern.finditer(code)):
        return 0
    return sum(1 for word, _, _ in instructions.each(isa, code) if word >> 16 in halves)


def upper_halves(isa: Isa) -> frozenset[int]:
    return _upper_halves(isa.major, isa.matrix_ops)[0] if isa.matrix_ops else frozenset()


@functools.cache
def _upper_halves(major: int, opcodes: frozenset[int]) -> tuple[frozenset[int], re.Pattern[bytes]]:
    """The upper 16 bits of such instructions, and a pattern that finds their last byte."""
    encoding = 0xD380 if major == 9 else 0xCC00
    halves = frozenset(encoding | opcode for opcode in opcodes)
    low = re.escape(bytes(half & 0xFF for half in halves))
    high = re.escape(bytes([encoding >> 8]))
    # The constant byte comes first in the pattern, which lets the search skip.
    return halves, re.compile(high + b"(?<=[" + low + b"].)", re.DOTALL)
