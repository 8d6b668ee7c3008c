"""It installs like any Python tool."""

import shutil

import pytest

from tests.support.project import CHECKOUT, Project
from tests.support.sources import KERNEL
from tests.support.venvs import installed


@pytest.mark.parametrize("way", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_install_outside_the_checkout_has_every_file_and_runs_smoke(
    project, source, shell_env, tmp_path, way
):
    copy = shutil.copytree(source, tmp_path / "copy", symlinks=True)
    if way == "git":
        Project(copy, project.env).commit()
    venv = installed(copy, tmp_path / "venv", project.env, way)
    (packages,) = venv.glob("lib/*/site-packages")

    def data(package):
        files = (path for path in (package / "data").rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(package) for path in files}

    assert data(packages / "rocmenv") == data(CHECKOUT / "tooling/rocmenv")
    rocmenv, overlay = venv / "bin/rocmenv", shell_env()["ROCM_OVERLAY"]
    # Both ways install the same data, so the probes are built for one.
    files = [] if way == "wheel" else [project.write("../k.hip", KERNEL)]
    run = project.run(rocmenv, "smoke", *files, "--rocm-path", overlay, "--arch", "gfx1100", "--json")
    assert list(run.succeeded().statuses.values()) == ["passed"] * (1 if files else 6)

    init = project.run(rocmenv, "init", "--arch", "gfx1100")
    if way == "wheel":
        assert (init.status, "--from" in init.stderr) == (2, True)
    else:
        assert f"git+file://{copy}?rev=" in (project.root / "flake.nix").read_text()
        project.run(rocmenv, "exec", "--", "hipcc", "--version").succeeded()
