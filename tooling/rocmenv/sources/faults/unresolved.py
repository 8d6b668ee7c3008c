"""Includes in templates and Python strings that name a header which is gone: no build sees them."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from rocmenv.findings.model import Finding
from rocmenv.project.file_types import kind_of
from rocmenv.sources import libraries
from rocmenv.sources.files.index import Index
from rocmenv.sources.preprocessor.source import Source

_PLAIN_HEADER = re.compile(r"[\w./+-]+")
_NAME = re.compile(r"(?<![\w.+-])[\w.+-]++")
_INCLUDE_LINE = re.compile(r"#\s*+include[^\n]*+")
# Without one of these, C++ in a Python string is only text, as in the tests of a lint script.
_COMPILES = re.compile(r"(?i)rtc|jit|hipcc|nvcc|load_inline|__global__|__device__|Raw(Kernel|Module)")
_C_LIBRARY = re.compile(
    r"(assert|ctype|errno|float|inttypes|limits|math|omp|Python|std\w+|string|time|unistd)\.h"
)
# Libraries that projects often keep a folder of their own additions for.
_FOREIGN = {"cutlass", "cute", "cuda", "hip", "sys", "linux", "pybind11", "numpy", "tvm", "thrust", "triton"}


class Finder:
    def __init__(self, index: Index, top: str) -> None:
        self.index, self.top = index, top

    def findings(self, source: Source) -> Iterator[Finding]:
        if kind_of(source.path) == "python" and not _COMPILES.search(self.index.text(source.path) or ""):
            return
        for include in source.includes:
            header = include.header
            if not _PLAIN_HEADER.fullmatch(header) or kind_of(header) != "header" or os.path.isabs(header):
                continue
            if (
                libraries.is_known(header)
                or self.index.resolve(source, include)
                or self.index.ending_in(header)
            ):
                continue
            first = header.partition("/")[0]
            bases = self._folders.get(first, set()) if "/" in header and first not in _FOREIGN else set()
            bases = {base for base in bases if self._is_searched(base, header)}
            ours = bool(bases) or (include.quoted and first not in _FOREIGN and self._may_be_ours(header))
            # An ignored file is not in the index, but it is there.
            if not ours or any(os.path.exists(os.path.join(base, header)) for base in bases):
                continue
            name = os.path.basename(header)
            if name in self._generated:
                continue
            moved = self.index.by_name.get(name, [])
            hint = f"; there is {os.path.relpath(moved[0], self.top)}" if moved else ""
            yield Finding(
                code="include-unresolved",
                severity="error" if (bases or "/" not in header) and not include.conditional else "warning",
                message=f"{header} is not in the project, so this fails when it is compiled at run time",
                fix=f"correct the path, or remove the include{hint}",
                file=source.path,
                line=source.line(include.start),
            )

    def _is_searched(self, base: str, header: str) -> bool:
        """Whether `base` is where the header would be, and does not just hold a folder of the same name."""
        on_path = os.path.basename(base).startswith("inc") or base in self.index.include_dirs
        return on_path or os.path.isdir(os.path.join(base, os.path.dirname(header)))

    def _may_be_ours(self, header: str) -> bool:
        return not _C_LIBRARY.fullmatch(header) and not self._lacks_submodule

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        """The name of each folder with headers below it, and the folders that hold one of that name."""
        found: dict[str, set[str]] = {}
        for folder in {os.path.dirname(path) for path in self.index.files if kind_of(path) == "header"}:
            while len(folder) > len(self.top):
                folder, name = os.path.split(folder)
                found.setdefault(name, set()).add(folder)
        return found

    @cached_property
    def _lacks_submodule(self) -> bool:
        for listing in self.index.by_name.get(".gitmodules", ()):
            for name in re.findall(r"(?m)^[ \t]*+path[ \t]*+=(.*)", self.index.text(listing) or ""):
                if not self.index.glob(os.path.join(os.path.dirname(listing), name.strip(), "*")):
                    return True
        return False

    @cached_property
    def _generated(self) -> set[str]:
        """The names of headers that a template stands for, or that a script or build file may write."""
        names: set[str] = set()
        for path in self.index.files:
            if path.endswith(".in") or kind_of(path) == "template":
                names.add(os.path.splitext(os.path.basename(path))[0])
            elif kind_of(path) in ("python", "cmake", "make"):
                lines = _INCLUDE_LINE.sub("", self.index.text(path) or "").split("\n")
                telling = (line for line in lines if ".h" in line or ".cuh" in line or ".in" in line)
                names.update(name for line in telling for name in _NAME.findall(line))
        return names
