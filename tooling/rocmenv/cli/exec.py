"""rocmenv exec. When nothing has changed it imports little: its start-up is on every command's path."""

from typing import NoReturn

import click

from rocmenv.base import process
from rocmenv.nix.shell import record
from rocmenv.project.root import require_flake


@click.command(
    "exec",
    short_help="Run a command in the project's shell.",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("argv", nargs=-1, required=True, metavar="-- CMD [ARG]...", type=click.UNPROCESSED)
def command(argv: tuple[str, ...]) -> NoReturn:
    """Run CMD in the project's rocm-shell. Nix is called only when a file that defines the shell has changed.

    \b
    Example:
      rocmenv exec -- cmake --build build
    """
    flake = require_flake()
    shell = record.current(flake)
    if shell is None or not shell.is_built():
        from rocmenv.cli import user
        from rocmenv.nix.shell import resolve

        shell = resolve.built(flake, user.at_terminal())
    process.replace(shell.command(list(argv)), process.callers_environment())
