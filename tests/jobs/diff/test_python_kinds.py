"""`diff` on Triton kernels and a PyTorch extension."""

import pytest

from tests.support.sources import BARE_FLAGS, bare, target

pytestmark = pytest.mark.testbed

TRITON = """import triton
import triton.language as tl
from sizes import STEP

@triton.jit
def fill(out_ptr, BLOCK: tl.constexpr):
    tl.store(out_ptr + tl.arange(0, BLOCK), STEP)

def launch(out):
    fill[(1,)](out, BLOCK=64)
"""
SIZES = "import triton.language as tl\nSTEP = tl.constexpr(1.0)\n"
SETUP = """from setuptools import setup
from torch.utils.cpp_extension import CUDAExtension

setup(ext_modules=[CUDAExtension("ops", ["a.cu", "b.cu"])])
"""


def verdict(project):
    report = project.rocmenv("diff", "--json").succeeded().json
    return report["archs"][0]["verdict"], [change["kernel"] for change in report["changes"]]


def test_a_triton_kernel_changes_with_what_it_imports(shell):
    shell.env["PATH"] = "/opt/triton/bin:" + shell.env["PATH"]
    shell.write("k.py", TRITON)
    shell.write("sizes.py", SIZES)
    shell.configure(rest=target(triton="k.py"))
    shell.commit()
    shell.write("k.py", "# A comment.\n" + TRITON)
    assert verdict(shell) == ("identical", [])
    shell.write("sizes.py", SIZES.replace("1.0", "2.0"))
    assert verdict(shell) == ("changed", ["fill"])


def test_an_extension_is_compared_file_by_file(shell):
    shell.env["PATH"] = "/opt/torch/bin:" + shell.env["PATH"]
    shell.write("setup.py", SETUP)
    shell.write("a.cu", bare("*out = VALUE + __FILE__[*out];", before='#include "value.h"'))
    shell.write("b.cu", "#error never compiled")
    shell.write("value.h", "#define VALUE 1")
    shell.configure(rest=target(torch_extension=".", flags=BARE_FLAGS))
    shell.commit()
    shell.write("value.h", "#define VALUE 1 // A comment.")
    assert verdict(shell) == ("identical", [])
    shell.write("value.h", "#define VALUE 2")
    assert verdict(shell) == ("changed", ["fill(int*)"])
