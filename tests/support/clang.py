"""The test bed's clang and LLVM tools, for sources that need no HIP headers and so compile in no time."""

import subprocess

from tests.support.installs import LLVM

BARE = "-x", "hip", "-nogpuinc", "-nogpulib", "-std=c++20", "-w"
DEVICE_ONLY = "--offload-device-only", "--no-gpu-bundle-output", "-c"
FAMILIES = [
    *("gfx803", "gfx906", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030"),
    *("gfx1100", "gfx1151", "gfx1201", "gfx1250", "gfx12-generic"),
]


def llvm(tool, *arguments, cwd=None, stdin=None):
    done = subprocess.run(
        [LLVM / "bin" / tool, *arguments], cwd=cwd, input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
