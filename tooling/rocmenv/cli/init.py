"""rocmenv init"""

import sys
from pathlib import Path

import click

from rocmenv.base.text import printable
from rocmenv.cli import options
from rocmenv.cli.render.output import finish, say, show_findings, wrapped
from rocmenv.cli.user import at_terminal
from rocmenv.gpu.present import resolve_archs
from rocmenv.jobs.init import workflow
from rocmenv.jobs.init.decision import Trying
from rocmenv.jobs.init.job import init
from rocmenv.jobs.init.report import InitReport, Tried
from rocmenv.project.root import working_directory


@click.command("init", short_help="Add a flake, a config and .envrc to a project.")
@click.argument("build", nargs=-1, metavar="[-- COMMAND]")
@options.arch
@click.option(
    "--from",
    "source",
    metavar="FLAKEREF",
    help="Where the flake takes rocmenv from. By default, where this one came from.",
)
@click.option(
    "--package",
    "packages",
    metavar="NAME",
    multiple=True,
    help="A package of nixpkgs that the build needs, and init does not find. It can be repeated.",
)
@click.option("--no-build", is_flag=True, help="Only read the build files: run and download nothing.")
@click.option("--github-workflow", is_flag=True, help=f"Also write {workflow.NAME}.")
@click.option("--container", is_flag=True, help="Write that workflow for AMD's container image, with no Nix.")
@click.option("--patch", is_flag=True, help="Apply the edit to an existing flake.nix without asking.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before Nix downloads or builds a shell.")
@options.no_sandbox
@options.rocm_path
@options.as_json
def command(
    build: tuple[str, ...],
    archs: tuple[str, ...],
    source: str | None,
    packages: tuple[str, ...],
    no_build: bool,
    github_workflow: bool,
    container: bool,
    patch: bool,
    yes: bool,
    no_sandbox: bool,
    rocm_path: Path | None,
    as_json: bool,
) -> int:
    """Write flake.nix, rocmenv.toml and .envrc in this folder, or add to rocmenv.toml what it lacks.

    To find the HIP build, it runs the project's build files in a sandbox and compiles one file.
    Or give the COMMAND that builds it.

    \b
    Example:
      rocmenv init --arch gfx1100 --arch gfx1200
      rocmenv init --arch gfx942 -- make BACKEND=rocm
    """

    if patch and no_build:
        raise click.UsageError("--patch has Nix evaluate the flake, which --no-build rules out")

    def on_try(tried: Tried) -> None:
        if not as_json:
            say(wrapped(f"tried {tried.what}: {tried.result}", hang="  "))

    def may_patch(report: InitReport) -> bool:
        if not as_json:
            say("\nWith this edit, flake.nix evaluates and has the shell:\n")
            for line in (report.patch or "").splitlines():
                say(printable(line))
            say(f"\nIt replaces {', '.join(report.replaces) or 'none of your outputs'}.")
        can_ask = not as_json and sys.stdin.isatty() and sys.stderr.isatty()
        return patch or (can_ask and click.confirm("Apply it?", default=False, err=True))

    trying = None if no_build else Trying(at_terminal(assume_yes=yes), rocm_path, not no_sandbox, on_try)
    ci: workflow.Form | None = "container" if container else "nix" if github_workflow else None
    report = init(working_directory(), resolve_archs(archs), source, trying, ci, packages, build, may_patch)
    return finish(report, _show, as_json=as_json)


def _show(report: InitReport) -> None:
    for verb, names in (("wrote", report.written), ("updated", report.updated), ("kept", report.kept)):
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
    if report.patch and "flake.nix" not in report.updated:
        first = "`rocmenv init --patch` to apply the edit, then "
    say(f"\nNext: {first}`rocmenv smoke`, or `nix develop .#rocm-shell`")
    if not workflow.place(working_directory()).exists():
        say("For CI: `rocmenv init --github-workflow` adds a workflow that keeps its results between runs")
