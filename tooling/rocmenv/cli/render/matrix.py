"""The target × arch table of `smoke`: drawn live on a terminal, and printed once at the end."""

import contextlib
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator

import click

from rocmenv.base.text import printable
from rocmenv.building.cell import Cell
from rocmenv.cli.render.output import aligned, say, show_findings, wrapped
from rocmenv.jobs.smoke.report import SmokeReport

_COLOURS = {"passed": "green", "failed": "red", "unsupported": "yellow", "skipped": "yellow"}
Grid = dict[tuple[str, str], Cell | None]


def _label(cell: Cell | None) -> str:
    if cell is None:
        return "..."
    words = {
        "passed": "linked" if cell.host_only else f"ok {cell.kernels}",
        "failed": "FAILED",
        "unsupported": "n/a",
        "skipped": "skipped",
    }
    return click.style(words[cell.status], fg=_COLOURS[cell.status])


def lines(grid: Grid, width: int) -> list[str]:
    """The table, in as many blocks of archs as `width` needs."""
    targets, archs = (list(dict.fromkeys(names)) for names in zip(*grid, strict=True))
    room = width - max(len(printable(target)) for target in targets)
    count = max(1, room // (2 + max(7, *map(len, archs)))) if room >= 27 else len(archs)
    table: list[str] = []
    for block in (archs[at : at + count] for at in range(0, len(archs), count)):
        rows = [
            [
                printable(target),
                *(_label(grid[target, arch]) if (target, arch) in grid else "" for arch in block),
            ]
            for target in targets
        ]
        if table:
            table.append("")
        table += aligned([["", *block], *(row for row in rows if any(row[1:]))])
    return table


class Live:
    def __init__(self, draw: Callable[[Grid], None]) -> None:
        self._grid: Grid = {}
        self._draw = draw

    def planned(self, cells: list[tuple[str, str]]) -> None:
        self._grid |= dict.fromkeys(cells)
        self._draw(self._grid)

    def finished(self, cell: Cell) -> None:
        self._grid[cell.target, cell.arch] = cell
        self._draw(self._grid)


@contextlib.contextmanager
def live() -> Iterator[Live | None]:
    if not sys.stderr.isatty():
        yield None
        return
    import rich.console
    import rich.live
    import rich.text

    console = rich.console.Console(stderr=True)
    with rich.live.Live(
        console=console, transient=True, redirect_stdout=False, redirect_stderr=False
    ) as display:

        def draw(grid: Grid) -> None:
            display.update(rich.text.Text.from_ansi("\n".join(lines(grid, console.width))), refresh=True)

        yield Live(draw)


def show(report: SmokeReport) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
    say(wrapped(report.rocm, hang="  "))
    say()
    for line in lines({(cell.target, cell.arch): cell for cell in report.cells}, width):
        say(line)
    say()
    explained = {finding.subject for finding in report.findings}
    reasons: dict[tuple[str, str], list[Cell]] = {}
    for cell in report.cells:
        if cell.reason and cell.reason not in explained:
            reasons.setdefault((cell.status, cell.reason), []).append(cell)
    for (status, reason), cells in reasons.items():
        targets, archs = (
            ", ".join(dict.fromkeys(n)) for n in zip(*((c.target, c.arch) for c in cells), strict=True)
        )
        say(wrapped(f"{status}: {targets} on {archs}: {reason}", hang="  ") + "\n")
    show_findings(report.findings)
    if report.findings:
        say()
    totals = Counter[str](cell.status for cell in report.cells)
    counts = ", ".join(
        f"{totals[status]} {status}" for status in _COLOURS if totals[status] or status == "passed"
    )
    cached = sum(cell.cached and cell.status in ("passed", "failed") for cell in report.cells)
    legend = "ok N: N kernels" + ("; n/a: unsupported" if totals["unsupported"] else "")
    say(wrapped(f"{counts}{f'; {cached} from the cache' if cached else ''} ({legend})"))
