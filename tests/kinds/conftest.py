import pytest


@pytest.fixture
def triton(shell):
    shell.env["PATH"] = "/opt/triton/bin:" + shell.env["PATH"]
    return shell
