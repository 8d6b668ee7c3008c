"""The functions and data of a code object, and which of them each one refers to.

An address is a place in an item, so that what merely moved compares equal, linked or not.
"""

import bisect
import re
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from rocmenv.binaries.containers import elf
from rocmenv.binaries.containers.elf import Symbol
from rocmenv.binaries.device_elf import DeviceElf
from rocmenv.binaries.instructions import Isa, words_of

Item = Symbol
"""A symbol, or with no name: a string, or the data between two symbols."""

# What follows s_getpc_b64 to add an offset to the register pair, less the register's number.
_ADD_LOW, _ADD_HIGH, _ADD_64 = 0x8000FF00, 0x8200FF00, 0xA980FE00
_LOOKAHEAD_BYTES = 32


class Link(NamedTuple):
    at: tuple[int, ...]
    """The offsets, in the item that refers, of the 4-byte words that hold the address."""
    target: Item
    offset: int
    """In the target."""
    register: int | None = None
    """The scalar register that code puts the address in."""


def is_loaded(section: elf.Section) -> bool:
    """Whether it is code or data, and none of the tables of addresses that a link makes."""
    is_content = section.kind in (elf.PROGBITS, elf.NOBITS, elf.INIT_ARRAY, elf.FINI_ARRAY)
    is_table = section.name.startswith((".got", ".eh_frame", ".relro_padding"))
    return bool(section.flags & elf.ALLOCATED) and is_content and not is_table


class Items:
    def __init__(self, device: DeviceElf, isa: Isa) -> None:
        self.device = device
        self._is_linked = elf.is_linked(device.file)
        self._get_pc = re.compile(re.escape(bytes([0, isa.get_pc])) + rb"[\x80-\xff]\xbe")
        self._links: dict[Item, list[Link] | None] = {}

    def content(self, item: Item) -> bytes:
        if not self._is_defined(item) or self.device.sections[item.section].kind == elf.NOBITS:
            return b""
        return self.device.content(item)

    def reached(self, start: Item) -> list[Item] | None:
        """`start` and all that it leads to, in the order met. None if an address cannot be followed."""
        found, seen = [start], {start}
        for item in found:
            links = self.links(item)
            if links is None:
                return None
            for link in links:
                if link.target not in seen:
                    seen.add(link.target)
                    found.append(link.target)
        return found

    def everything(self) -> Iterator[Item]:
        """All that the GPU is given, in pieces as `reached` finds them."""
        for index, section in enumerate(self.device.sections):
            address, end = section.address, section.address + section.size
            while is_loaded(section) and address < end and (found := self._item_at(index, address)):
                yield found[0]
                is_string = section.flags & elf.STRINGS and not self._is_linked
                address = max(address + 1, found[0].address + found[0].size + bool(is_string))

    def links(self, item: Item) -> list[Link] | None:
        if item not in self._links:
            self._links[item] = self._find_links(item) if self._is_defined(item) else []
        return self._links[item]

    def _is_defined(self, item: Item) -> bool:
        return 0 < item.section < len(self.device.sections)

    def _find_links(self, item: Item) -> list[Link] | None:
        links = []
        if item.kind == elf.FUNCTION:
            code = self.content(item)
            for found in self._get_pc.finditer(code):
                if found.start() % 4 == 0:
                    link = self._computed_address(item, code, found.end())
                    if link is None:
                        return None
                    links.append(link)
            if self._is_linked:
                return links
        known = {at for link in links for at in link.at}
        for address in self._relocated_in(item):
            at = address - item.address
            if at not in known:
                words = (at,) if item.kind == elf.FUNCTION else (at, at + 4)
                target = self._relocation_target(item.section, address)
                if target is None:
                    return None
                links.append(Link(words, *target))
        return links

    def _computed_address(self, function: Item, code: bytes, after: int) -> Link | None:
        """The address that the instructions at `after` make from the program counter."""
        register = code[after - 2] & 0x7F
        words = words_of(code[after : after + _LOOKAHEAD_BYTES])[:-1]
        low, high = register << 16 | register, (register + 1) << 16 | register + 1
        if _ADD_64 | low in words:
            first = after + 4 * words.index(_ADD_64 | low) + 4
            second = first + 4
        elif _ADD_LOW | low in words and _ADD_HIGH | high in words:
            first = after + 4 * words.index(_ADD_LOW | low) + 4
            second = after + 4 * words.index(_ADD_HIGH | high) + 4
        else:
            return None
        if self._is_linked or function.address + first not in self._relocations_of(function.section):
            (distance,) = struct.unpack_from("<i", code, first)
            target = self._target_at(function.section, function.address + after + distance)
        else:
            target = self._relocation_target(function.section, function.address + first, after - first)
        return Link((first, second), *target, register) if target else None

    def _relocation_target(self, section: int, address: int, adjustment: int = 0) -> tuple[Item, int] | None:
        relocation, table = self._relocations_of(section)[address]
        symbols = self._tables.get(table, [])
        if relocation.symbol >= len(symbols):
            return None
        symbol, offset = symbols[relocation.symbol], relocation.addend + adjustment
        if symbol.name and (symbol.size or not self._is_defined(symbol)):
            return self._as_item(symbol), offset
        return self._item_at(symbol.section, symbol.address + offset)

    def _target_at(self, section: int, address: int) -> tuple[Item, int] | None:
        """As `_item_at`, but a slot of the global offset table stands for what it holds."""
        if self._is_linked:
            section = self._section_of(address)
            if self.device.sections[section].name == ".got" and address in self._relocations_of(section):
                return self._relocation_target(section, address)
        return self._item_at(section, address)

    def _section_of(self, address: int) -> int:
        sections = enumerate(self.device.sections)
        return next(
            (i for i, s in sections if s.flags & elf.ALLOCATED and 0 <= address - s.address < s.size), 0
        )

    def _item_at(self, index: int, address: int) -> tuple[Item, int] | None:
        index = self._section_of(address) if self._is_linked else index
        if not 0 < index < len(self.device.sections):
            return None
        section = self.device.sections[index]
        start, end = section.address, section.address + section.size
        if not start <= address < end:
            return None
        if section.flags & elf.STRINGS and not self._is_linked:
            text = section.within(self.device.file).peek(address, section.size).partition(b"\0")[0]
            return Symbol(b"", elf.OBJECT, index, address, len(text)), 0
        named = self._named.get(index, [])
        position = bisect.bisect_right(named, address, key=lambda symbol: symbol.address)
        if position:
            before = named[position - 1]
            if address < before.address + before.size:
                return before, address - before.address
            start = before.address + before.size
        if position < len(named):
            end = named[position].address
        # Nothing says where nameless data ends, so all of it counts.
        kind = elf.FUNCTION if section.flags & elf.EXECUTABLE else elf.OBJECT
        return Symbol(b"", kind, index, start, end - start), address - start

    def _as_item(self, symbol: Symbol) -> Item:
        """A private label's name, such as .L.str.3, changes with its neighbours."""
        return symbol._replace(name=b"") if symbol.name.startswith(b".L") else symbol

    @cached_property
    def _tables(self) -> dict[int, list[Symbol]]:
        file, sections = self.device.file, self.device.sections
        tables = enumerate(sections)
        return {i: elf.symbols(file, sections, s) for i, s in tables if s.kind in (elf.SYMTAB, elf.DYNSYM)}

    @cached_property
    def _named(self) -> dict[int, list[Item]]:
        """For each section, by address."""
        named: dict[int, set[Item]] = {}
        for table in self._tables.values():
            for symbol in table:
                if symbol.size and symbol.kind in (elf.OBJECT, elf.FUNCTION):
                    named.setdefault(symbol.section, set()).add(self._as_item(symbol))
        return {index: sorted(items, key=lambda s: (s.address, s.name)) for index, items in named.items()}

    def _relocations_of(self, section: int) -> dict[int, tuple[elf.Relocation, int]]:
        """By address, each with the index of its symbol table."""
        return self._relocations.get(0 if self._is_linked else section, {})

    def _relocated_in(self, item: Item) -> list[int]:
        addresses = self._relocated.get(0 if self._is_linked else item.section, [])
        first = bisect.bisect_left(addresses, item.address)
        return addresses[first : bisect.bisect_left(addresses, item.address + item.size)]

    @cached_property
    def _relocations(self) -> dict[int, dict[int, tuple[elf.Relocation, int]]]:
        found: dict[int, dict[int, tuple[elf.Relocation, int]]] = {}
        for table in self.device.sections:
            if table.kind == elf.RELA:
                entries = found.setdefault(0 if self._is_linked else table.info, {})
                entries.update({r.address: (r, table.link) for r in elf.relocations(self.device.file, table)})
        return found

    @cached_property
    def _relocated(self) -> dict[int, list[int]]:
        return {section: sorted(entries) for section, entries in self._relocations.items()}
