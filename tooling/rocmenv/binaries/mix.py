"""Counts the instructions of machine code by class."""

from rocmenv.binaries import instructions, matrix_ops
from rocmenv.binaries.instructions import Does, Isa
from rocmenv.binaries.kernel import CLASSES

_MATRIX, _VECTOR, _SCALAR, _LDS, _GLOBAL, _SCRATCH, _BRANCH = range(len(CLASSES))
_BY_FORMAT = {"smem": _SCALAR, "vop3": _VECTOR, "vopd": _VECTOR, "ds": _LDS}
_SOP1 = 0x17D
_HAS_ADDRESS = 0x3000  # OFFEN and IDXEN


def count(isa: Isa, code: bytes, has_scratch: bool) -> list[int]:
    """In the order of CLASSES."""
    counts, matrix = [0] * len(CLASSES), matrix_ops.upper_halves(isa)
    buffers: list[tuple[int, bool]] = []
    for word, following, does in instructions.each(isa, code):
        encoding = isa.formats.get(word >> 26)
        if word < 0x80000000:
            counts[_VECTOR] += 1
        elif word < 0xC0000000:
            is_jump = word >> 23 == _SOP1 and (word >> 8 & 0xFF) - isa.get_pc in (1, 2)
            counts[_BRANCH if does is Does.BRANCH or is_jump else _SCALAR] += 1
        elif word >> 16 in matrix:
            counts[_MATRIX] += 1
        elif encoding == "buffer":
            buffers.append((following >> 16 & 31, bool(word & _HAS_ADDRESS)))
        elif encoding == "flat" and instructions.is_for_scratch(isa, word):
            counts[_SCRATCH] += 1
        else:
            counts[_BY_FORMAT.get(encoding or "", _GLOBAL)] += 1
    # An arch with no scratch instructions has a buffer for that: the first, or one used with no address.
    is_in_a_buffer = has_scratch and isa.major < 11 and not counts[_SCRATCH]
    private = {0, *(buffer for buffer, has_address in buffers if not has_address)} if is_in_a_buffer else ()
    for buffer, _ in buffers:
        counts[_SCRATCH if buffer in private else _GLOBAL] += 1
    return counts
