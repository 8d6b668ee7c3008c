"""The text of `smoke`: the table, the findings and the totals."""

import shutil
import sys
from collections import Counter

from rocmenv.base.text import counted
from rocmenv.building.cell import Cell
from rocmenv.cli.render.output import say, show_findings, wrapped
from rocmenv.cli.render.progress import COLOURS, lines
from rocmenv.jobs.smoke.report import SmokeReport

_MOST_WARNINGS = 10


def show(report: SmokeReport) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
    say(wrapped(report.rocm, hang="  "))
    say()
    if not report.cells:
        show_findings(report.findings)
        unchanged = f"No target's code has changed since {report.changed_since}"
        say(wrapped(f"{unchanged}, so none of the project's own code was built."))
        return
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
    more_warnings = [f for f in report.findings if f.code == "compiler-warning"][_MOST_WARNINGS:]
    left_out = set(map(id, more_warnings))
    show_findings([finding for finding in report.findings if id(finding) not in left_out])
    if more_warnings:
        say(f"\n{counted(len(more_warnings), 'more compiler warning')}: --json has them all")
    if report.findings:
        say()
    totals = Counter[str](cell.status for cell in report.cells)
    counts = ", ".join(
        f"{totals[status]} {status}" for status in COLOURS if totals[status] or status == "passed"
    )
    cached = sum(cell.cached and cell.status in ("passed", "failed") for cell in report.cells)
    legend = "ok N: N kernels" + ("; n/a: unsupported" if totals["unsupported"] else "")
    summary = f"{counts}; {cached} from the cache" if cached else counts
    caveat = "" if report.project_code else ". None of the project's own code was built."
    say(wrapped(f"{summary} ({legend}){caveat}"))
