"""A digest of the host's side of an object, which says whether a change has reached it."""

import hashlib
import re
from pathlib import Path

from rocmenv.binaries.containers import elf
from rocmenv.binaries.containers.span import Damaged, Span, Unsupported

# clang names the GPU code of each source after a hash of its path and its flags.
_OF_THE_SOURCE = re.compile(rb"(?:__hip_[a-z_]+_|[._](?:intern|static)[._]+)[0-9a-f]{8,16}\b")


def digest(path: Path) -> str:
    """Of its code, its data and what they refer to. One that cannot be read differs from every other."""
    data = path.read_bytes()
    file, whole = Span.of_bytes(data), hashlib.sha256()
    try:
        sections = elf.sections(file)
        symbols = [each for s in sections if s.kind == elf.SYMTAB for each in elf.symbols(file, sections, s)]
        for section in sections:
            if section.kind == elf.RELA and sections[section.info].flags & elf.ALLOCATED:
                for address, kind, symbol, addend in elf.relocations(file, section):
                    whole.update(
                        b"%d %d %d %s"
                        % (address, kind, addend, _OF_THE_SOURCE.sub(b"", symbols[symbol].name))
                    )
            elif section.flags & elf.ALLOCATED and section.kind != elf.NOTE and section.name != ".hip_fatbin":
                content = b"%d" % section.size if section.kind == elf.NOBITS else section.read(file)
                whole.update(_OF_THE_SOURCE.sub(b"", content) if section.flags & elf.STRINGS else content)
    except (Damaged, Unsupported, IndexError):
        sections = []
    return whole.hexdigest()[:20] if sections else hashlib.sha256(data).hexdigest()[:20]
