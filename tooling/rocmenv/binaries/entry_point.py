"""Whether an object file has a program's `main`."""

import re
from pathlib import Path

from rocmenv.binaries.containers import elf
from rocmenv.binaries.containers.span import Span


def is_in(path: Path) -> bool:
    """False for a file that is not ELF, such as bitcode or a Windows object."""
    with path.open("rb") as opened:
        file = Span.of_file(opened, path.stat().st_size)
        sections = elf.sections(file)
        tables = [section for section in sections if section.kind == elf.SYMTAB]
        symbols = [symbol for table in tables for symbol in elf.symbols(file, sections, table)]
    return any(symbol.name == b"main" and symbol.section for symbol in symbols)


def is_missed_in(linker_log: str) -> bool:
    return bool(re.search(r"undefined (symbol: main\b|reference to .main')", linker_log))
