"""The table of targets and archs."""

import click

from rocmenv.base.text import counted, printable
from rocmenv.building.cell import Cell
from rocmenv.building.progress import Grid
from rocmenv.cli.render.output import aligned

COLOURS = {"passed": "green", "failed": "red", "unsupported": "yellow", "skipped": "yellow"}


def _label(cell: Cell | None) -> str:
    if cell is None:
        return "..."
    stubs = f" +{counted(cell.stubs, 'stub')}" if cell.stubs else ""
    built = "linked" if cell.host_only else f"ok {cell.kernels}{stubs}"
    where = " (emulated)" if cell.emulated else ""
    ran = f"ran{where}"
    if cell.tests and cell.emulated:
        ran = f"{counted(cell.tests.passed, 'test')} passed{where}"
    if cell.launches is not None:
        launches = "1 launch" if cell.launches == 1 else f"{cell.launches:,} launches"
        ran = f"{launches} of {counted(cell.kernels_launched or 0, 'kernel')}"
    words = {
        "passed": ran if cell.is_run else built,
        "failed": f"FAILED{where}",
        "unsupported": "n/a",
        "skipped": "not checked",
    }
    return click.style(words[cell.status], fg=COLOURS[cell.status])


def lines(grid: Grid, width: int) -> list[str]:
    """The table, in as many blocks of archs as `width` needs."""
    targets, archs = (list(dict.fromkeys(names)) for names in zip(*grid, strict=True))
    room = width - max(len(printable(target)) for target in targets)
    widths = [len(click.unstyle(_label(cell))) for cell in grid.values()]
    count = max(1, room // (2 + max(7, *map(len, archs), *widths))) if room >= 27 else len(archs)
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
