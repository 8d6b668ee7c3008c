"""Which kernel of the earlier code is which of today's."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from rocmenv.binaries.kernel import stem
from rocmenv.building.cell import Built, Cell


class Pair(NamedTuple):
    """One of the two is None for a kernel that was added or removed."""

    before: Built | None
    after: Built | None

    @property
    def latest(self) -> Built:
        return next(built for built in (self.after, self.before) if built)

    @property
    def is_same(self) -> bool:
        if self.before is None or self.after is None:
            return False
        return bool(self.after.kernel.fingerprint) and _print(self.before) == _print(self.after)


def differing(old: Cell | None, new: Cell | None) -> list[Pair]:
    """Files of both cells must have today's names. A kernel of a file that did not build is left out."""
    named: dict[str, tuple[list[Built], list[Built]]] = {}
    for side, cell in enumerate((old, new)):
        for built in cell.code if cell else ():
            named.setdefault(stem(built.kernel.symbol), ([], []))[side].append(built)
    was_built, is_built = _built_files(old), _built_files(new)
    found: dict[tuple[str, str | None, str | None], Pair] = {}
    for symbol, (before, after) in named.items():
        for pair in _paired(before, after):
            file = pair.latest.file
            is_known = (pair.before or was_built(file)) and (pair.after or is_built(file))
            if is_known and not pair.is_same:
                # A template's instance is in every file that uses it, and is one change.
                found.setdefault((symbol, _print(pair.before), _print(pair.after)), pair)
    return list(found.values())


def _built_files(cell: Cell | None) -> Callable[[str], bool]:
    if cell is None or (cell.is_built and cell.status != "skipped"):
        return lambda _: True
    files = {built.file for built in cell.code} if cell.status != "skipped" else set()
    return files.__contains__


def _paired(before: list[Built], after: list[Built]) -> Iterator[Pair]:
    """Static kernels of several files can have one name, so the file decides first."""
    tests: list[Callable[[Built], object]] = [lambda b: (b.file, _print(b)), lambda b: b.file, _print]
    for likeness in tests:
        waiting: dict[object, list[Built]] = {}
        for built in before:
            waiting.setdefault(likeness(built), []).append(built)
        unpaired = []
        for built in after:
            if twins := waiting.get(likeness(built)):
                yield Pair(twins.pop(0), built)
            else:
                unpaired.append(built)
        before, after = [built for twins in waiting.values() for built in twins], unpaired
    yield from (Pair(*two) for two in zip_longest(before, after))


def _print(built: Built | None) -> str | None:
    return built.kernel.fingerprint if built else None
