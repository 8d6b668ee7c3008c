"""What the shell hook and the rocm-sdk derivation call. Not for users, and no part of the interface."""

import os
import sys
from pathlib import Path

import click

from rocmenv.base.text import counted, printable
from rocmenv.nix.overlay import manifest, plan, store
from rocmenv.nix.overlay.tree import Tree


@click.group("internal", hidden=True)
def command() -> None:
    """Commands for rocmenv's own Nix code."""


@command.command()
@click.argument("source", type=click.Path(path_type=Path))
def enter(source: Path) -> None:
    """Make sure of the overlay, and print its path."""
    outcome = store.ensure(manifest.load(source))
    if outcome.repaired:
        click.echo(f"rocmenv: repaired {counted(len(outcome.repaired), 'path')} in the overlay", err=True)
    if outcome.before and outcome.changes():
        click.echo(printable(f"rocmenv: new overlay: {', '.join(outcome.changes())}"), err=True)
    sys.stdout.buffer.write(os.fsencode(outcome.overlay))


@command.command()
@click.argument("source", type=click.Path(path_type=Path))
@click.argument("destination", type=click.Path(path_type=Path))
def merge(source: Path, destination: Path) -> None:
    """Make the overlay at DESTINATION."""
    Tree(plan.make(manifest.load(source)), destination).fill(destination)
