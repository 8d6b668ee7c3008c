"""Reads C, C++ and HIP source as far as its comments, strings and directives, in linear time."""

import bisect
import itertools
import os
import re
import stat
from collections.abc import Iterator
from typing import NamedTuple

MAX_BYTES = 16 << 20

# Each branch consumes whatever it starts, even unterminated, so no character is tried twice.
_NOT_CODE = re.compile(
    r"""
      /(?: /[^\n]*+(?:(?<=\\)\n[^\n]*+)*+ | \*(?:[^*]++|\*(?!/))*+(?:\*/)? )
    | "(?: (?:(?<=(?<!\w)R")|(?<=(?<!\w)[uUL]R")|(?<=(?<!\w)u8R")) ([^\s()\\"]{0,16})\( .*? (?:\)\1"|\Z)
         | (?:[^"\\\n]++|\\.)*+"? )
    | '(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'
    """,
    re.VERBOSE | re.DOTALL,
)
_DIRECTIVE = re.compile(r"\n[ \t\f\v]*+#[ \t]*+(\w*+)[ \t]*+([^\n]*+)")


_INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)[>"]')


class Directive(NamedTuple):
    name: str
    rest: str
    """What follows the name, as `blank` leaves it. It ends at `end`."""
    start: int
    end: int


class Lines:
    """Offsets as line numbers."""

    def __init__(self, text: str) -> None:
        self._starts = list(itertools.accumulate((len(line) + 1 for line in text.split("\n")), initial=0))

    def number(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset)


def read(path: str | os.PathLike[str]) -> str:
    """The text of a source file, with plain newlines. OSError says why there is none."""
    # Checked before opening, which would block on a pipe.
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "not a regular file")
    if status.st_size > MAX_BYTES:
        raise OSError(0, f"larger than the limit of {MAX_BYTES >> 20} MiB")
    with open(path, "rb") as file:
        data = file.read(MAX_BYTES)
    try:
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("latin-1")  # A baseline holds lines as they are read here.
    if "\0" in text:
        raise OSError(0, "a binary file")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _blanked(match: re.Match[str]) -> str:
    found = match[0]
    if found[0] == '"' and len(found) > 1:
        return '"' + " " * (len(found) - 2) + '"'
    if found[0] == "'":
        return "'" + " " * (len(found) - 2) + "'"
    return " " * len(found)


def blank(text: str) -> str:
    """`text` with spaces for comments, continuations and what is between quotes. Offsets are kept."""
    return _NOT_CODE.sub(_blanked, text).replace("\\\n", "  ")


def without_comments(text: str) -> str:
    return _NOT_CODE.sub(lambda match: " " if match[0][0] == "/" else match[0], text).replace("\\\n", "")


def included_names(path: str | os.PathLike[str]) -> list[str]:
    """As the #include lines of a file write them, whatever conditions they are under."""
    try:
        return _INCLUDE.findall(read(path))
    except OSError:
        return []


def directives(code: str) -> Iterator[Directive]:
    """The directives in what `blank` returned."""
    for match in _DIRECTIVE.finditer("\n" + code):
        yield Directive(match[1], match[2], match.start(), match.end() - 1)
