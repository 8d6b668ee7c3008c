"""The names in a shared library's table of dynamic symbols."""

from pathlib import Path
from typing import NamedTuple

from rocmenv.binaries.code_objects import explained
from rocmenv.binaries.containers import elf
from rocmenv.binaries.containers.span import Span


class Library(NamedTuple):
    functions: list[str]
    """Those that it defines."""
    needed: list[str]
    """The symbols that it takes from others."""
    strings: str
    """The whole table of names, which has those of its versions and its own too."""


def read(path: Path) -> Library:
    with explained(path), path.open("rb") as opened:
        file = Span.of_file(opened, path.stat().st_size)
        sections = elf.sections(file)
        tables = [section for section in sections if section.kind == elf.DYNSYM]
        symbols = [symbol for table in tables for symbol in elf.symbols(file, sections, table)]
        strings = b"".join(sections[table.link].read(file) for table in tables)
    return Library(
        [each.name.decode("latin-1") for each in symbols if each.section and each.kind == elf.FUNCTION],
        [each.name.decode("latin-1") for each in symbols if not each.section],
        strings.decode("latin-1"),
    )
