"""`rocmenv explain`."""

import click

from rocmenv.base.text import counted, printable
from rocmenv.cli import options
from rocmenv.cli.render.output import finish, say, show_findings, wrapped
from rocmenv.jobs.explain import reader
from rocmenv.jobs.explain.job import ExplainReport, explain
from rocmenv.toolchain.advice import Advice


@click.command("explain", short_help="Name the causes and fixes in a log.")
@click.argument("log", default="-", type=click.Path(allow_dash=True, readable=False))
@options.as_json
def command(log: str, as_json: bool) -> int:
    """Name the causes and fixes in a build, CMake, Nix or run log.

    LOG is a file, or standard input by default. The root cause comes first.
    The exit status is 0 whether or not a cause is found.

    \b
    Example:
      cmake --build build 2>&1 | rocmenv explain
      rocmenv explain ci.log --json
    """
    name = "<stdin>" if log == "-" else log
    with reader.opened(log) as stream:
        if stream.isatty():
            say("Paste the log, then press Ctrl-D (on Windows: Ctrl-Z, Enter).", err=True)
        report = explain(reader.chunks(stream, name), name, Advice())
    finish(report, _show, as_json=as_json)
    return 0


def _show(report: ExplainReport) -> None:
    show_findings(report.findings)
    if report.omitted:
        say(f"\nand {counted(report.omitted, 'more cause')} of these kinds")
    if not report.findings:
        say(wrapped(f"no known cause in {report.log}"))
    elif report.first_error:
        say("\nno known cause for the log's first error")
    if report.first_error:
        say(printable(f"  first error: {report.log}:{report.first_error.line}  {report.first_error.text}"))
