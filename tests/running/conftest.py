import pytest

from tests.support import pretend_gpus
from tests.support.project import Project


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    return tmp_path_factory.mktemp("running")


@pytest.fixture(scope="session")
def pretend(shared, shell_env):
    """The library of tests/support/pretend_gpus.py."""
    return pretend_gpus.build(Project(shared / "pretend", shell_env()), shared / "libpretend.so")


@pytest.fixture
def shell(shell, shared):
    """With one cache for all these tests, so that each probe is built once."""
    shell.env["XDG_CACHE_HOME"] = str(shared / "cache")
    return shell
