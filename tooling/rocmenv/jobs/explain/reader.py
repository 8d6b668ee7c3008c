"""Reads a log of any size as pieces of text."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import BinaryIO, cast

from rocmenv.base.errors import UserError
from rocmenv.causes.search import PIECE

# Searching these would give "no known cause", which would not be true.
_PACKED = {b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ\0": "xz", b"BZh91AY": "bzip2"}
_GZIP = b"\x1f\x8b\x08"


class CutShortError(UserError):
    """The end of the log is missing."""


def opened(log: str) -> AbstractContextManager[BinaryIO]:
    """The file `log`, or standard input for "-"."""
    if log == "-":
        if sys.stdin is None:
            raise _unreadable("standard input", "it is closed")
        return nullcontext(sys.stdin.buffer)
    try:
        return open(log, "rb")
    except OSError as error:
        raise _unreadable(log, error.strerror or str(error)) from error


def chunks(stream: BinaryIO, name: str) -> Iterator[str]:
    """The log's text. Of a file that is cut short, all that can be read, and then CutShortError."""
    try:
        yield from _with_line_feeds(codecs.iterdecode(_pieces(stream, name), "utf-8", "replace"))
    except EOFError as error:
        raise CutShortError(
            "io-error",
            f"{name} is cut short: its gzip data stops before the end of the log",
            "download or copy it again; what stopped a build is usually at the end",
        ) from error
    except (OSError, zlib.error) as error:
        raise _unreadable(name, getattr(error, "strerror", None) or str(error)) from error


def _unreadable(name: str, why: str, fix: str = "name a log file, or pipe the log in") -> UserError:
    return UserError("io-error", f"cannot read {name}: {why}", fix)


def _pieces(stream: BinaryIO, name: str) -> Iterator[bytes]:
    buffered = io.BufferedReader(cast(io.RawIOBase, stream), PIECE)
    start = buffered.peek()
    for mark, kind in _PACKED.items():
        if start.startswith(mark):
            raise _unreadable(name, f"it is a {kind} file", "unpack it, and name the log that is in it")
    content = gzip.GzipFile(fileobj=buffered) if start.startswith(_GZIP) else buffered
    return iter(lambda: content.read1(PIECE), b"")


def _with_line_feeds(pieces: Iterator[str]) -> Iterator[str]:
    """A CR ends a line only in a log that has no LF. In any other it redraws one, as a progress bar does."""
    first = ""
    for piece in pieces:
        first += piece
        if "\n" in piece or len(first) >= PIECE:
            break
    if "\n" in first:
        yield first
        yield from pieces
        return
    for piece in chain([first], pieces):
        yield piece.replace("\r\n", "\n").replace("\r", "\n")
