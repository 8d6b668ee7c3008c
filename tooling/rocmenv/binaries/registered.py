"""The kernels that x86-64 host code registers with the HIP runtime, and so may launch.

The compiler writes a call of __hipRegisterFunction for each, with the kernel's symbol as a string. The
strings are found from those calls, so this works on a stripped library too.
"""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

from rocmenv.binaries import code_objects
from rocmenv.binaries.containers import archive, elf
from rocmenv.binaries.containers.span import Span

_REGISTER = b"__hipRegisterFunction"
_X86_64 = 62
_PC_RELATIVE = (2, 4)
_NAME = re.compile(rb"[A-Za-z_][\w$.]*(?=\0)")
_LONGEST_NAME = 1 << 16
# mov $-1, %r8d: the call's thread limit. The call itself follows closely.
_THREAD_LIMIT = re.compile(rb"\x41\xb8\xff\xff\xff\xff")
_CALL = re.compile(rb"(?=(\xe8|\xff\x15)(....))", re.DOTALL)
# lea of a string into %rcx or %rdx, or a mov of its fixed address.
_ADDRESS = re.compile(rb"(?=(\x48\x8d[\x0d\x15]|[\xb9\xba]|\x48[\xb9\xba])(....))", re.DOTALL)
_JUMP_THROUGH_TABLE = re.compile(rb"\xff\x25(....)", re.DOTALL)
_BEFORE, _AFTER, _PIECE = 48, 96, 8 << 20
# An entry of the new offload driver: its name's address, and a size that is 0 for a kernel.
_ENTRY_BYTES, _ENTRY_NAME, _ENTRY_SIZE = 56, 24, 32


def read(path: Path) -> dict[str, list[str]]:
    """For the file, or for each member of an archive as libx.a(x.o): the symbols of its kernels."""
    with code_objects.explained(path), open(path, "rb") as file:
        span = Span.of_file(file, path.stat().st_size)
        if not span.peek(0, 24).startswith(archive.MAGICS):
            return {str(path): _in_elf(span)}
        found: dict[str, list[str]] = {}
        for name, content in archive.members(span):
            if content is not None:
                found.setdefault(f"{path}({name})", []).extend(_in_elf(content))
            elif (path.parent / name).is_file():
                with open(path.parent / name, "rb") as member:
                    size = (path.parent / name).stat().st_size
                    found[f"{path}({name})"] = _in_elf(Span.of_file(member, size))
        return found


def _in_elf(file: Span) -> list[str]:
    if file.peek(0, 4) != elf.MAGIC or file.unpack("<18xH", 0, "the ELF header") != (_X86_64,):
        return []
    sections = elf.sections(file)
    places = _in_linked(file, sections) if elf.is_linked(file) else _in_object(file, sections)
    names = (_string(file, section, offset) for section, offset in places)
    return list(dict.fromkeys(name for name in names if name))


def _string(file: Span, section: elf.Section, offset: int) -> str | None:
    if not section.name.startswith((".rodata", ".llvm.rodata")) or not 0 <= offset < section.size:
        return None
    content = section.within(file)
    found = _NAME.match(content.peek(offset, 512)) or _NAME.match(content.peek(offset, _LONGEST_NAME))
    return found[0].decode() if found else None


def _in_object(file: Span, sections: list[elf.Section]) -> Iterator[tuple[elf.Section, int]]:
    table = next((section for section in sections if section.kind == elf.SYMTAB), None)
    symbols = elf.symbols(file, sections, table) if table else []
    calls_it = any(symbol.name == _REGISTER for symbol in symbols)
    for section in sections:
        if section.kind != elf.RELA or section.info >= len(sections):
            continue
        subject = sections[section.info]
        has_entries = subject.name == "llvm_offload_entries"
        if not has_entries and not (calls_it and subject.flags & elf.EXECUTABLE):
            continue
        last = None
        for address, kind, index, addend in elf.relocations(file, section):
            symbol = symbols[index] if index < len(symbols) else None
            if symbol is None:
                continue
            if symbol.name == _REGISTER and last:
                yield last
            elif 0 < symbol.section < len(sections) and "rodata" in sections[symbol.section].name:
                last = sections[symbol.section], symbol.address + addend + (4 if kind in _PC_RELATIVE else 0)
                if has_entries and address % _ENTRY_BYTES == _ENTRY_NAME:
                    size = subject.within(file).peek(address - _ENTRY_NAME + _ENTRY_SIZE, 8)
                    if not any(size):
                        yield last


def _in_linked(file: Span, sections: list[elf.Section]) -> Iterator[tuple[elf.Section, int]]:
    destinations = _ways_to_call(file, sections)
    data = [section for section in sections if section.name.startswith(".rodata")]
    for section in sections:
        if not destinations or not section.flags & elf.EXECUTABLE or section.kind == elf.NOBITS:
            continue
        for start in range(0, section.size, _PIECE):
            first = max(0, start - _BEFORE)
            code = section.within(file).peek(first, start - first + _PIECE + _AFTER)
            for found in _THREAD_LIMIT.finditer(code, start - first, start - first + _PIECE + 5):
                for address in _names_at(code, found.start(), section.address + first, destinations):
                    home = next((s for s in data if 0 <= address - s.address < s.size), None)
                    if home:
                        yield home, address - home.address
                        break


def _names_at(code: bytes, at: int, base: int, destinations: set[int]) -> list[int]:
    """If the runtime is called just after `at`: the addresses loaded for that call, the nearest first."""
    for call in _CALL.finditer(code, at, at + _AFTER):
        if base + call.end(2) + _signed(call[2]) in destinations:
            loads = _ADDRESS.finditer(code, max(0, at - _BEFORE), call.start())
            return [
                base + load.end(2) + _signed(load[2]) if b"\x8d" in load[1] else _signed(load[2])
                for load in reversed(list(loads))
            ]
    return []


def _ways_to_call(file: Span, sections: list[elf.Section]) -> set[int]:
    """The addresses of the function's slot in the offset table, and of the code that jumps through it."""
    table = next((section for section in sections if section.kind == elf.DYNSYM), None)
    names = [symbol.name for symbol in elf.symbols(file, sections, table)] if table else []
    if _REGISTER not in names:
        return set()
    index = names.index(_REGISTER)
    tables = (section for section in sections if section.kind == elf.RELA and section.flags & elf.ALLOCATED)
    slots = {r.address for section in tables for r in elf.relocations(file, section) if r.symbol == index}
    found = set(slots)
    for section in sections:
        if section.name.startswith(".plt"):
            for jump in _JUMP_THROUGH_TABLE.finditer(section.read(file)):
                if section.address + jump.end() + _signed(jump[1]) in slots:
                    # An entry is aligned, and may open with a prefix or a landing mark.
                    found.add((section.address + jump.start()) // 8 * 8)
    return found


def _signed(field: bytes) -> int:
    value: int = struct.unpack("<i", field)[0]
    return value
