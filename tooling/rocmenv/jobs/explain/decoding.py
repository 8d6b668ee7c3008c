"""Turns a log's bytes into text. Programs that append to one file may each use another encoding."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

_UTF8, _LITTLE, _BIG = "utf-8", "utf-16-le", "utf-16-be"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, _LITTLE),
    (codecs.BOM_UTF16_BE, _BIG),
)
# In UTF-16, every second byte of ASCII text is zero.
_WIDE_ASCII = re.compile(rb"\0(?:[\t\n\r\x1b -~]\0){7}")
# "0" is left out, as it is every second byte of Japanese kana in UTF-16.
_ASCII = bytes(range(ord(" "), ord("~") + 1)).replace(b"0", b"") + b"\t\n\r"
_ASCII_AS_A = bytes.maketrans(_ASCII, b"a" * len(_ASCII))
_NARROW_ASCII = b"a" * 16
# The sign of a change may be cut in two, so the end of a piece waits for the next.
_HELD = 256


def decoded(pieces: Iterator[bytes]) -> Iterator[str]:
    first = next(pieces, b"")
    decoder = _Decoder(_marked_encoding(first))
    held = b""
    for piece in chain([first], pieces):
        text, held = decoder.decode(held + piece, hold=_HELD)
        yield text
    text, _ = decoder.decode(held, hold=0)
    yield text + decoder.finish()


def _marked_encoding(start: bytes) -> str:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    return _UTF8


class _Decoder:
    def __init__(self, encoding: str) -> None:
        self._use(encoding)

    def _use(self, encoding: str) -> None:
        self._encoding = encoding
        self._codec = codecs.getincrementaldecoder(encoding)(errors="replace")

    def finish(self) -> str:
        return self._codec.decode(b"", final=True)

    def decode(self, data: bytes, hold: int) -> tuple[str, bytes]:
        """The text of `data`, and up to `hold` bytes at its end that were not decoded."""
        parts, done = [], 0
        if self._encoding != _UTF8 or b"\0" in data:
            shape = data.translate(_ASCII_AS_A)
            while change := self._next_change(data, shape, done):
                at, encoding = change
                parts.append(self._codec.decode(data[done:at], final=True))
                self._use(encoding)
                done = at
        end = max(done, len(data) - hold)
        parts.append(self._codec.decode(data[done:end]))
        return "".join(parts), data[end:]

    def _next_change(self, data: bytes, shape: bytes, start: int) -> tuple[int, str] | None:
        """Where another encoding begins, and which."""
        if self._encoding == _UTF8:
            return _start_of_utf16(data, start)
        if self._encoding not in (_LITTLE, _BIG):
            return None
        narrow = shape.find(_NARROW_ASCII, start)
        if narrow < 0:
            return None
        last_zero = data.rfind(b"\0", start, narrow)
        if last_zero < 0:
            return start, _UTF8
        if self._encoding == _BIG:
            return last_zero + 2, _UTF8
        return last_zero + 1, _UTF8


def _start_of_utf16(data: bytes, start: int) -> tuple[int, str] | None:
    wide = _WIDE_ASCII.search(data, start)
    if wide is None:
        return None
    zero = wide.start()
    if zero == start:
        return zero, _BIG
    if data.endswith(codecs.BOM_UTF16_BE, start, zero):
        return zero - 2, _BIG
    if data.endswith(codecs.BOM_UTF16_LE, start, zero - 1):
        return zero - 3, _LITTLE
    return zero - 1, _LITTLE
