"""The test bed's clang and LLVM tools, for sources that need no HIP headers and so compile in no time."""

import os
import subprocess
from pathlib import Path

import pytest

from rocmenv.gpu.archs import facts
from tests.support.installs import LLVM

BARE = "-x", "hip", "-nogpuinc", "-nogpulib", "-std=c++20", "-w"
DEVICE_ONLY = "--offload-device-only", "--no-gpu-bundle-output", "-c"
FAMILIES = [
    *("gfx803", "gfx906", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030"),
    *("gfx1100", "gfx1151", "gfx1201", "gfx1250", "gfx12-generic"),
]


def llvm(tool, *arguments, cwd=None, stdin=None, prefix=LLVM):
    done = subprocess.run(
        [prefix / "bin" / tool, *arguments], cwd=cwd, input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def llvm_23():
    """The prefix of an LLVM 23 with clang, lld and the offload tools, as ROCm 7.14 and later have."""
    prefix = os.environ.get("ROCMENV_TEST_LLVM23")
    if not prefix:
        pytest.skip("ROCMENV_TEST_LLVM23 does not name the prefix of an LLVM 23")
    return Path(prefix)


def llvm_for(arch):
    """The prefix of an LLVM that knows `arch`."""
    known = facts(arch)
    return llvm_23() if known and known.clang > 22 else LLVM
