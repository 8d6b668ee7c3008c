"""What a file is, by its name."""

import os
from typing import Literal

Kind = Literal["source", "header", "template", "python", "cmake", "make"]

GPU_SUFFIXES = (".hip", ".cu")
CXX_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++")
SOURCE_SUFFIXES = (*GPU_SUFFIXES, *CXX_SUFFIXES, ".c")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh", ".hiph", ".inc", ".inl", ".ipp", ".tpp")

_SUFFIXES: dict[str, Kind] = {
    **dict.fromkeys(SOURCE_SUFFIXES, "source"),
    **dict.fromkeys(HEADER_SUFFIXES, "header"),
    **dict.fromkeys((".jinja", ".jinja2", ".j2"), "template"),
    ".py": "python",
    ".cmake": "cmake",
    ".mk": "make",
}
_NAMES: dict[str, Kind] = {
    "CMakeLists.txt": "cmake",
    "Makefile": "make",
    "makefile": "make",
    "GNUmakefile": "make",
}


def kind_of(path: str) -> Kind | None:
    name = os.path.basename(path)
    return _NAMES.get(name) or _SUFFIXES.get(os.path.splitext(name)[1].lower())
