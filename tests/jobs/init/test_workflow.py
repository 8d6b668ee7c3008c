"""The workflows that `init` writes. Their shell steps are run, with the installers replaced."""

import json
import shlex

import pytest
import yaml

from rocmenv.jobs.init import workflow
from rocmenv.jobs.init.job import init
from rocmenv.project.config import Target
from tests.support import installs
from tests.support.overlays import fill, snapshot
from tests.support.project import ROCMENV
from tests.support.sources import bare, bare_target, target

# `python3 -m venv DIR`, with a pip that notes what it is asked, and this checkout's rocmenv.
VENV = """mkdir -p "$3/bin"
printf '#!/bin/sh\\necho "$@" >>%s/installed\\n' "$RUNNER_TEMP" >"$3/bin/pip"
cp "$RUNNER_TEMP/../tools/checkout" "$3/bin/rocmenv"
chmod +x "$3"/bin/*
"""


def steps_of(text):
    return [step for step in yaml.safe_load(text)["jobs"]["rocmenv"]["steps"] if "run" in step]


def run_job(project, event, tmp_path):
    """The exit status of the first step that fails, or 0."""
    tools = {
        "sudo": "true",
        "apt-get": "true",
        "python3": VENV,
        "checkout": f'exec {shlex.join(ROCMENV)} "$@"',
    }
    for name, body in tools.items():
        fill(tmp_path, {f"tools/{name}": f"#!/bin/sh\n{body}\n"}).joinpath("tools", name).chmod(0o755)
    temp = tmp_path / f"temp{len(list(tmp_path.glob('temp*')))}"
    paths = fill(temp, {"path": ""}) / "path"
    env = {
        "RUNNER_TEMP": temp,
        "GITHUB_PATH": paths,
        "GITHUB_ENV": temp / "env",
        "GIT_CONFIG_GLOBAL": temp / "git",
    }
    for step in steps_of((project.root / workflow.NAME).read_text()):
        if "if" in step and ("==" in step["if"]) != (event == "pull_request"):
            continue
        installers = [f"{tmp_path}/tools"] if "if" not in step else []
        path = ":".join([*paths.read_text().split(), *installers, project.env["PATH"]])
        variables = env | step.get("env", {}) | {"PATH": path}
        run = project.run("sh", "-ec", step["run"], cwd=step.get("working-directory", "."), env=variables)
        if run.status:
            return run.status
    return 0


@pytest.mark.parametrize("option", ["--github-workflow", "--container"])
def test_it_passes_a_sound_project_and_stops_a_planted_fault(
    project, source, tmp_path, tmp_path_factory, option
):
    if option == "--container":
        project.env["ROCM_PATH"] = str(installs.opt_rocm(tmp_path_factory.mktemp("image")))
    folder = "gpu's code: $x"
    fill(project.root / folder, {"a.hip": bare(), "rocmenv.toml": f'archs = ["gfx942"]\n{bare_target()}'})
    project.commit()
    project.rocmenv("init", "--no-build", "--from", source, option, cwd=folder).succeeded()
    if option == "--container":
        (project.root / folder / "flake.nix").unlink()
    project.commit()
    for body, status in (("*out = 2;", 0), ("*out = absent;", 1)):
        project.write(f"{folder}/a.hip", bare(body))
        project.commit()
        assert [run_job(project, event, tmp_path) for event in ("push", "pull_request")] == [status] * 2


@pytest.mark.parametrize("form", ["nix", "container"])
def test_it_installs_what_the_targets_need(tmp_path, form):
    def installed(**keys):
        text = workflow.text(form, tmp_path, [Target.model_validate({"name": "a", **keys})], "github:a/b")
        words = {word for step in steps_of(text) for word in step["run"].split()}
        return words & {"torch", "triton", "setuptools"}

    assert installed(sources="a.hip") == set()
    assert installed(triton="a.py") == {"torch", "triton"}
    assert installed(torch_extension=".") == {"torch", "setuptools"}


@pytest.mark.parametrize(
    ("reference", "for_pip"),
    [
        ("github:a/b/v1", "git+https://github.com/a/b@v1"),
        ("git+https://example.org/b?rev=abc&allRefs=1", "git+https://example.org/b@abc"),
    ],
)
def test_pip_takes_rocmenv_from_where_the_flake_does(tmp_path, reference, for_pip):
    assert f"SOURCE: {json.dumps(for_pip)}\n" in workflow.text("container", tmp_path, [], reference)


def test_a_source_that_a_runner_cannot_fetch_gets_a_warning(tmp_path):
    report = init(tmp_path, ["gfx1100"], "git+ssh://git@example.org/b", ci="nix")
    assert "local-source" in [finding.code for finding in report.findings]


def test_it_is_written_on_request_and_never_overwritten(tmp_path):
    assert workflow.NAME not in init(tmp_path, ["gfx1100"], "github:a/b").written
    assert init(tmp_path, [], None, ci="nix").written == [workflow.NAME]
    (tmp_path / workflow.NAME).write_text("mine")
    before = snapshot(tmp_path)
    assert workflow.NAME in init(tmp_path, [], None, ci="nix").kept
    assert snapshot(tmp_path) == before


def test_none_is_written_while_the_project_has_no_target(tmp_path):
    fill(
        tmp_path,
        {"k.py": "import triton\n@triton.jit\ndef k(): pass", "rocmenv.toml": 'archs = ["gfx1100"]\n'},
    )
    assert "no-project-code" in [
        finding.code for finding in init(tmp_path, [], "github:a/b", ci="nix").findings
    ]
    assert not (tmp_path / workflow.NAME).exists()
    fill(tmp_path, {"rocmenv.toml": 'archs = ["gfx1100"]\n' + target(triton="k.py")})
    assert init(tmp_path, [], None, ci="nix").written == [workflow.NAME]
