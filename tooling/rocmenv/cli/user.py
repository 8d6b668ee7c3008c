"""The person at the terminal, as the code that waits for Nix sees them."""

import sys

import click

from rocmenv.cli.render.output import note
from rocmenv.nix.shell.resolve import User


def at_terminal(*, assume_yes: bool = False) -> User:
    def agrees(warning: str) -> bool:
        note(warning)
        if assume_yes or not (sys.stdin.isatty() and sys.stderr.isatty()):
            return True
        return click.confirm("Go on?", default=False, err=True)

    return User(tell=note, agrees=agrees)
