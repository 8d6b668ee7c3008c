import shutil

import pytest

from tests.support.project import CASES


@pytest.fixture
def triton(shell):
    shell.env["PATH"] = "/opt/triton/bin:" + shell.env["PATH"]
    shutil.copy(CASES / "sources/triton_ptx.py", shell.root)
    return shell
