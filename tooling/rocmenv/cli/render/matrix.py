"""The text of `smoke`: the table, the findings and the totals."""

import shutil
import sys

from rocmenv.base.text import counted, printable
from rocmenv.building.cell import Cell
from rocmenv.cli.render.grid import lines
from rocmenv.cli.render.output import say, show_findings, wrapped
from rocmenv.jobs.smoke.report import SmokeReport


def show(report: SmokeReport, verbose: bool = False) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
    say(wrapped(report.rocm, hang="  "))
    say()
    if not report.cells:
        show_findings(report.findings, brief=not verbose)
        unchanged = f"No target's code has changed since {report.changed_since}"
        say(
            wrapped(
                f"{unchanged}, so none of the project's own code was built." if report.ok else account(report)
            )
        )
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
    for cell in report.cells if verbose else ():
        if cell.not_launched:
            say(wrapped(f"No test of {cell.target.removesuffix(' (run)')} launches these on {cell.arch}:"))
            say("".join(f"  {printable(name)}\n" for name in cell.not_launched))
        if cell.tests and cell.tests.not_run:
            say(wrapped(f"These tests were not run to their end on {cell.arch}:"))
            say("".join(f"  {printable(f'{test}: {why}')}\n" for test, why in cell.tests.not_run.items()))
    shown = [f for f in report.findings if verbose or f.code != "compiler-warning"]
    show_findings(shown, brief=not verbose)
    if shown:
        say()
    if warnings := len(report.findings) - len(shown):
        say(f"{counted(warnings, 'compiler warning')}: -v shows {'them' if warnings > 1 else 'it'}.")
    say(wrapped(account(report, verbose)))


def account(report: SmokeReport, verbose: bool = False) -> str:
    """The last line: the verdict, and how much of the project it rests on."""
    errors = [finding for finding in report.findings if finding.severity == "error"]
    failed = dict.fromkeys(arch for f in errors if f.code != "not-checked" for arch in f.archs)
    if failed or any(finding.code != "not-checked" for finding in errors):
        verdict = f"Failed on {', '.join(failed)}." if failed else "Failed."
    else:
        verdict = (
            "Not everything was checked." if errors else "Passed." if report.ok else "Failed, for --strict."
        )
    files = report.coverage
    built = [cell for cell in report.cells if cell.files or (cell.kernels and not cell.is_run)]
    if report.interrupted:
        after = f" after {files.sources - len(files.not_checked)} of {counted(files.sources, 'file')}"
        return f"{verdict} Interrupted{after if files.sources else ''}."
    if not report.project_code:
        parts = ["None of the project's own code was built"]
    else:
        archs = {cell.arch for cell in built} or {cell.arch for cell in report.cells}
        kernels = max((sum(cell.kernels for cell in built if cell.arch == arch) for arch in archs), default=0)
        built_files = f"{files.built} of {counted(files.sources, 'file')}"
        what = (
            f"{built_files} ({counted(kernels, 'kernel')})" if files.sources else counted(kernels, "kernel")
        )
        parts = [f"Built {what} for {counted(len(archs), 'arch')}"]
    parts += [f"rocmenv.toml excludes {len(files.excluded)}"] if files.excluded else []
    parts += [f"{len(files.not_checked)} not checked"] if files.not_checked else []
    if unseen := {name for cell in report.cells for name in cell.not_launched or ()}:
        parts.append(
            f"no test launches {counted(len(unseen), 'kernel')}" + ("" if verbose else ", which -v lists")
        )
    cached = sum(cell.cached and cell.status in ("passed", "failed") for cell in report.cells)
    parts += [f"{counted(cached, 'result')} from the cache"] if cached else []
    return f"{verdict} {'; '.join(parts)}."
