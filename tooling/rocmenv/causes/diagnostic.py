"""Reads the lines around a compiler's or CMake's message: where it points, and how the code got there."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

_KIND = re.compile(r"(?::(\d{1,9})(?::\d{1,9})?|\((\d{1,9})(?:,\d{1,9})?\) ?): +(?=\S)")
_SEVERITY = re.compile(r"(?:fatal )?(error|warning|note|remark)(?: C\d+)?: ?|(?=(?:recursively )?required )")
_INCLUDED = re.compile(r" *(In file included)? from (.{1,1000}?):(\d{1,9})(?::\d{1,9})?[:,]$")
_SOURCE = re.compile(r" *(\d{1,9}) ?\|(?: (.*))?$")
_CARET = re.compile(r"[ ~]*\^[ ~]*$")
_END = re.compile(r"\d+ (?:warning|error)s? .{0,30}generated|FAILED: |compilation terminated")
_TRAIL = re.compile(r"requested here|required (?:from|here)|in instantiation of|called by|while substituting")
_CMAKE = re.compile(r" *CMake (Error|Warning)(?: \(\w+\))?(?: at (.{1,1000}?):(\d{1,9}) \(\w+\))?[: ]")
_CALLER = re.compile(r" +(\S.{0,1000}?):(\d{1,9}) \(\w+\)$")
_MOST_NOTES = 30


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    source: str | None = None
    """The text there, where the log shows it."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Message:
    place: Place
    severity: str
    text: str


@dataclass(frozen=True)
class Diagnostic:
    severity: str | None = None
    place: Place | None = None
    notes: list[Message] = field(default_factory=list)
    trail: list[Place] = field(default_factory=list)
    """The instantiations, includes or CMake calls that led to `place`, innermost first."""


def is_quoted_source(line: str) -> bool:
    return bool(_SOURCE.match(line))


def parse_message(line: str) -> Message | None:
    """A line of the form file:line:column: severity: text."""
    for found in islice(_KIND.finditer(line), 3):
        if found.start() and (severity := _SEVERITY.match(line, found.end())):
            # lld and Triton put a severity of their own first.
            file = line[: found.start()].rpartition(": ")[2].strip()
            place = Place(file, int(found[1] or found[2]))
            return Message(place, severity[1] or "note", line[severity.end() :])
    return None


def read(line: str, before: Iterator[str], after: Iterator[str]) -> Diagnostic:
    """The diagnostic that `line` is part of. `before` runs backwards from it."""
    message = parse_message(line)
    if message is None:
        return _cmake(line, before, after)
    first, *notes = _with_sources(message, after)
    requests = [note.place for note in notes if _TRAIL.search(note.text)]
    return Diagnostic(message.severity, first.place, notes, requests + _lead_up(message, before))


def _with_sources(message: Message, after: Iterator[str]) -> list[Message]:
    """`message` and its notes, each with the source line that is quoted under it."""
    found, previous, strangers = [message], "", 0
    for line in after:
        last = found[-1]
        if quoted := _SOURCE.match(line):
            # Parallel jobs may cut in, so a quoted line is taken by its number and not by its position.
            if int(quoted[1]) == last.place.line and last.place.source is None:
                found[-1] = _quoting(last, quoted[2] or "")
        elif _CARET.match(line):
            if last.place.source is None and not strangers:
                found[-1] = _quoting(last, previous)
        elif other := parse_message(line):
            if other.severity == "note" and not strangers:
                found.append(other)
            elif last.place.source is not None or strangers > 1:
                break
            else:
                strangers += 1
        elif _END.match(line.lstrip()) and (len(found) > 1 or last.place.source is not None):
            break
        if len(found) > _MOST_NOTES:
            break
        previous = line
    return found


def _quoting(message: Message, source: str) -> Message:
    return replace(message, place=replace(message.place, source=source.strip()))


def _lead_up(message: Message, before: Iterator[str]) -> list[Place]:
    """GCC's instantiations, then the includes. Compilers do not repeat these for a file's next message."""
    requests: list[Place] = []
    includes: list[Place] = []
    from_gcc = False
    below = ""
    for line in before:
        if included := _INCLUDED.match(line):
            includes.append(Place(included[2], int(included[3])))
            from_gcc = from_gcc or not included[1]
            if from_gcc and included[1]:
                break
        elif other := parse_message(line):
            if other.text.startswith(("required ", "recursively ")) and not includes:
                quoted = _SOURCE.match(below)
                requests.insert(0, _quoting(other, quoted[2] or "").place if quoted else other.place)
            elif includes or (other.severity != "note" and other.place.file != message.place.file):
                break
        elif _END.match(line.lstrip()):
            break
        below = line
    return requests + (includes[::-1] if from_gcc else includes)


def _cmake(line: str, before: Iterable[str], after: Iterator[str]) -> Diagnostic:
    """CMake indents a message under its heading, and puts the call stack last."""
    for earlier in (line, *islice(before, 20)):
        if heading := _CMAKE.match(earlier):
            break
        if earlier[:1] not in ("", " "):
            return Diagnostic()
    else:
        return Diagnostic()
    callers: list[Place] = []
    for later in after:
        if caller := _CALLER.match(later):
            callers.append(Place(caller[1], int(caller[2])))
        elif callers or _CMAKE.match(later) or later.lstrip().startswith("-- "):
            break
    place = Place(heading[2], int(heading[3])) if heading[2] else None
    return Diagnostic(heading[1].lower(), place, trail=callers)
