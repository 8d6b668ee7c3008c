"""Works out the include folders of a project that has no build description to ask."""

import re
from collections.abc import Sequence
from pathlib import Path

from rocmenv.catalogue import owner_of_header

_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)[>"]')


def find(sources: Sequence[Path], files: Sequence[Path]) -> list[Path]:
    """The folders under which `files` has what `sources` include, followed through the headers."""
    by_name: dict[str, list[Path]] = {}
    for file in sorted(files, key=lambda file: len(file.parts)):
        by_name.setdefault(file.name, []).append(file)
    folders: dict[Path, None] = {}
    pending, seen = list(sources), set(sources)
    while pending:
        file = pending.pop(0)
        for quote, raw in _INCLUDE.findall(file.read_bytes()):
            name = Path(raw.decode(errors="replace"))
            header = next(
                (h for d in [file.parent] * (quote == b'"') + [*folders] if (h := d / name).is_file()), None
            )
            # A project's own string.h or hip/ shim must not shadow the real one.
            if header is None and not _is_foreign(name, angled=quote == b"<"):
                header = next(
                    (h for h in by_name.get(name.name, []) if h.parts[-len(name.parts) :] == name.parts), None
                )
                if header:
                    folders[header.parents[len(name.parts) - 1]] = None
            if header and header.resolve() not in seen:
                seen.add(header.resolve())
                pending.append(header)
    return list(folders)


def _is_foreign(name: Path, angled: bool) -> bool:
    standard = angled and len(name.parts) == 1 and (not name.suffix or Path("/usr/include", name).exists())
    return standard or name.parts[:1] == ("hip",) or owner_of_header(name.as_posix()) is not None
