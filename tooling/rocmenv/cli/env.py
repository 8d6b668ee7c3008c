"""rocmenv env"""

import os
import shlex
import sys

import click

from rocmenv.cli import options, user
from rocmenv.cli.render.output import finish
from rocmenv.jobs.env import EnvReport, of_project


@click.command("env", short_help="Print the shell's environment.")
@options.as_json
def command(as_json: bool) -> int:
    """Print the environment of the project's rocm-shell, for a POSIX shell to evaluate.

    \b
    Example:
      eval "$(rocmenv env)"
    """
    return finish(of_project(user.at_terminal()), _show, as_json=as_json)


def _show(report: EnvReport) -> None:
    lines = [f"unset {name}\n" for name in report.unset]
    lines += [f"export {name}={shlex.quote(value)}\n" for name, value in report.env.items()]
    # As bytes: a value need not be UTF-8.
    sys.stdout.buffer.write(os.fsencode("".join(lines)))
