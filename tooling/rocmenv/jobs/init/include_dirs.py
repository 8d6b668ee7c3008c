"""Works out the include folders of a project that has no build description to ask."""

import os
import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from rocmenv.gpu.catalogue import owner_of_header
from rocmenv.sources.files.index import Index
from rocmenv.sources.libraries import is_torch

_C_HEADER = re.compile(
    r"(assert|complex|ctype|dirent|dlfcn|elf|endian|errno|error|fcntl|features|fenv|float|getopt|inttypes|limits"
    r"|link|locale|malloc|math|memory|omp|poll|pthread|sched|semaphore|setjmp|signal|std\w+|strings?|threads"
    r"|time|unistd|wchar)\.h"
)


def find(sources: Sequence[Path], files: Sequence[Path], index: Index) -> tuple[list[Path], list[Path]]:
    """The folders under which `files` has what `sources` include, followed through the headers.

    Then the sources that lead to a header of PyTorch's or Python's, which only their own build can find.
    """
    by_name: dict[str, list[Path]] = {}
    for file in sorted(files, key=lambda file: len(file.parts)):
        by_name.setdefault(file.name, []).append(file)
    folders: dict[Path, None] = {}
    includers: dict[Path, list[Path]] = {}
    bound: list[Path] = []
    pending, seen = deque(sources), set(sources)
    while pending:
        file = pending.popleft()
        parsed = index.source(str(file))
        for include in parsed.includes if parsed else ():
            name = Path(include.header)
            header = _first_in([file.parent, *folders] if include.quoted else list(folders), name)
            # A project's own string.h or hip/ shim must not shadow the real one.
            if header is None and not _is_foreign(name, angled=not include.quoted):
                header = _first_ending_in(by_name.get(name.name, []), name)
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
        file = bound.pop().resolve()
        if file not in reached:
            reached.add(file)
            bound += includers.get(file, [])
    return list(folders), [source for source in sources if source.resolve() in reached]


def _first_in(folders: list[Path], name: Path) -> Path | None:
    for folder in folders:
        if os.path.isfile(folder / name):
            return folder / name
    return None


def _first_ending_in(files: list[Path], name: Path) -> Path | None:
    for file in files:
        if file.parts[-len(name.parts) :] == name.parts:
            return file
    return None


def _is_foreign(name: Path, angled: bool) -> bool:
    standard = angled and len(name.parts) == 1 and (not name.suffix or bool(_C_HEADER.fullmatch(name.name)))
    return standard or name.parts[:1] == ("hip",) or owner_of_header(name.as_posix()) is not None
