"""Whether a kernel's machine code can have any effect, and whether it was optimised."""

from rocmenv.binaries.instructions import LONGEST_INSTRUCTION, Does, Isa, decode, words_of

LONGEST_EMPTY = 16 << 10
"""Bytes. An optimiser leaves little of a kernel that has no effect, so a longer one is taken to be real."""

_SET_FRAME_POINTER = (0xBEA10080, 0xBEA10380)  # s_mov_b32 s33, 0
_ADDRESS_STACK = (0xBE8001ED, 0xBE8004ED)  # s_mov_b64 s[0:1], src_private_base
_SELECT = (0x10A, 0x130)  # s_cselect_b32
_DESTINATION = 0x7F0000
_PROLOGUE_WORDS = 64
_TAILS = (12, 64, 256)


def has_no_effect(isa: Isa, code: bytes) -> bool:
    """Whether nothing in `code` can outlast the kernel or hold it up. In doubt, something can."""
    if len(code) > LONGEST_EMPTY or any(_ends_with_effect(isa, code, tail) for tail in _TAILS):
        return False
    words = (*words_of(code), 0)
    at, furthest, last_load, last_lds = 0, 0, -1, -1
    while at < len(words) - 1:
        length, does = decode(isa, words[at], words[at + 1])
        if does is Does.NOTHING:
            pass
        elif does is Does.EFFECT:
            return False
        elif does is Does.LOAD:
            last_load = at
        elif does is Does.LDS:
            last_lds = at
        elif does is Does.BRANCH:
            target = at + 1 + ((words[at] & 0xFFFF) ^ 0x8000) - 0x8000
            # A loop that reads memory, and does not stage it in LDS, is waiting for a flag.
            if last_lds < target <= last_load or not 0 <= target < len(words):
                return False
            furthest = max(furthest, target)
        elif at >= furthest:
            return True
        at += length
    return True


def _ends_with_effect(isa: Isa, code: bytes, tail: int) -> bool:
    """A short cut, since most kernels store last.

    Code cannot be decoded backwards, but one of any three words in a row starts an instruction.
    """
    if len(code) < 8 * tail:
        return False
    words, leads_to_effect = (*words_of(code[len(code) // 4 * 4 - 4 * tail :]), 0), set[int]()
    for at in range(LONGEST_INSTRUCTION):
        while at not in leads_to_effect:
            if at >= tail:
                return False
            leads_to_effect.add(at)
            length, does = decode(isa, words[at], words[at + 1])
            if does is Does.EFFECT:
                break
            at += length
    return True


def looks_unoptimised(code: bytes) -> bool:
    """Whether a kernel starts as at -O0, which keeps every argument on the stack.

    There it sets a frame pointer, or at least tests its own stack slots for null as it takes their address.
    """
    words = words_of(code[: 4 * _PROLOGUE_WORDS])
    for at, word in enumerate(words):
        if word in _SET_FRAME_POINTER:
            return True
        if word & ~_DESTINATION in _ADDRESS_STACK:
            return any(later >> 23 in _SELECT for later in words[at : at + 8])
    return False
