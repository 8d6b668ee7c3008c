"""rocmenv rebuild-overlay"""

import click

from rocmenv.base.text import counted, printable
from rocmenv.cli import options, user
from rocmenv.cli.render.output import finish, say, show_findings
from rocmenv.jobs.rebuild_overlay import RebuildReport, rebuild


@click.command("rebuild-overlay", short_help="Build or repair the overlay of the flake on disk.")
@click.option("--force", is_flag=True, help="Make every link again, in place.")
@click.option("-y", "--yes", is_flag=True, help="Compile ROCm from source, if need be, without asking.")
@options.strict
@options.as_json
def command(force: bool, yes: bool, strict: bool, as_json: bool) -> int:
    """Evaluate the flake as it is on disk, build and verify its overlay, and say what changed.

    \b
    Example, after adding a component to rocmenv.toml:
      rocmenv rebuild-overlay
    """
    return finish(rebuild(user.at_terminal(assume_yes=yes), force), _show, as_json=as_json, strict=strict)


def _show(report: RebuildReport) -> None:
    for line in report.changes:
        say(printable(line))
    if report.repaired:
        state = f"repaired {counted(report.repaired, 'path')}"
    else:
        state = "built" if report.rebuilt else "switched to" if report.changes else "up to date"
    say(printable(f"{state}: {report.overlay}"))
    if report.findings:
        say()
        show_findings(report.findings)
