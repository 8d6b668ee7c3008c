"""The Python that torch and Triton targets are built with."""

import pytest

from tests.support.overlays import fill
from tests.support.sources import target
from tests.support.triton_sources import HEAD, kernel, launch

UNLOADABLE = (
    'raise ImportError("libstdc++.so.6: cannot open shared object file: No such file or directory")\n'
)


def check(shell, **variables):
    run = shell.rocmenv("doctor", "--json", env=variables)
    return run, [each["summary"] for each in run.json["checks"] if each["id"] == "python"]


def test_doctor_imports_what_the_targets_need_from_the_active_environment(shell):
    shell.configure()
    assert check(shell)[1] == []
    shell.write("k.py", HEAD + kernel("k") + launch("k"))
    shell.configure(rest=target(triton="k.py"))
    run, _ = check(shell)
    assert (run.status, "cannot import triton" in run.finding("tool-missing")["message"]) == (1, True)
    run, (summary,) = check(shell, VIRTUAL_ENV="/opt/triton")
    assert (run.status, summary.startswith("/opt/triton/bin/python3 has triton 3.")) == (0, True)
    shell.rocmenv("smoke", env={"VIRTUAL_ENV": "/opt/triton"}).succeeded()


@pytest.mark.parametrize("command", ["doctor", "smoke"])
def test_a_torch_that_cannot_load_is_not_blamed_on_setup_py(shell, tmp_path, command):
    shell.write("setup.py", "import torch\n")
    shell.configure(rest=target(torch_extension="."))
    site = fill(tmp_path / "site", {"torch/__init__.py": UNLOADABLE})
    run = shell.rocmenv(command, "--json", env={"PYTHONPATH": site})
    assert "libstdc++.so.6" in run.finding("shared-library-missing")["message"]


def test_a_triton_that_is_too_old_is_named(shell, tmp_path):
    shell.write("k.py", HEAD + kernel("k") + launch("k"))
    shell.configure(rest=target(triton="k.py"))
    site = fill(tmp_path / "site", {"triton/__init__.py": '__version__ = "3.1.0"\n'})
    run = shell.rocmenv("smoke", "--json", env={"PYTHONPATH": site})
    assert "has Triton 3.1.0, and this needs 3.2" in run.finding("not-checked")["message"]
