"""rocmenv gc"""

import click

from rocmenv.base.text import counted, size
from rocmenv.cli import options
from rocmenv.cli.render.output import finish, say, wrapped
from rocmenv.jobs.gc import GcReport, collect


@click.command("gc", short_help="Free what no project or shell uses.")
@click.option("--dry-run", is_flag=True, help="Say what would be freed, and free nothing.")
@click.option("--results", is_flag=True, help="Empty smoke's result cache too.")
@options.as_json
def command(dry_run: bool, results: bool, as_json: bool) -> int:
    """Free the overlays that no project or running shell uses, and results unused for 30 days.

    \b
    Example:
      rocmenv gc --dry-run
    """
    return finish(collect(dry_run, results), _show, as_json=as_json)


def _show(report: GcReport) -> None:
    for kept in report.kept:
        say(wrapped(f"kept {kept.path}: {kept.reason}", hang="  "))
    verb = "would remove" if report.dry_run else "removed"
    for entry in report.removed:
        if entry.kind != "record":
            what = {"results": "old results in"}.get(entry.kind, entry.kind)
            say(wrapped(f"{verb} {what} {entry.path} ({size(entry.bytes)})", hang="  "))
    if records := sum(entry.kind == "record" for entry in report.removed):
        say(f"{verb} {counted(records, 'record')} of older shells and of projects that are gone")
    overlays = sum(entry.kind == "overlay" for entry in report.removed)
    verb = "would free" if report.dry_run else "freed"
    roots = f" and {counted(overlays, 'Nix root')}" if overlays else ""
    say(f"{verb} {size(report.freed_bytes)}{roots}" if report.removed else "nothing to free")
    if overlays and not report.dry_run:
        say("`nix-collect-garbage` can now delete the packages that only they kept.")
