"""Sources and helpers for tests of `triton` targets."""

import re

MATMUL = """import triton
import triton.language as tl

@triton.jit
def matmul(a_ptr, b_ptr, c_ptr, K, stride, B: tl.constexpr):
    tile = tl.arange(0, B)[:, None] * stride + tl.arange(0, B)[None, :]
    total = tl.zeros((B, B), tl.float32)
    for k in range(0, K, B):
        total += tl.dot(tl.load(a_ptr + tile + k), tl.load(b_ptr + tile + k * stride))
    tl.store(c_ptr + tile, total)
"""


HEAD = "import triton\nimport triton.language as tl\n"


def kernel(name, body="tl.store(x + tl.arange(0, N), 1)", more=""):
    return f"\n@triton.jit\ndef {name}(x, N: tl.constexpr{more}):\n    {body}\n"


def launch(name, arguments="64"):
    return f"\ndef run_{name}(x, n):\n    {name}[(1,)](x, {arguments})\n"


def about(run, name):
    """The codes of the findings that begin with a kernel's name."""
    return [f["code"] for f in run.json["findings"] if re.match(rf"{name}\b", f["message"])]


def smoke(project, *arguments, **options):
    return project.rocmenv("smoke", "--json", *arguments, **options)
