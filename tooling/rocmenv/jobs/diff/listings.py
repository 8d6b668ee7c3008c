"""The instructions of a kernel before and after, side by side, each with its source line."""

import functools
import itertools
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from rocmenv.base import process
from rocmenv.base.errors import UserError
from rocmenv.building import schedule
from rocmenv.building.cell import Built
from rocmenv.building.origin import Origin
from rocmenv.project.root import shown
from rocmenv.project.sandbox.view import original
from rocmenv.sources import c_text

_NUMBERED = re.compile(r"\b([vsa]|ttmp|L)(?:\d+\b|\[\d+:\d+\])")
_HUNK = re.compile(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_SCRATCH = re.compile(r"  scratch_")
# For an arch with no such instructions: see binaries/mix.py.
_PRIVATE_BUFFER = re.compile(r"  buffer_(load|store)\w* \S+ (off,|\S+ s\[0:3\])")
_INSTALLED = re.compile(r"/usr/(include|lib)|/nix/store/|/opt/rocm|.*/(site-packages|rocmenv/overlays)/")
_CONTEXT, _FEW, _LONGEST_SOURCE = 3, 10, 160


class Source(NamedTuple):
    place: str
    text: str


class Line(NamedTuple):
    text: str
    source: Source | None


class Row(NamedTuple):
    kind: Literal["same", "registers", "differs"]
    before: Line | None
    after: Line | None


def read(wanted: Iterable[Built], jobs: int) -> dict[int, list[Line]]:
    """By the id of each. One whose build cannot be asked again has the listing that it came with, if any."""
    groups: dict[Origin | None, list[Built]] = {}
    for built in wanted:
        groups.setdefault(built.origin, []).append(built)
    source_at = _Sources().at

    def of_group(origin: Origin | None) -> dict[int, list[Line]]:
        kernels = [built.kernel for built in groups[origin]]
        texts = origin.listings(kernels) if origin and origin.listings else {}
        return {
            id(built): list(_lines(texts.get(built.kernel.symbol, built.kernel.listing), source_at))
            for built in groups[origin]
        }

    return {
        key: lines for found in schedule.in_parallel(of_group, groups, jobs) for key, lines in found.items()
    }


class _Sources:
    def __init__(self) -> None:
        self._texts = functools.cache(_lines_of_file)
        self.at = functools.cache(self._at)

    def _at(self, place: str) -> Source | None:
        """None for ROCm's own headers."""
        file, _, line = place.rpartition(":")
        if _INSTALLED.match(original(file)):
            return None
        text = "".join(self._texts(file)[int(line) - 1 : int(line)]).strip()[:_LONGEST_SOURCE]
        return Source(f"{shown(original(file)) if os.path.isabs(file) else file}:{line}", text)


def _lines_of_file(file: str) -> list[str]:
    return c_text.read(file).split("\n") if os.path.isabs(file) and os.path.isfile(file) else []


def _lines(listing: str, source_at: Callable[[str], Source | None]) -> Iterator[Line]:
    """What was inlined from ROCm's headers counts for the line before it."""
    source = None
    for text in listing.splitlines():
        if text.startswith("; "):
            source = source_at(text[2:]) or source
        else:
            yield Line(text, source)


def spill_lines(lines: list[Line]) -> dict[str, int]:
    """The source lines with the most loads and stores of scratch."""
    using = [line for line in lines if _SCRATCH.match(line.text)]
    using = using or [line for line in lines if _PRIVATE_BUFFER.match(line.text)]
    return dict(Counter(line.source.place for line in using if line.source).most_common(5))


def aligned(before: list[Line], after: list[Line]) -> list[Row]:
    """Two lines are a pair if they differ at most in the numbers of registers and labels."""
    rows: list[Row] = []
    old = new = 0
    for old_start, old_end, new_start, new_end in [
        *_hunks(before, after),
        (len(before),) * 2 + (len(after),) * 2,
    ]:
        alike = zip(before[old:old_start], after[new:new_start], strict=True)
        rows += [Row("same" if a.text == b.text else "registers", a, b) for a, b in alike]
        others = itertools.zip_longest(before[old_start:old_end], after[new_start:new_end])
        rows += [Row("differs", a, b) for a, b in others]
        old, new = old_end, new_end
    # With nothing else to show, a few such lines are the change itself, as when two operands are swapped.
    kinds = Counter(row.kind for row in rows)
    if not kinds["differs"] and kinds["registers"] <= _FEW:
        return [row if row.kind == "same" else row._replace(kind="differs") for row in rows]
    return rows


def _hunks(before: list[Line], after: list[Line]) -> Iterator[tuple[int, ...]]:
    """By git, as Python's difflib takes minutes over a large kernel."""
    if not (before and after):
        yield 0, len(before), 0, len(after)
        return
    with tempfile.TemporaryDirectory() as folder:
        for name, lines in (("a", before), ("b", after)):
            Path(folder, name).write_text(_NUMBERED.sub(r"\1", "".join(f"{line.text}\n" for line in lines)))
        options = [
            "--no-index",
            "--no-ext-diff",
            "--no-color",
            "--histogram",
            "-U0",
            "--inter-hunk-context=0",
        ]
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        result = process.run(["git", "diff", *options, "a", "b"], cwd=folder, env=env, timeout=600)
    if result.status not in (0, 1):
        raise UserError(
            "tool-missing", f"git cannot compare two listings: {result.stderr.strip()}", "install git"
        )
    for old, old_count, new, new_count in _HUNK.findall(result.stdout):
        yield *_span(int(old), int(old_count or 1)), *_span(int(new), int(new_count or 1))


def _span(first: int, count: int) -> tuple[int, int]:
    return (first - 1, first - 1 + count) if count else (first, first)


def as_text(rows: list[Row]) -> str:
    """What differs, with a little around it. Empty if nothing does."""
    differing = [index for index, row in enumerate(rows) if row.kind == "differs"]
    near = {index + step for index in differing for step in range(-_CONTEXT, _CONTEXT + 1)}
    text, told = [], None
    for is_near, run in itertools.groupby(enumerate(rows), lambda pair: pair[0] in near):
        for mark, line in _marked([row for _, row in run]) if is_near else ():
            if line.source and line.source != told:
                text.append(f"@ {line.source.place}  {line.source.text}".rstrip())
            text.append(mark + line.text)
            told = line.source
        if not is_near and differing:
            text.append("  ...")
    if renumbered := sum(row.kind == "registers" for row in rows):
        text.append(f"Left out: {renumbered:,} of {len(rows):,} lines differ only in their register numbers.")
    return "".join(f"{line}\n" for line in text)


def _marked(rows: list[Row]) -> Iterator[tuple[str, Line]]:
    for differs, run in itertools.groupby(rows, lambda row: row.kind == "differs"):
        group = list(run)
        yield from (("-", row.before) for row in group if differs and row.before)
        yield from (("+" if differs else " ", row.after) for row in group if row.after)
