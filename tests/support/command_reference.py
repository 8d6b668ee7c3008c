"""Writes docs/commands.md from the commands' own help: ./dev test tests/test_docs.py says when."""

from click.testing import CliRunner

from rocmenv.cli.main import COMMANDS, cli
from tests.support.project import CHECKOUT

PATH = CHECKOUT / "docs/commands.md"
HEAD = """# Commands

Each command's `--help`. [findings.md](findings.md#output) has the exit statuses and the JSON.
"""


def help_of(name):
    return CliRunner().invoke(cli, [name, "--help"], prog_name="rocmenv", terminal_width=80).output


def text():
    return HEAD + "".join(f"\n## {name}\n\n```\n{help_of(name)}```\n" for name in COMMANDS)


if __name__ == "__main__":
    PATH.write_text(text())
