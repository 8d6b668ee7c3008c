"""Reads the file in which the libraries of data/preload note what a run does. notes.c has its layout."""

import mmap
import os
import struct
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.toolchain.symbolizer import Address

SLOTS, TEXT_BYTES = 1 << 19, 64 << 20
_HEAD, _SLOT = struct.Struct("=QQQQ"), struct.Struct("=QQ")
_TEXT_START = _HEAD.size + SLOTS * _SLOT.size


class Note(NamedTuple):
    times: int
    fields: list[str]


class Notes(NamedTuple):
    of: dict[str, list[Note]]
    """By kind, which is their first field."""
    is_whole: bool
    """False if there was no room for some."""

    def crashed(self) -> list[str]:
        """The programs that used the GPU, and did not exit."""
        ended = {note.fields[0] for note in self.of["end"]}
        return [note.fields[1] for note in self.of["start"] if note.fields[0] not in ended]


def create(folder: Path) -> dict[str, str]:
    """Returns the variables that lead a run to it. What is not written takes no room."""
    with (folder / "notes").open("wb") as file:
        file.truncate(_TEXT_START + TEXT_BYTES)
    return {"ROCMENV_NOTES": str(folder)}


def read(folder: Path) -> Notes:
    found: dict[str, list[Note]] = defaultdict(list)
    with (folder / "notes").open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        used, _, lost, _ = _HEAD.unpack_from(data)
        for text in filter(None, data[_TEXT_START : _TEXT_START + used].split(b"\0")):
            slot, *fields = os.fsdecode(text).split("\x1f")
            if fields and fields[0]:  # Else its writer was killed.
                _, times = _SLOT.unpack_from(data, _HEAD.size + int(slot) * _SLOT.size)
                found[fields[0]].append(Note(times, fields[1:]))
    return Notes(found, not lost)


def addresses(fields: Sequence[str]) -> tuple[Address, ...]:
    """From pairs of a file and an offset, in which no file stands for the one before."""
    found: list[Address] = []
    for file, offset in zip(fields[::2], fields[1::2], strict=False):
        found.append(Address(file or found[-1].file, int(offset)))
    return tuple(found)
