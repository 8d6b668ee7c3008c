"""Options that several commands share."""

from pathlib import Path

import click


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
    help="An arch, a comma list, or native for the GPUs present. Repeatable.",
)
rocm_path = click.option(
    "--rocm-path",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Use the ROCm installed here.",
)
