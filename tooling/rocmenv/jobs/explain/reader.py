"""Reads a log of any size and of unknown encoding as pieces of text."""

import codecs
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO

from rocmenv.base.errors import UserError
from rocmenv.causes.search import PIECE

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# Searching these would give "no known cause", which would not be true.
_PACKED = {b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ\0": "xz", b"BZh91AY": "bzip2"}
_GZIP = b"\x1f\x8b\x08"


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
    try:
        yield from _decoded(_unpacked(stream, name))
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(name, getattr(error, "strerror", None) or str(error)) from error


def _unreadable(name: str, why: str, fix: str = "name a log file, or pipe the log in") -> UserError:
    return UserError("io-error", f"cannot read {name}: {why}", fix)


def _unpacked(stream: BinaryIO, name: str) -> Iterator[bytes]:
    data = stream.read(PIECE)
    for mark, kind in _PACKED.items():
        if data.startswith(mark):
            raise _unreadable(name, f"it is a {kind} file", "unpack it, and name the log that is in it")
    if not data.startswith(_GZIP):
        while data:
            yield data
            data = stream.read(PIECE)
        return
    inflater = zlib.decompressobj(wbits=31)
    while data:
        if inflater.eof:
            inflater = zlib.decompressobj(wbits=31)
        yield inflater.decompress(data, PIECE)
        data = inflater.unused_data or inflater.unconsumed_tail or stream.read(PIECE)
    yield inflater.flush()


def _encoding(start: bytes) -> str:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    sample = start[:4096]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if abs(even - odd) > len(sample) // 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def _decoded(pieces: Iterator[bytes]) -> Iterator[str]:
    first = next(pieces, b"")
    decoder = codecs.getincrementaldecoder(_encoding(first))(errors="replace")
    yield decoder.decode(first)
    yield from map(decoder.decode, pieces)
    yield decoder.decode(b"", final=True)
