import pytest
from click.testing import CliRunner

from rocmenv import __version__
from rocmenv.cli.main import COMMANDS, cli
from tests.support.project import CHECKOUT


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_fits(name):
    text = CliRunner().invoke(cli, [name, "--help"], terminal_width=80).output
    assert f"rocmenv {name}" in text.partition("Example")[2]
    assert max(map(len, text.splitlines())) <= 80


def test_the_version_is_the_packages(project):
    assert project.rocmenv("--version").stdout == f"rocmenv {__version__}\n"
    assert f'version = "{__version__}"' in (CHECKOUT / "pyproject.toml").read_text()


def test_bad_usage_exits_2_and_suggests(project):
    run = project.rocmenv("smok", "--json")
    assert (run.status, run.codes) == (2, ["usage"])
    assert '"smoke"' in run.stderr


@pytest.mark.parametrize(
    ("words", "expected"), [("rocmenv reb", "rebuild-overlay"), ("rocmenv smoke --arch gfx120", "gfx1201")]
)
def test_completion(project, words, expected):
    env = {"_ROCMENV_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": words.count(" ")}
    assert f"plain,{expected}" in project.rocmenv(env=env).stdout.split()
