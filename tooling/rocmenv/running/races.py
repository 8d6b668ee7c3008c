"""Reads the logs of the emulator's race detector, and finds the source lines of what they report."""

import re
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.running.notes import Notes
from rocmenv.toolchain.symbolizer import Address

_MARKED = re.compile(r"\s*==>\s+0x([0-9a-f]+)")
_WAVE = re.compile(r"<-- wave (\d+)")
_IN_A_FILE = re.compile(r"file://(.*)#offset=(\w+)&size=(\w+)")
_MOST = 100


class Race(NamedTuple):
    places: tuple[int, ...]
    """The load addresses of the two accesses. They may be one instruction."""
    text: str


def in_log(path: Path) -> list[Race]:
    """Those in LDS, between different waves. The detector reports its other kinds in sound code too."""
    found: dict[frozenset[int], Race] = {}
    report: list[str] = []
    with path.open(errors="replace") as lines:
        for line in lines:
            if report or line.startswith("RACE type=LDS "):
                report.append(line)
            if report and line.startswith("END"):
                places = tuple(int(mark[1], 16) for each in report if (mark := _MARKED.match(each)))
                if len(set(_WAVE.findall(text := "".join(report)))) > 1 and len(found) < _MOST:
                    found.setdefault(frozenset(places), Race(places, text))
                report = []
    return list(found.values())


def of_run(folder: Path, noted: Notes) -> Iterator[tuple[Race, list[Address]]]:
    """Each with its places in code objects, which are put in `folder`."""
    for log in sorted(folder.glob("*.races/race.log")):
        loaded = {
            int(base): (copy, uri) for _, (pid, base, copy, uri) in noted.of["code"] if pid == log.parent.stem
        }
        for race in in_log(log):
            base = max((base for base in loaded if base <= race.places[0]), default=None)
            file = None if base is None else _code_object(folder, *loaded[base])
            yield race, [Address(str(file), place - (base or 0)) for place in race.places if file]


def _code_object(folder: Path, copy: str, uri: str) -> Path | None:
    if copy != "0":
        return folder / f"{copy}.code"
    part = _IN_A_FILE.fullmatch(uri)
    whole = Path(urllib.parse.unquote(part[1] if part else uri.removeprefix("file://")))
    if not (part and whole.is_file()):
        return whole if whole.is_file() else None
    path = folder / f"{whole.name}.{whole.stat().st_ino}.{part[2]}"
    with whole.open("rb") as file:
        file.seek(int(part[2], 0))
        path.write_bytes(file.read(int(part[3], 0)))
    return path
