"""Clang's offload bundles and the offload binaries of its new driver, alone or one after another."""

import re
from collections.abc import Generator, Iterator
from typing import NamedTuple

from rocmenv.binaries.containers import compressed, limits
from rocmenv.binaries.containers.span import Damaged, Span, Unsupported, string_at

PLAIN = b"__CLANG_OFFLOAD_BUNDLE__"
_OFFLOAD_BINARY = b"\x10\xff\x10\xad"
MAGICS = (PLAIN, compressed.MAGIC, _OFFLOAD_BINARY)


class Entry(NamedTuple):
    label: str
    """It ends in the target id."""
    content: Span
    bundle: int = 0
    """Where its bundle starts. The offload binaries of one object count as one bundle."""


# Looser than an arch name that we accept: a label may be of a newer ROCm than we know.
_TARGET = re.compile(r"(gfx\d[\w:+-]*|amdgcnspirv)$", re.ASCII)
_LONGEST_LABEL = 1024
_ENTRY_BYTES = 40
_STRING_RECORD_BYTES = {1: 16, 2: 24}


def target_of(label: str) -> str | None:
    """The target id in a label such as hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+."""
    found = _TARGET.search(label)
    return found[1] if found else None


def entries(span: Span, budget: limits.Budget, *, fills_span: bool = True) -> Iterator[Entry]:
    """The entries of every bundle in `span`. A linker joins one per source file, with zeros between."""
    offset = 0
    while (offset := _after_padding(span, offset)) < span.size:
        if not fills_span and not span.peek(offset, len(PLAIN)).startswith(MAGICS):
            return
        budget.enter(0)
        offset += yield from _first(span.part(offset, span.size - offset, "a bundle"), budget)


def _first(span: Span, budget: limits.Budget) -> Generator[Entry, None, int]:
    """The entries of the bundle at the start of `span`. Returns its length."""
    magic = span.peek(0, len(PLAIN))
    if magic.startswith(_OFFLOAD_BINARY):
        return (yield from _offload_binary(span))
    if magic.startswith(compressed.MAGIC):
        packed = compressed.Compressed(span, budget)
        for label, entry, _ in _plain(packed.content)[0]:
            limits.check_size("a code object", entry.size, limits.IMAGE_BYTES)
            yield Entry(label, Span.of_bytes(entry.read(0, entry.size, "a compressed bundle")), span.start)
        return packed.finish()
    found, length = _plain(span)
    yield from found
    return length


def _after_padding(span: Span, offset: int) -> int:
    while block := span.peek(offset, 8192):
        rest = block.lstrip(b"\0")
        offset += len(block) - len(rest)
        if rest:
            break
    return offset


def _plain(span: Span) -> tuple[list[Entry], int]:
    magic, count = span.unpack("<24sQ", 0, "a bundle's header")
    if magic != PLAIN:
        raise Damaged("where an offload bundle should start, there is none")
    limits.check_count("entries in one bundle", count, limits.BUNDLE_ENTRIES)
    offset, found = 32, []
    for _ in range(count):
        start, size, length = span.unpack("<QQQ", offset, "a bundle's header")
        if length > _LONGEST_LABEL:
            raise Damaged(f"a bundle entry's name is {length:,} bytes long")
        label = span.read(offset + 24, length, "a bundle's header").decode("ascii", "replace")
        offset += 24 + length
        if size:
            found.append(Entry(label, span.part(start, size, f"the bundle entry {label}"), span.start))
    found.sort(key=lambda entry: entry.content.start)
    return found, max([offset, *(entry.start - span.start + entry.size for _, entry, _ in found)])


def _offload_binary(span: Span) -> Generator[Entry, None, int]:
    """Version 1 has one entry. Version 2, from LLVM 23, has several, and a size after each string."""
    what = "an offload binary"
    version, length, first, count = span.unpack("<4xIQQQ", 0, what)
    if version not in _STRING_RECORD_BYTES:
        raise Unsupported(f"{what} has version {version}, which is unknown")
    span = span.part(0, length, what)
    count = 1 if version == 1 else count
    limits.check_count(f"entries in {what}", count, limits.BUNDLE_ENTRIES)
    if count == 0:
        raise Damaged(f"{what} has no entry")
    for entry in range(first, first + count * _ENTRY_BYTES, _ENTRY_BYTES):
        strings, string_count, start, size = span.unpack("<8xQQQQ", entry, what)
        limits.check_count(f"strings in {what}", string_count, limits.BUNDLE_ENTRIES)
        step = _STRING_RECORD_BYTES[version]
        pairs = (span.unpack("<QQ", strings + step * index, what) for index in range(string_count))
        values = {span.peek(key, 5): value for key, value in pairs}
        label = string_at(span.peek(values[b"arch\0"], _LONGEST_LABEL), 0) if b"arch\0" in values else ""
        if size:
            yield Entry(label, span.part(start, size, what))
    return span.size
