"""What a file is, by its name."""

import os
from typing import Literal

Kind = Literal["source", "header", "template", "python", "cmake", "make"]

_SUFFIXES: dict[str, Kind] = {
    **dict.fromkeys((".hip", ".cu", ".cpp", ".cc", ".cxx", ".c++", ".c"), "source"),
    **dict.fromkeys(
        (".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh", ".hiph", ".inc", ".inl", ".ipp", ".tpp"), "header"
    ),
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
