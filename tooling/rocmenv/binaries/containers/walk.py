"""Finds the GPU code in a file, through whatever containers it is nested in."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.binaries.containers import archive, bitcode, bundle, coff, elf, limits
from rocmenv.binaries.containers.span import Damaged, Span, Unsupported

_SPIRV = b"\x03\x02\x23\x07"
_KNOWN = (_SPIRV, elf.MAGIC, *archive.MAGICS, *bundle.MAGICS, *bitcode.MAGICS, *coff.MAGICS)
# Bare SPIR-V has no label. clang marks AMD's kind in the word that names the generator.
_FOR_AMD = b"\xff\xff"
_BUNDLE_SECTIONS = (".hip_fatbin", ".hip_fat", ".llvm.offloading")
_ENTRY_SECTION = bundle.PLAIN.decode()


class NotABinary(Exception):
    """The text follows the file's name."""


class Image(NamedTuple):
    file: str
    """The path, with an archive's member as in libx.a(x.o)."""
    target: str | None
    """What its container says that it is for."""
    elf: bytes | None
    """None for bitcode."""
    bitcode: Span | None = None
    """Readable until the next image is asked for."""
    bundle: int = 0


class _Place(NamedTuple):
    file: str
    folder: Path
    budget: limits.Budget
    depth: int = 0
    bundle: int = 0


def images(path: Path) -> Iterator[Image]:
    return _in_file(path, _Place(str(path), path.parent, limits.Budget()))


def _in_file(path: Path, place: _Place) -> Iterator[Image]:
    status = os.stat(path)
    # Checked first, since opening a pipe would wait for ever.
    if not stat.S_ISREG(status.st_mode):
        raise NotABinary("is a folder" if stat.S_ISDIR(status.st_mode) else "is not a regular file")
    place.budget.open(status.st_size)
    with open(path, "rb") as file:
        span = Span.of_file(file, status.st_size)
        if place.depth == 0 and not span.peek(0, 24).startswith(_KNOWN):
            raise NotABinary("is no program, library, object or offload bundle" if span.size else "is empty")
        yield from _in_span(span, place._replace(folder=path.parent))


def _in_span(span: Span, place: _Place, target: str | None = None) -> Iterator[Image]:
    place.budget.enter(place.depth)
    inner, magic = place._replace(depth=place.depth + 1), span.peek(0, 24)
    if magic.startswith(elf.MAGIC) and elf.is_device_code(span):
        yield Image(place.file, target, _whole(span, place), bundle=place.bundle)
    elif magic.startswith(bundle.MAGICS):
        yield from _in_entries(bundle.entries(span, place.budget), inner)
    elif magic.startswith(archive.MAGICS):
        yield from _in_archive(span, inner, target)
    elif target:
        if not magic.startswith((*bitcode.MAGICS, _SPIRV)):
            raise Damaged(f"its entry for {target} is neither a code object nor bitcode")
        yield Image(place.file, target, None, span, place.bundle)
    elif magic.startswith(elf.MAGIC):
        stored = (section for section in elf.sections(span) if section.kind != elf.NOBITS)
        yield from _in_sections(((s.name, s.within(span)) for s in stored if _is_offload(s.name)), inner)
    elif magic.startswith(coff.MAGICS):
        yield from _in_sections(coff.sections(span), inner)
    elif magic.startswith(bitcode.MAGICS):
        yield from _in_bitcode(_whole(span, place), inner)
    elif magic.startswith(_SPIRV) and span.peek(8, 2) == _FOR_AMD:
        yield Image(place.file, "amdgcnspirv", None, span)


def _whole(span: Span, place: _Place) -> bytes:
    limits.check_size("a code object", span.size, limits.IMAGE_BYTES)
    place.budget.expand(span.size)
    return span.read(0, span.size, "a code object")


def _is_offload(section: str) -> bool:
    return section in _BUNDLE_SECTIONS or section.startswith(_ENTRY_SECTION)


def _in_sections(sections: Iterable[tuple[str, Span]], place: _Place) -> Iterator[Image]:
    for name, content in sections:
        if name in _BUNDLE_SECTIONS:
            place.budget.expand(content.size)
            yield from _in_entries(bundle.entries(content, place.budget), place)
        elif name.startswith(_ENTRY_SECTION):
            yield from _in_entries([bundle.Entry(name, content)], place)


def _in_entries(entries: Iterable[bundle.Entry], place: _Place) -> Iterator[Image]:
    for label, content, start in entries:
        yield from _in_span(content, place._replace(bundle=start), bundle.target_of(label))


@contextlib.contextmanager
def inside(member: str) -> Iterator[None]:
    """Makes an error name the archive's member, if there is one."""
    try:
        yield
    except (Damaged, Unsupported) as error:
        raise type(error)(f"in {member}, {error}" if member else str(error)) from error
    except NotABinary as error:
        raise Damaged(f"its member {member} {error}") from error


def _in_archive(span: Span, place: _Place, target: str | None) -> Iterator[Image]:
    for name, content in archive.members(span):
        member = place._replace(file=f"{place.file}({name})")
        with inside(name):
            if content is None:
                yield from _in_file(place.folder / name, member)
            else:
                yield from _in_span(content, member, target)


def _in_bitcode(data: bytes, place: _Place) -> Iterator[Image]:
    if target := bitcode.target(data):
        yield Image(place.file, target, None, Span.of_bytes(data))
        return
    for span in bitcode.embedded_bundles(data):
        yield from _in_entries(bundle.entries(span, place.budget, fills_span=False), place)
