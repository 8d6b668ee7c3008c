"""Which kernel of the earlier code is which of today's."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from rocmenv.binaries.demangle import without_parameters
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
    return _across_parameters(list(found.values()))


def _across_parameters(pairs: list[Pair]) -> list[Pair]:
    """A kernel that has gone and one that has come are one, if only their parameters tell them apart."""
    tests: list[Callable[[Built], object]] = [
        lambda built: (built.file, without_parameters(built.kernel.name)),
        lambda built: (built.file, built.kernel.template_name),
        lambda built: built.kernel.template_name,
    ]
    for likeness in tests:
        groups: dict[object, list[Pair]] = {}
        for pair in pairs:
            groups.setdefault(id(pair) if pair.before and pair.after else likeness(pair.latest), []).append(
                pair
            )
        pairs = []
        for group in groups.values():
            gone = [pair.before for pair in group if pair.before]
            come = [pair.after for pair in group if pair.after]
            pairs += [Pair(*two) for two in zip(gone, come, strict=True)] if len(gone) == len(come) else group
    return pairs


def other_files(old: Cell | None, new: Cell | None) -> list[str]:
    """Those in which something differs that no kernel leads to."""
    was, now = (set(cell.rest) if cell else set() for cell in (old, new))
    if any(cell and (not cell.is_built or cell.status == "skipped") for cell in (old, new)):
        return []
    is_only_moved = sorted(digest for _, digest in was) == sorted(digest for _, digest in now)
    return [] if is_only_moved else sorted({file for file, _ in was ^ now})


def _built_files(cell: Cell | None) -> Callable[[str], bool]:
    if cell is None or (cell.is_built and cell.status != "skipped"):
        return lambda _: True
    files = {built.file for built in cell.code} if cell.status != "skipped" else set()
    return files.__contains__


def _paired(before: list[Built], after: list[Built]) -> Iterator[Pair]:
    """Static kernels of several files can have one name, so the file decides first."""
    tests: list[Callable[[Built], object]] = [
        lambda b: (b.file, _print(b)),
        lambda b: (b.file, b.kernel.variant),
        lambda b: b.file,
        _print,
    ]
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
