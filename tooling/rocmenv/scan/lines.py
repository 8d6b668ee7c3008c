"""Offsets as line numbers."""

import bisect
import itertools


class Lines:
    def __init__(self, text: str) -> None:
        self._starts = list(itertools.accumulate((len(line) + 1 for line in text.split("\n")), initial=0))

    def number(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset)
