"""rocmenv init"""

import click

from rocmenv.base.text import printable
from rocmenv.cli import options
from rocmenv.cli.render.output import finish, say, show_findings, wrapped
from rocmenv.gpu.present import resolve_archs
from rocmenv.jobs.init.job import InitReport, init
from rocmenv.project.root import working_directory


@click.command("init", short_help="Add a flake, a config and .envrc to a project.")
@options.arch
@click.option(
    "--from",
    "source",
    metavar="FLAKEREF",
    help="Where the flake takes rocmenv from. By default, where this one came from.",
)
@options.as_json
def command(archs: tuple[str, ...], source: str | None, as_json: bool) -> int:
    """Write flake.nix, rocmenv.toml and .envrc in this folder. No file is overwritten.

    \b
    Example:
      rocmenv init --arch gfx1100 --arch gfx1200
    """
    return finish(init(working_directory(), resolve_archs(archs), source), _show, as_json=as_json)


def _show(report: InitReport) -> None:
    for verb, names in (("wrote", report.written), ("kept", report.kept)):
        if names:
            say(f"{verb} {', '.join(names)}")
    for line in report.summary:
        say(wrapped(line, hang="  "))
    for name, text in report.lines_to_add.items():
        say(f"\nAdd to {name}:\n")
        for line in text.splitlines():
            say(f"  {printable(line)}".rstrip())
    if report.findings:
        say()
        show_findings(report.findings)
    first = "add those lines, then " if "flake.nix" in report.lines_to_add else ""
    say(f"\nNext: {first}`rocmenv smoke`, or `nix develop .#rocm-shell`")
