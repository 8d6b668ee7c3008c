"""What a release offered is still there. surface.json lists it, and is only ever added to."""

import json
import sys
import tomllib

import pytest

from rocmenv.findings.codes import CODES
from rocmenv.jobs.doctor.job import CHECKS
from rocmenv.project.config import Config, Target
from tests.support import surface
from tests.support.project import CHECKOUT

RELEASED = json.loads((CHECKOUT / "tests/surface.json").read_text())


def gone(kind, present):
    assert RELEASED[kind]
    return sorted(set(RELEASED[kind]) - set(present))


def test_commands_and_options():
    assert gone("options", surface.options()) == []


def test_json_fields():
    assert gone("json", surface.json_fields()) == []


def test_finding_codes_and_doctors_checks():
    assert gone("codes", CODES) == []
    assert gone("checks", [check.id for check in CHECKS]) == []


@pytest.mark.parametrize(("kind", "table"), [("config", Config), ("target", Target)])
def test_config_keys(kind, table):
    assert gone(kind, [field.alias or name for name, field in table.model_fields.items()]) == []


def test_entry_points_and_exit_statuses(project):
    scripts = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["scripts"]
    assert scripts["rocmenv"] == "rocmenv.cli.main:main"

    def status(*arguments):
        env = {"PYTHONPATH": CHECKOUT / "tooling"}
        return project.run(sys.executable, "-m", "rocmenv", *arguments, env=env).status

    project.write("bad.hip", "#include <cuda_runtime.h>\n")
    assert [status("archs"), status("scan", "bad.hip"), status("scan", "absent")] == [0, 1, 2]


def test_shell_variables_and_the_cmake_function(shell):
    assert gone("variables", shell.env) == []
    shell.write(
        "has.cmake", "find_package(rocmenv REQUIRED)\nif(COMMAND rocmenv_require)\nmessage(yes)\nendif()"
    )
    assert shell.run("cmake", "-P", "has.cmake").stderr == "yes\n"


def test_flake_outputs(project, source):
    def exists(path):
        return project.run("nix", "eval", f"{source}#{path}", "--apply", "_: true").stdout == "true\n"

    assert [path for path in RELEASED["flake"] if not exists(path)] == []
    assert not exists("lib.absent")
