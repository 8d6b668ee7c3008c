"""What a file is, by its name."""

import os
import re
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
_FOR_MAKE = re.compile(r"(?i)make(file)?[._-](?!(am|in|txt|md|bat|py|sh)$).+|.+\.(make(file)?|mak)")
# Makefile.hip and make.inc.hip are no sources.
_FOR_MAKE_WITH_HIP = re.compile(r"(?i)((gnu)?makefile|make\.\w+)\.hip")


_OF_OTHER_BUILDS = re.compile(
    r"meson(\.build|\.options|_options\.txt)|Makefile\.(am|in)|configure(\.ac)?|CMake\w*Presets\.json|setup\.py"
    r"|BUILD(\.bazel)?|SCons(truct|cript)|build\.zig|xmake\.lua|.+\.(bzl|sh|ninja|in)"
)


def is_for_make(path: str) -> bool:
    """A Makefile.hip, a make.inc or a make.frontier is for make too."""
    name, kind = os.path.basename(path), kind_of(path)
    is_unclaimed = kind is None or name.lower().startswith("makefile.") or name.endswith(".inc")
    return kind == "make" or (is_unclaimed and bool(_FOR_MAKE.fullmatch(name)))


def is_a_build_file(path: str) -> bool:
    name = os.path.basename(path)
    return is_for_make(path) or kind_of(path) == "cmake" or bool(_OF_OTHER_BUILDS.fullmatch(name))


def kind_of(path: str) -> Kind | None:
    name = os.path.basename(path)
    if _FOR_MAKE_WITH_HIP.fullmatch(name):
        return None
    return _NAMES.get(name) or _SUFFIXES.get(os.path.splitext(name)[1].lower())
