"""Libraries whose GPU code was moved out into a kpack file for each arch, as since ROCm 7.13."""

import glob
import os
import re
from pathlib import Path
from typing import NamedTuple

import msgpack

from rocmenv.binaries import code_objects
from rocmenv.binaries.containers import coff, elf
from rocmenv.binaries.containers.span import Damaged, Span
from rocmenv.gpu import archs

_SECTIONS = (".rocm_kpack_ref", ".kpackrf")
_ANY_ARCH = "@GFXARCH@"
_LONGEST_REFERENCE = 1 << 16


class Packs(NamedTuple):
    places: list[str]
    """Where the runtime looks, with * for the arch."""
    archs: list[str]
    """Those that have a file there. Only the names are read."""


def of(path: Path) -> Packs | None:
    """None for a file that refers to no kpack. Raises UserError if it cannot be read."""
    with code_objects.explained(path), open(path, "rb") as file:
        reference = _reference(Span.of_file(file, os.fstat(file.fileno()).st_size))
        if reference is None:
            return None
        patterns = _search_paths(reference)
    # The runtime starts from the file that it mapped, not from a link to it.
    folder = os.path.dirname(os.path.realpath(path))
    places = [os.path.normpath(os.path.join(folder, pattern)) for pattern in patterns]
    found: set[str] = set()
    for place in places:
        for name in filter(os.path.isfile, glob.glob(glob.escape(place).replace(_ANY_ARCH, "*"))):
            found.update(re.findall(archs.PROCESSOR, os.path.basename(name)))
    return Packs([place.replace(_ANY_ARCH, "*") for place in places], sorted(found, key=archs.sort_key))


def _reference(file: Span) -> Span | None:
    magic = file.peek(0, 6)
    if magic.startswith(elf.MAGIC):
        return next((s.within(file) for s in elf.sections(file) if s.name in _SECTIONS), None)
    if magic.startswith(coff.MAGICS):
        return next((content for name, content in coff.sections(file) if name in _SECTIONS), None)
    return None


def _search_paths(reference: Span) -> list[str]:
    # Padding follows the map.
    reader = msgpack.Unpacker(max_buffer_size=_LONGEST_REFERENCE)
    reader.feed(reference.peek(0, _LONGEST_REFERENCE))
    try:
        paths = reader.unpack()["kpack_search_paths"]
    except (msgpack.UnpackException, ValueError, TypeError, KeyError) as error:
        raise Damaged("its reference to kpack files is malformed") from error
    if not isinstance(paths, list) or not all(isinstance(path, str) and "\0" not in path for path in paths):
        raise Damaged("its reference to kpack files is malformed")
    return paths
