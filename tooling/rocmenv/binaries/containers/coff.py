"""The sections of a Windows object, DLL or executable."""

import struct
from collections.abc import Iterator

from rocmenv.binaries.containers import limits
from rocmenv.binaries.containers.span import Damaged, Span, string_at

_EXECUTABLE = b"MZ"
_BIG_OBJECT = b"\0\0\xff\xff\2\0"
MAGICS = (_EXECUTABLE, _BIG_OBJECT, b"\x64\x86", b"\x64\xaa")

_SECTION = struct.Struct("<8s8xII16x")


def sections(file: Span) -> Iterator[tuple[str, Span]]:
    """Each section's name and content. A linker cuts names to eight characters."""
    if file.peek(0, 6) == _BIG_OBJECT:
        count, symbols, symbol_count = file.unpack("<44xIII", 0, "the COFF header")
        table, strings = 56, symbols + 20 * symbol_count
    else:
        header = _header_offset(file)
        count, symbols, symbol_count, optional = file.unpack("<2xH4xIIH", header, "the COFF header")
        table, strings = header + 20 + optional, symbols + 18 * symbol_count
    limits.check_count("sections", count, limits.SECTIONS)
    for raw, size, offset in _SECTION.iter_unpack(file.read(table, count * 40, "the section table")):
        name = string_at(raw, 0)
        if name[:1] == "/" and name[1:].isdecimal():
            name = string_at(file.peek(strings + int(name[1:]), 256), 0)
        if offset:
            yield name, file.part(offset, size, f"section {name}")


def _header_offset(file: Span) -> int:
    if file.peek(0, 2) != _EXECUTABLE:
        return 0
    signature: int = file.unpack("<I", 0x3C, "the DOS header")[0]
    if file.peek(signature, 4) != b"PE\0\0":
        raise Damaged("it starts like a Windows program, but has no PE header")
    return signature + 4
