"""An AMDGPU code object: its target, and each kernel's metadata and machine code."""

import bisect
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from rocmenv.binaries.containers import elf, limits
from rocmenv.binaries.containers.span import Damaged, Span, Unsupported

_METADATA = (b"AMDGPU\0", 32)
_OLD_METADATA = (b"AMD\0", 10)
_SYMBOL = struct.Struct("<IBxHQQ")
_OBJECT, _FUNCTION = 1, 2
_RELOCATION = struct.Struct("<8xI12x")
_RELATIVE = (8, 9, 10, 11)  # The low and high halves of GOTPCREL32 and REL32.
_PRELOAD_FIELD = 58
_PRELOAD_PROLOGUE = 256

# From the header's flags, for version 3 and hand-written objects, whose metadata names no target.
_PROCESSORS = {
    0x2A: "803", 0x2C: "900", 0x2D: "902", 0x2E: "904", 0x2F: "906", 0x30: "908", 0x31: "909", 0x32: "90c",
    0x33: "1010", 0x34: "1011", 0x35: "1012", 0x36: "1030", 0x37: "1031", 0x38: "1032", 0x39: "1033",
    0x3D: "1035", 0x3E: "1034", 0x3F: "90a", 0x41: "1100", 0x42: "1013", 0x43: "1150", 0x44: "1103",
    0x45: "1036", 0x46: "1101", 0x47: "1102", 0x48: "1200", 0x49: "1250", 0x4A: "1151", 0x4C: "942",
    0x4E: "1201", 0x4F: "950", 0x51: "9-generic", 0x52: "10-1-generic", 0x53: "10-3-generic",
    0x54: "11-generic", 0x55: "1152", 0x58: "1153", 0x59: "12-generic", 0x5F: "9-4-generic",
}  # fmt: skip


class _Symbol(NamedTuple):
    section: int
    address: int
    size: int


class DeviceElf:
    def __init__(self, data: bytes) -> None:
        self._file = Span.of_bytes(data)
        self._sections = elf.sections(self._file)
        if not self._sections:
            raise Damaged("a code object has no sections")

    def target(self) -> str | None:
        """The target id in the header's flags, where we know the processor's number."""
        abi, flags = self._file.unpack("<8xB39xI", 0, "the ELF header")
        if flags & 0xFF not in _PROCESSORS:
            return None
        # Each feature has two bits from version 4 (ABI 2): unsupported, any, off, on.
        settings = (("sramecc", flags >> 10 & 3), ("xnack", flags >> 8 & 3)) if abi >= 2 else ()
        features = [name + "-+"[setting - 2] for name, setting in settings if setting >= 2]
        return ":".join([f"gfx{_PROCESSORS[flags & 0xFF]}", *features])

    def code(self, symbol: str, most: int, *, skips_preload: bool) -> bytes | None:
        """Up to `most` bytes of a kernel, from where it starts to run. None if it has no symbol."""
        name = symbol.encode("utf-8", "replace")
        function, descriptor = self._symbols.get(name), self._symbols.get(name + b".kd")
        if function is None:
            return None
        skipped = 0
        # With preloaded arguments, the first 256 bytes are for old firmware alone, and may be a trap.
        if skips_preload and descriptor and any(self._at(descriptor, _PRELOAD_FIELD, 2)):
            skipped = _PRELOAD_PROLOGUE
        size = function.size or self._room_after(function)
        return self._at(function, skipped, min(most, size - skipped))

    def cannot_fail_to_link(self) -> bool:
        """Whether this unlinked object needs no symbol from elsewhere, and its code no absolute address."""
        symbols = (s.read(self._file) for s in self._sections if s.kind == elf.SYMTAB)
        relocations = (s.read(self._file) for s in self._sections if s.name.startswith(".rela.text"))
        defined = (
            section or not name for table in symbols for name, _, section, _, _ in _SYMBOL.iter_unpack(table)
        )
        relative = (kind in _RELATIVE for table in relocations for (kind,) in _RELOCATION.iter_unpack(table))
        return all(defined) and all(relative)

    def _room_after(self, function: _Symbol) -> int:
        """Assembly often states no size, so a kernel may run up to the next symbol."""
        following = bisect.bisect(self._starts, (function.section, function.address))
        if following < len(self._starts) and self._starts[following][0] == function.section:
            return self._starts[following][1] - function.address
        return self._sections[function.section].size

    @cached_property
    def _starts(self) -> list[tuple[int, int]]:
        return sorted((symbol.section, symbol.address) for symbol in self._symbols.values())

    def _at(self, symbol: _Symbol, offset: int, most: int) -> bytes:
        section = self._sections[symbol.section]
        start = symbol.address - section.address
        if not 0 <= start <= section.size:
            raise Damaged("a kernel lies outside its section")
        return section.within(self._file).peek(start + offset, most)

    def notes(self) -> Iterator[bytes]:
        """The content of each metadata note."""
        what, notes = "a code object's note", [s for s in self._sections if s.kind == elf.NOTE]
        total = sum(section.within(self._file).size for section in notes)
        limits.check_size("a code object's metadata", total, limits.METADATA_BYTES)
        count = 0
        for span in (section.within(self._file) for section in notes):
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
    def _symbols(self) -> dict[bytes, _Symbol]:
        # The loader uses the dynamic table, which is the smaller; an unlinked object has only the other.
        tables = (s for kind in (elf.DYNSYM, elf.SYMTAB) for s in self._sections if s.kind == kind)
        table = next(tables, None)
        if table is None:
            return {}
        if table.link >= len(self._sections) or table.size % _SYMBOL.size:
            raise Damaged("a code object's symbol table is malformed")
        limits.check_count("symbols in one code object", table.size // _SYMBOL.size, limits.SYMBOLS)
        names, found, total = self._sections[table.link].read(self._file), {}, 0
        for name, info, section, address, size in _SYMBOL.iter_unpack(table.read(self._file)):
            if info & 15 in (_OBJECT, _FUNCTION) and 0 < section < len(self._sections):
                end = names.find(b"\0", name)
                if end < 0:
                    raise Damaged("a symbol's name is cut short")
                limits.check_size(
                    "the text of its symbols", total := total + end - name, limits.METADATA_BYTES
                )
                found[names[name:end]] = _Symbol(section, address, size)
        return found
