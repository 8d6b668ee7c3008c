"""An AMDGPU code object: its target, and each kernel's metadata and machine code."""

import bisect
from collections.abc import Iterator
from functools import cached_property

from rocmenv.binaries.containers import elf, limits
from rocmenv.binaries.containers.elf import Symbol
from rocmenv.binaries.containers.span import Damaged, Span, Unsupported

_METADATA = (b"AMDGPU\0", 32)
_OLD_METADATA = (b"AMD\0", 10)
_RELATIVE = {8, 9, 10, 11}  # The low and high halves of GOTPCREL32 and REL32.
_DESCRIPTOR_BYTES = 64

# From the header's flags, for version 3 and hand-written objects, whose metadata names no target.
_PROCESSORS = {
    0x2A: "803", 0x2C: "900", 0x2D: "902", 0x2E: "904", 0x2F: "906", 0x30: "908", 0x31: "909", 0x32: "90c",
    0x33: "1010", 0x34: "1011", 0x35: "1012", 0x36: "1030", 0x37: "1031", 0x38: "1032", 0x39: "1033",
    0x3D: "1035", 0x3E: "1034", 0x3F: "90a", 0x41: "1100", 0x42: "1013", 0x43: "1150", 0x44: "1103",
    0x45: "1036", 0x46: "1101", 0x47: "1102", 0x48: "1200", 0x49: "1250", 0x4A: "1151", 0x4C: "942",
    0x4E: "1201", 0x4F: "950", 0x51: "9-generic", 0x52: "10-1-generic", 0x53: "10-3-generic",
    0x54: "11-generic", 0x55: "1152", 0x58: "1153", 0x59: "12-generic", 0x5F: "9-4-generic",
    0x50: "1310", 0x57: "1154", 0x5A: "1251", 0x5B: "12-5-generic", 0x5C: "1172", 0x5D: "1170", 0x5E: "1171",
    0x62: "11-7-generic", 0x63: "13-generic",
}  # fmt: skip


class DeviceElf:
    def __init__(self, data: bytes) -> None:
        self.file = Span.of_bytes(data)
        self.sections = elf.sections(self.file)
        if not self.sections:
            raise Damaged("a code object has no sections")

    def target(self) -> str | None:
        """The target id in the header's flags, where we know the processor's number."""
        abi, flags = self.file.unpack("<8xB39xI", 0, "the ELF header")
        if flags & 0xFF not in _PROCESSORS:
            return None
        # Each feature has two bits from version 4 (ABI 2): unsupported, any, off, on.
        settings = (("sramecc", flags >> 10 & 3), ("xnack", flags >> 8 & 3)) if abi >= 2 else ()
        features = [name + "-+"[setting - 2] for name, setting in settings if setting >= 2]
        return ":".join([f"gfx{_PROCESSORS[flags & 0xFF]}", *features])

    def function(self, symbol: str) -> Symbol | None:
        """A kernel's code, with a size even where the object states none."""
        found = self._symbols.get(symbol.encode("utf-8", "replace"))
        if found is None or found.size:
            return found
        return found._replace(size=self._room_after(found))

    def content(self, symbol: Symbol) -> bytes:
        section = self.sections[symbol.section]
        start = symbol.address - section.address
        if not 0 <= start <= section.size:
            raise Damaged("a kernel lies outside its section")
        return section.within(self.file).peek(start, symbol.size)

    def descriptor(self, symbol: str) -> bytes:
        """The 64 bytes from which the GPU launches a kernel; zeros if they are absent."""
        found = self._symbols.get(symbol.encode("utf-8", "replace") + b".kd")
        content = self.content(found._replace(size=_DESCRIPTOR_BYTES)) if found else b""
        return content.ljust(_DESCRIPTOR_BYTES, b"\0")

    def cannot_fail_to_link(self) -> bool:
        """Whether this unlinked object needs no symbol from elsewhere, and its code no absolute address."""
        for section in self.sections:
            if section.kind == elf.SYMTAB:
                if any(s.name and not s.section for s in elf.symbols(self.file, self.sections, section)):
                    return False
            elif section.name.startswith(".rela.text"):
                kinds = {relocation.kind for relocation in elf.relocations(self.file, section)}
                if not kinds <= _RELATIVE:
                    return False
        return True

    def _room_after(self, function: Symbol) -> int:
        """Assembly often states no size, so a kernel may run up to the next symbol."""
        following = bisect.bisect(self._starts, (function.section, function.address))
        if following < len(self._starts) and self._starts[following][0] == function.section:
            return self._starts[following][1] - function.address
        return self.sections[function.section].size

    @cached_property
    def _starts(self) -> list[tuple[int, int]]:
        return sorted((symbol.section, symbol.address) for symbol in self._symbols.values())

    def notes(self) -> Iterator[bytes]:
        """The content of each metadata note."""
        what, notes = "a code object's note", [s for s in self.sections if s.kind == elf.NOTE]
        total = sum(section.within(self.file).size for section in notes)
        limits.check_size("a code object's metadata", total, limits.METADATA_BYTES)
        count = 0
        for span in (section.within(self.file) for section in notes):
            offset = 0
            while offset + 12 <= span.size:
                limits.check_count("notes in one code object", count := count + 1, limits.KERNELS)
                name_size, size, kind = span.unpack("<III", offset, what)
                owner, start = span.read(offset + 12, name_size, what), offset + 12 + (name_size + 3 & ~3)
                if (owner, kind) == _OLD_METADATA:
                    raise Unsupported("it has a code object of version 2, which ROCm no longer loads")
                if (owner, kind) == _METADATA:
                    yield span.read(start, size, what)
                offset = start + (size + 3 & ~3)

    @cached_property
    def _symbols(self) -> dict[bytes, Symbol]:
        # The loader uses the dynamic table, which is the smaller; an unlinked object has only the other.
        tables = (s for kind in (elf.DYNSYM, elf.SYMTAB) for s in self.sections if s.kind == kind)
        table = next(tables, None)
        if table is None:
            return {}
        return {
            symbol.name: symbol
            for symbol in elf.symbols(self.file, self.sections, table)
            if symbol.kind in (elf.OBJECT, elf.FUNCTION) and 0 < symbol.section < len(self.sections)
        }
