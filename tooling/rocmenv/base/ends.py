"""Keeps the start and the end of a stream, so that memory stays flat whatever a program prints."""

import os
from typing import IO


class Ends:
    def __init__(self, most: int) -> None:
        self._half = most // 2
        self._start, self._end = bytearray(), bytearray()
        self._dropped = 0

    def read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while piece := os.read(pipe.fileno(), 1 << 16):
                (self._start if len(self._start) < self._half else self._end).extend(piece)
                extra = len(self._end) - self._half
                if extra > 0:
                    del self._end[:extra]
                    self._dropped += extra

    def joined(self) -> bytes:
        gap = f"\n[{self._dropped:,} bytes of output are left out here]\n" if self._dropped else ""
        return bytes(self._start + gap.encode() + self._end)
