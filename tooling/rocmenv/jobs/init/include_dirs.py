"""Works out the include folders of a project that has no build description to ask."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from rocmenv.gpu.catalogue import owner_of_header
from rocmenv.sources.libraries import is_torch

_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)[>"]')
_C_HEADER = re.compile(
    r"(assert|complex|ctype|dirent|dlfcn|elf|endian|errno|error|fcntl|features|fenv|float|getopt|inttypes|limits"
    r"|link|locale|malloc|math|memory|omp|poll|pthread|sched|semaphore|setjmp|signal|std\w+|strings?|threads"
    r"|time|unistd|wchar)\.h"
)


def find(sources: Sequence[Path], files: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The folders under which `files` has what `sources` include, followed through the headers.

    Then the sources that lead to a header of PyTorch's or Python's, which only their own build can find.
    """
    by_name: dict[str, list[Path]] = {}
    for file in sorted(files, key=lambda file: len(file.parts)):
        by_name.setdefault(file.name, []).append(file)
    folders: dict[Path, None] = {}
    includers: dict[Path, list[Path]] = {}
    bound: list[Path] = []
    pending, seen = list(sources), set(sources)
    while pending:
        file = pending.pop(0)
        for quote, raw in _INCLUDE.findall(file.read_bytes()):
            name = Path(raw.decode(errors="replace"))
            header = next(
                (h for d in [file.parent] * (quote == b'"') + [*folders] if os.path.isfile(h := d / name)),
                None,
            )
            # A project's own string.h or hip/ shim must not shadow the real one.
            if header is None and not _is_foreign(name, angled=quote == b"<"):
                header = next(
                    (h for h in by_name.get(name.name, []) if h.parts[-len(name.parts) :] == name.parts), None
                )
                if header:
                    folders[header.parents[len(name.parts) - 1]] = None
            if header:
                includers.setdefault(header.resolve(), []).append(file)
                if header.resolve() not in seen:
                    seen.add(header.resolve())
                    pending.append(header)
            elif is_torch(name.as_posix()) or name.as_posix().startswith(("pybind11/", "Python.h")):
                bound.append(file)
    reached: set[Path] = set()
    while bound:
        if (file := bound.pop().resolve()) not in reached:
            reached.add(file)
            bound += includers.get(file, [])
    return list(folders), [source for source in sources if source.resolve() in reached]


def _is_foreign(name: Path, angled: bool) -> bool:
    standard = angled and len(name.parts) == 1 and (not name.suffix or bool(_C_HEADER.fullmatch(name.name)))
    return standard or name.parts[:1] == ("hip",) or owner_of_header(name.as_posix()) is not None
