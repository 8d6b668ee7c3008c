"""Runs each `console` block of the manual as a reader would, with rocmenv from a wheel."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.conftest import plain_environment
from tests.support.project import CHECKOUT, Project
from tests.support.venvs import installed
from tests.test_docs import PAGES

STEPS = re.compile(r"(?ms)^<!-- \$ ([^\n]*) -->$|^```console\n(.*?)^```$")


def matches(shown, printed):
    """ "..." alone stands for any lines, and within a line for any text of that line."""
    lines = (
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    )
    return bool(re.fullmatch("".join(lines), printed))


def test_output_that_has_drifted_is_seen():
    assert matches("a\n...\nb ...\n", "a\nx\ny\nb c\n")
    assert not any(matches("a\n...\nb ...\n", text) for text in ("a\nc b\n", "x\na\nb c\n", "a\nb c\nd\n"))


@pytest.fixture(scope="session")
def reader(source, tmp_path_factory):
    """The variables of someone who has followed the README."""
    home = tmp_path_factory.mktemp("reader")
    clone, env = shutil.copytree(source, home / "rocmenv", symlinks=True), plain_environment(home / "cache")
    for name in ("docs", "examples"):
        shutil.copytree(CHECKOUT / name, clone / name)
    shutil.copy(CHECKOUT / ".gitignore", clone)
    Project(clone, env).commit()
    venv = installed(clone, home / "venv", env)
    return env | {"ROCMENV": clone, "PATH": f"{venv}/bin:{env['PATH']}", "VIRTUAL_ENV": "/opt/torch"}


@pytest.mark.parametrize("page", [p for p in PAGES if "```console" in p.read_text()], ids=lambda p: p.name)
def test_the_commands_print_what_the_page_shows(reader, tmp_path, page):
    here = Project(tmp_path / "start", reader | {"TMPDIR": tmp_path})
    if "<!-- needs the emulator -->" in page.read_text():
        prefix = os.environ.get("ROCMENV_TEST_EMULATOR") or pytest.skip("set ROCMENV_TEST_EMULATOR")
        here.env["PATH"] += f":{prefix}/bin"
    for hidden, block in STEPS.findall(page.read_text()):
        if hidden:
            here.run("bash", "-c", hidden).succeeded()
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block):
            if command.startswith("cd "):
                here.root = Path(here.run("bash", "-c", f"{command} && pwd").succeeded().stdout.strip())
            elif command == "nix develop .#rocm-shell":
                here.env = here.shell_env()
            else:
                run = here.run("bash", "-c", command)
                assert matches(shown, run.stdout), f"{command}\n{run.stdout}\n{run.stderr}"
                assert run.status == ("error[" in shown and " explain " not in command), run
