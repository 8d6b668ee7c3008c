"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from rocmenv.base.report_file import Kind, ReportFile

F = TypeVar("F", bound=Callable[..., object])


def _complete_arch(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    from rocmenv.gpu.catalogue import ARCHS

    return [name for name in (*ARCHS, "native") if name.startswith(start.lower())]


as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
strict = click.option("--strict", is_flag=True, help="Fail on a warning or a skip too.")
verbose = click.option("-v", "--verbose", is_flag=True, help="Show every detail.")
arch = click.option(
    "--arch",
    "archs",
    multiple=True,
    metavar="ARCH",
    shell_complete=_complete_arch,
    help="An arch, a card such as mi300x, a comma list, or native for the GPUs present. Repeatable.",
)
jobs = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(0, 4096),
    default=0,
    metavar="N",
    help="Builds at once. By default, what cores and free memory allow.",
)
no_cache = click.option("--no-cache", is_flag=True, help="Neither use nor store results.")
no_sandbox = click.option(
    "--no-sandbox",
    is_flag=True,
    envvar="ROCMENV_NO_SANDBOX",
    help="Run the project's builds in a plain copy, where nothing keeps them from your other files.",
)
rocm_path = click.option(
    "--rocm-path",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Use the ROCm installed here.",
)


def report_file(*names: str, kind: Kind, help: str, metavar: str = "FILE") -> Callable[[F], F]:
    """An option whose value is a ReportFile, cleared before anything else can fail."""

    def claim(context: click.Context, _option: click.Parameter, path: Path | None) -> ReportFile | None:
        if path is None or context.resilient_parsing:
            return None
        file = ReportFile(path, kind)
        file.clear()
        return file

    path_type = click.Path(dir_okay=False, readable=False, path_type=Path)
    return click.option(*names, type=path_type, metavar=metavar, help=help, callback=claim, is_eager=True)
