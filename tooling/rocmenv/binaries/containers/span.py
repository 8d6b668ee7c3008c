"""A range of bytes that is read on demand, so that a large library is never in memory whole."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, BinaryIO


class Damaged(Exception):
    """The bytes are not what their format says. The text follows "is damaged: "."""


class Unsupported(Exception):
    """The file may be sound, but it is past a limit or of a version that we cannot read."""


@dataclass(frozen=True)
class Span:
    fetch: Callable[[int, int], bytes]
    start: int
    size: int

    @classmethod
    def of_bytes(cls, data: bytes) -> "Span":
        return cls(lambda offset, count: data[offset : offset + count], 0, len(data))

    @classmethod
    def of_file(cls, file: BinaryIO, size: int) -> "Span":
        def fetch(offset: int, count: int) -> bytes:
            file.seek(offset)
            return file.read(count)

        return cls(fetch, 0, size)

    def part(self, offset: int, size: int, what: str) -> "Span":
        if offset < 0 or size < 0 or offset + size > self.size:
            raise Damaged(f"{what} is cut short")
        return Span(self.fetch, self.start + offset, size)

    def read(self, offset: int, size: int, what: str) -> bytes:
        data = self.fetch(self.part(offset, size, what).start, size)
        if len(data) != size:
            raise Damaged(f"{what} is cut short")
        return data

    def peek(self, offset: int, most: int) -> bytes:
        return self.fetch(self.start + offset, max(0, min(most, self.size - offset)))

    def unpack(self, layout: str, offset: int, what: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout), what))


def string_at(table: bytes, offset: int, longest: int = 4096) -> str:
    """The NUL-terminated string at `offset`."""
    end = table.find(b"\0", offset, offset + longest)
    return table[offset : end if end >= 0 else offset + longest].decode("utf-8", "replace")
