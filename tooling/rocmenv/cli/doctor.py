"""rocmenv doctor"""

from functools import partial
from pathlib import Path

import click

from rocmenv.base.report_file import Kind, ReportFile
from rocmenv.cli import options
from rocmenv.cli.render.output import finish, note, say, show_findings, wrapped
from rocmenv.cli.user import at_terminal
from rocmenv.jobs.doctor import job
from rocmenv.jobs.doctor.report import CheckResult, DoctorReport

_MARKS = {
    "passed": ("ok", "green"),
    "warning": ("warn", "yellow"),
    "failed": ("FAIL", "red"),
    "skipped": ("skip", "bright_black"),
    "crashed": ("CRASH", "red"),
    "timed-out": ("HUNG", "red"),
}


@click.command("doctor", short_help="Can this machine build, and run, for these archs?")
@options.arch
@click.option(
    "--sysroot",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Read /sys, /dev, /proc and /etc under this folder.",
)
@options.report_file(
    "--report",
    "report_file",
    kind=Kind("a report of doctor's", lambda start: start.startswith(b"# rocmenv doctor")),
    metavar="FILE.md",
    help="Also write a report to paste, with no user or host name.",
)
@options.rocm_path
@options.as_json
@options.strict
@options.verbose
def command(
    archs: tuple[str, ...],
    sysroot: Path | None,
    report_file: ReportFile | None,
    rocm_path: Path | None,
    as_json: bool,
    strict: bool,
    verbose: bool,
) -> int:
    """Check everything from Nix down to the GPU, and give two verdicts: can this machine build for
    these archs, and can it run what it builds? Having no GPU is no error.

    \b
    Example:
      rocmenv doctor
      rocmenv doctor --arch native --report doctor.md
    """
    report = job.examine(archs, rocm_path, sysroot or Path("/"), at_terminal())
    if report_file:
        from rocmenv.jobs.doctor import receipt

        report_file.write(receipt.of(report).encode())
        note(f"wrote {report_file.path}")
    return finish(report, partial(_show, verbose=verbose), as_json=as_json, strict=strict)


def _show_check(check: CheckResult, width: int, verbose: bool) -> None:
    word, colour = _MARKS[check.status]
    head = f"{word:<6}{check.id:<{width}}"
    hang = " " * len(head)
    say(click.style(word, fg=colour) + wrapped(check.summary or "-", head, hang)[len(word) :])
    for line in (*(check.details if verbose else ()), *(f"not run: {part}" for part in check.not_run)):
        say(wrapped(line, hang, hang + "  "))


def _show(report: DoctorReport, verbose: bool) -> None:
    say(wrapped(str(report.rocm or "ROCm: none is usable"), hang="  "))
    say(wrapped(f"Archs: {', '.join(report.archs) or 'none named, and no GPU to take one from'}", hang="  "))
    if report.sysroot:
        say(wrapped(f"GPUs and system read from {report.sysroot}", hang="  "))
    say()
    width = max(len(check.id) for check in report.checks) + 2
    for check in report.checks:
        _show_check(check, width, verbose)
    if report.findings:
        say()
        show_findings(report.findings)
    say()
    for name, why_not in (("Can build", report.cannot_build_because), ("Can run", report.cannot_run_because)):
        say(wrapped(f"{name}: {f'no ({why_not})' if why_not else 'yes'}", hang="  "))
    emulated = ", ".join(report.can_emulate) or f"no ({report.cannot_emulate_because})"
    say(wrapped(f"Can emulate: {emulated}", hang="  "))
    if not report.ok and report.passes(strict=False):
        say("Failed by --strict: there is a warning or a skipped check.")
