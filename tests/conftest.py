import functools
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.support.project import CHECKOUT, IN_TESTBED, Project

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever uses the real flake needs the test bed."""
    for item in items:
        if "source" in item.fixturenames:
            item.add_marker(pytest.mark.testbed)
        if item.get_closest_marker("testbed") and not IN_TESTBED:
            item.add_marker(pytest.mark.skip(reason="needs the test bed: run ./dev test"))


def plain_environment(cache):
    """The caller's environment, less whatever would steer rocmenv or ROCm."""
    steering = ("ROCM", "HIP", "HSA_", "ROCR_", "CUDA_", "GITHUB_", "NO_COLOR", "COLUMNS")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    return kept | {"XDG_CACHE_HOME": str(cache)}


@pytest.fixture
def project(tmp_path):
    """An empty folder with its own cache, outside any shell."""
    return Project(tmp_path / "project", plain_environment(tmp_path / "cache"))


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A copy of this checkout's flake, for projects to take as their rocmenv input."""
    copy = tmp_path_factory.mktemp("source")
    for name in ("flake.nix", "flake.lock", "rocmenv.toml", "pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, copy)
    for name in ("overlays", "templates", "tooling"):
        junk = shutil.ignore_patterns("__pycache__", "*.egg-info")
        shutil.copytree(CHECKOUT / name, copy / name, ignore=junk, symlinks=True)
    return copy


@pytest.fixture
def flake(project, source):
    """A git repository with a flake and a config for gfx1100, outside its shell."""
    project.configure()
    project.add_flake(source)
    return project


@pytest.fixture(scope="session")
def shell_env(tmp_path_factory, source):
    """shell_env(*components, rest=""): the environment inside a real rocm-shell. Leave its overlay intact."""

    @functools.cache
    def enter(*components, rest=""):
        home = tmp_path_factory.mktemp("shell")
        owner = Project(home / "project", plain_environment(home / "cache"))
        owner.configure(components=components, rest=rest)
        owner.add_flake(source)
        return owner.shell_env()

    return enter


@pytest.fixture
def enter(project, shell_env):
    """enter(*components, rest=""): `project`, moved inside a shared rocm-shell but keeping its own cache."""

    def move(*components, rest=""):
        project.env = shell_env(*components, rest=rest) | {"XDG_CACHE_HOME": project.env["XDG_CACHE_HOME"]}
        return project

    return move


@pytest.fixture
def shell(enter):
    """`project`, inside a rocm-shell that has no components."""
    return enter()


@pytest.fixture(scope="session")
def complete_rocwmma():
    prefix = os.environ.get("ROCMENV_TEST_ROCWMMA")
    if not prefix:
        pytest.skip("Debian's rocWMMA is incomplete: set ROCMENV_TEST_ROCWMMA to the prefix of a 2.x copy")
    return prefix
