"""Reads a log of any size and of unknown encoding as pieces of text."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import BinaryIO

from rocmenv.base.errors import UserError
from rocmenv.causes.search import PIECE
from rocmenv.jobs.explain.decoding import decoded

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
        content = _Content(stream, name)
        yield from _with_line_feeds(decoded(content.pieces()))
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(name, getattr(error, "strerror", None) or str(error)) from error
    if content.is_cut_short:
        raise CutShortError(
            "io-error",
            f"{name} is cut short: its gzip data stops before the end of the log",
            "download or copy it again; what stopped a build is usually at the end",
        )


def _unreadable(name: str, why: str, fix: str = "name a log file, or pipe the log in") -> UserError:
    return UserError("io-error", f"cannot read {name}: {why}", fix)


class _Content:
    """The bytes of a log, unpacked if it is a gzip file."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._stream, self._name = stream, name
        self.is_cut_short = False

    def pieces(self) -> Iterator[bytes]:
        data = self._stream.read(PIECE)
        for mark, kind in _PACKED.items():
            if data.startswith(mark):
                fix = "unpack it, and name the log that is in it"
                raise _unreadable(self._name, f"it is a {kind} file", fix)
        if data.startswith(_GZIP):
            yield from self._inflated(data)
            return
        while data:
            yield data
            data = self._stream.read(PIECE)

    def _inflated(self, data: bytes) -> Iterator[bytes]:
        inflater = zlib.decompressobj(wbits=31)
        while data:
            if inflater.eof:
                inflater = zlib.decompressobj(wbits=31)
            yield inflater.decompress(data, PIECE)
            data = inflater.unused_data or inflater.unconsumed_tail or self._stream.read(PIECE)
        yield inflater.flush()
        self.is_cut_short = not inflater.eof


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
