"""`rocmenv cmake-guard`."""

from pathlib import Path

import click

from rocmenv.base.text import printable
from rocmenv.cli import options
from rocmenv.cli.render.output import finish, say
from rocmenv.jobs.cmake_guard import GUARD, GuardReport, copy


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace a copy that differs.")
@click.option("--path", "only_path", is_flag=True, help="Print where the guard is, and copy nothing.")
@options.as_json
def command(folder: Path | None, force: bool, only_path: bool, as_json: bool) -> int:
    """Copy the CMake guard, rocmenv_require(), into a project.

    It goes to DIR/RocmenvRequire.cmake; DIR is ./cmake by default. The copy
    needs neither Nix nor rocmenv. In a rocm-shell, find_package(rocmenv) gives
    the guard with no copy.

    \b
    Example:
      rocmenv cmake-guard
      rocmenv cmake-guard --path
    """
    if only_path and (folder or force):
        raise click.UsageError("--path copies nothing, so it takes neither DIR nor --force")
    report = GuardReport(path=str(GUARD)) if only_path else copy(folder or Path("cmake"), force)
    return finish(report, _show, as_json=as_json)


def _show(report: GuardReport) -> None:
    path = printable(report.path)
    if report.action is None:
        say(path)
    elif report.action == "unchanged":
        say(f"{path} is up to date")
    else:
        say(f"{'Wrote' if report.action == 'written' else 'Replaced'} {path}. In CMakeLists.txt:\n")
        say(f'  include("{printable(Path(report.path).as_posix())}")')
        say("  rocmenv_require(rocwmma ARCHS gfx1200 gfx1201)")
