"""Whether all that a kernel can do is trap, assert or print. In doubt, it can do more.

Each function is reduced to a letter for every instruction that the world outside could notice:
S a store, A an atomic, M an interrupt message, T a trap, and X anything else.
"""

import re

from rocmenv.binaries import instructions
from rocmenv.binaries.containers import elf
from rocmenv.binaries.instructions import Does, Isa
from rocmenv.binaries.items import Item, Items

# printf and assert reach the host through a queue. The device library takes a packet, fills it, queues
# it and rings the host; later it frees the packet. Its stores are the only ones that a stub may have.
_SEND, _FREE = re.compile("AAS{2,18}ASAASM"), "SASA"
# gfx11 follows a trap with a message.
_TRAP = re.compile("TM?")
_COMPLAINTS = (b"__assert_fail", b"__assertfail", b"__ockl_printf_", b"__ockl_fprintf_")
_SOPP, _SOP1 = 0x17F, 0x17D
_INTERRUPT = 1
_FIRST_ATOMIC = 48
_RETURN_ADDRESS = 30
_ENABLED_REGISTERS = 56


def reads_arguments(isa: Isa, code: bytes, descriptor: bytes, explicit_bytes: int) -> bool:
    """Whether a kernel loads one of its own arguments, before the registers that point at them are reused."""
    enabled = descriptor[_ENABLED_REGISTERS]
    # Before them come those of the stack, the dispatch packet and the queue, where it has them.
    pointer = 4 * (enabled & 1) + (enabled & 2) + (enabled >> 1 & 2)
    for word, following, does in instructions.each(isa, code):
        if does is Does.LOAD and isa.formats.get(word >> 26) == "smem":
            if 2 * (word & 63) == pointer and following & 0xFFFFF < explicit_bytes:
                return True
            if word >> 6 & 0x7F == pointer:
                break
        elif word >> 23 == _SOP1 and word >> 16 & 0x7F == pointer:
            break
    return False


class Stubs:
    def __init__(self, items: Items, isa: Isa) -> None:
        self._items, self._isa = items, isa
        self._trap = re.compile(rb"\x02\0" + re.escape(bytes([0x80 | isa.trap])) + rb"\xbf")
        self._interrupt = bytes([_INTERRUPT, 0, 0x80 | isa.send_message, 0xBF])
        self._verdicts: dict[Item, bool | None] = {}

    def is_stub(self, kernel: Item, code: bytes) -> bool:
        """`code` is the kernel's, from where it starts to run."""
        functions = [item for item in self._items.reached(kernel) or [] if item.kind == elf.FUNCTION]
        callees = functions[1:]
        if not (callees or self._trap.search(code) or self._interrupt in code) or not functions:
            return False
        verdicts = [self._complains(kernel, code, has_stack=bool(callees))]
        for callee in callees:
            if None not in verdicts:
                verdicts.append(self._callee_complains(callee))
        return None not in verdicts and any(verdicts)

    def _callee_complains(self, function: Item) -> bool | None:
        if function.name.startswith(_COMPLAINTS):
            return True
        if function not in self._verdicts:
            code = self._items.content(function)
            self._verdicts[function] = self._complains(function, code, has_stack=True)
        return self._verdicts[function]

    def _complains(self, function: Item, code: bytes, has_stack: bool) -> bool | None:
        """Whether it traps or prints; None if it has another effect."""
        links = self._items.links(function) or []
        callable_registers = {link.register for link in links if link.target.kind == elf.FUNCTION}
        prints = self._interrupt in code
        letters = ""
        for word, following, does in instructions.each(self._isa, code):
            if does is Does.EFFECT:
                letter = self._letter(word, following, callable_registers, has_stack)
                if letter == "X" or (letter in ("S", "A") and not prints):
                    return None
                letters += letter
        rest, sends = _SEND.subn("", letters)
        if _TRAP.sub("", rest) != _FREE * sends:
            return None
        return bool(letters)

    def _letter(self, word: int, following: int, callable_registers: set[int | None], has_stack: bool) -> str:
        isa, kind = self._isa, word >> 23
        if kind == _SOPP:
            opcode = word >> 16 & 0x7F
            if opcode == isa.send_message:
                return "M" if word & 0xFFFF == _INTERRUPT else "X"
            return "T" if opcode == isa.trap else ""
        if kind == _SOP1:
            is_jump = (word >> 8 & 0xFF) - isa.get_pc in (1, 2)
            goes_elsewhere = word & 0xFF not in (*callable_registers, _RETURN_ADDRESS)
            return "X" if is_jump and goes_elsewhere else ""
        match isa.formats.get(word >> 26):
            case "flat":
                opcode = word >> 14 & 0xFF if isa.major == 12 else word >> 18 & 0x7F
                return "A" if opcode >= _FIRST_ATOMIC else "S"
            case "buffer" if has_stack and isa.major < 11 and following >> 16 & 31 == 0:
                return ""  # The stack, which these generations reach through s[0:3].
        return "X"
