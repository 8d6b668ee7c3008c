"""The sections, symbols and relocations of 64-bit little-endian ELF, which every ROCm host and GPU uses."""

import struct
from typing import NamedTuple

from rocmenv.binaries.containers import limits
from rocmenv.binaries.containers.span import Damaged, Span, string_at

MAGIC = b"\x7fELF"
PROGBITS, SYMTAB, RELA, NOTE, NOBITS, DYNSYM, INIT_ARRAY, FINI_ARRAY = 1, 2, 4, 7, 8, 11, 14, 15
ALLOCATED, EXECUTABLE, STRINGS = 0x2, 0x4, 0x20
OBJECT, FUNCTION = 1, 2

_MAGIC_64_LITTLE = MAGIC + b"\2\1"
_AMDGPU = 224
_SECTION = struct.Struct("<IIQQQQII16x")
_SYMBOL = struct.Struct("<IBxHQQ")
_RELOCATION = struct.Struct("<QIIq")
_IN_SECTION_ZERO = 0xFFFF


class Section(NamedTuple):
    name: str
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int

    def within(self, file: Span) -> Span:
        return file.part(self.offset, self.size, f"section {self.name}")

    def read(self, file: Span) -> bytes:
        limits.check_size(f"section {self.name}", self.within(file).size, limits.IMAGE_BYTES)
        return file.read(self.offset, self.size, f"section {self.name}")


class Symbol(NamedTuple):
    name: bytes
    kind: int
    section: int
    """0 for one that is not defined here."""
    address: int
    size: int


class Relocation(NamedTuple):
    address: int
    kind: int
    symbol: int
    addend: int


def is_linked(file: Span) -> bool:
    (kind,) = file.unpack("<16xH", 0, "the ELF header")
    return bool(kind != 1)


def symbols(file: Span, all_sections: list[Section], table: Section) -> list[Symbol]:
    """By index."""
    if table.link >= len(all_sections) or table.size % _SYMBOL.size:
        raise Damaged("a symbol table is malformed")
    limits.check_count("symbols in one table", table.size // _SYMBOL.size, limits.SYMBOLS)
    names, found, total = all_sections[table.link].read(file), [], 0
    for start, info, section, address, size in _SYMBOL.iter_unpack(table.read(file)):
        end = names.find(b"\0", start)
        if end < 0:
            raise Damaged("a symbol's name is cut short")
        total += end - start
        if total > limits.METADATA_BYTES:
            limits.check_size("the text of its symbols", total, limits.METADATA_BYTES)
        found.append(Symbol(names[start:end], info & 15, section, address, size))
    return found


def relocations(file: Span, table: Section) -> list[Relocation]:
    if table.size % _RELOCATION.size:
        raise Damaged("a table of relocations is malformed")
    return list(map(Relocation._make, _RELOCATION.iter_unpack(table.read(file))))


def is_device_code(file: Span) -> bool:
    magic, machine = file.unpack("<6s12xH", 0, "the ELF header")
    return bool(magic == _MAGIC_64_LITTLE and machine == _AMDGPU)


def sections(file: Span) -> list[Section]:
    """All of them, by index; none for another kind of ELF, which cannot hold HIP code."""
    if file.peek(0, 6) != _MAGIC_64_LITTLE:
        return []
    start, entry_size, count, names_index = file.unpack("<40xQ10xHHH", 0, "the ELF header")
    if start == 0:
        return []
    if entry_size != _SECTION.size:
        raise Damaged(f"its section headers are {entry_size} bytes long")
    # Numbers too large for the header are kept in section 0.
    *_, large_count, large_index, _ = file.unpack(_SECTION.format, start, "the section table")
    count = count or large_count
    names_index = large_index if names_index == _IN_SECTION_ZERO else names_index
    limits.check_count("sections", count, limits.SECTIONS)
    rows = list(_SECTION.iter_unpack(file.read(start, count * entry_size, "the section table")))
    if names_index >= count:
        raise Damaged("it has no table of section names")
    names = Section("names", *rows[names_index][1:]).read(file)
    return [Section(string_at(names, name, 256), *rest) for name, *rest in rows]
