"""`triton` targets, through the real Triton."""

import shutil

import pytest

from tests.support.project import CASES
from tests.support.sources import target


def smoke(project, *arguments, **options):
    return project.rocmenv("smoke", "--json", *arguments, **options)


TUNED = f"""import triton
import triton.language as tl
from .helper import twice

@triton.autotune([triton.Config({{"BLOCK": 128}}, num_warps=2)], key=["stride_0"])
@triton.heuristics({{"EVEN": lambda arguments: True}})
@triton.jit
def wide(src, dst, scale, {", ".join(f"stride_{n}" for n in range(110))},
         BLOCK: tl.constexpr, EVEN: tl.constexpr, STEP: tl.constexpr = 1):
    at = tl.arange(0, BLOCK) * stride_109 * STEP
    if EVEN:
        tl.store(dst + at, twice(tl.load(src + at)) * scale)
"""


@pytest.fixture
def triton(shell):
    shell.env["PATH"] = "/opt/triton/bin:" + shell.env["PATH"]
    shutil.copy(CASES / "sources/triton_ptx.py", shell.root)
    return shell


def root_target(kernel):
    return target(kernel, triton=f"triton_ptx.py:{kernel}", signature={"*": "*fp32"}, constants={"N": 64})


def test_triton_ptx_fails_every_time_and_a_refused_arch_is_unsupported(triton):
    triton.configure(["gfx1200", "gfx1036"], rest=root_target("fast_root") + root_target("portable_root"))
    run = smoke(triton)
    assert list(run.statuses.values()) == ["failed", "unsupported", "passed", "unsupported"]
    assert run.finding("ptx-asm")["file"] == "triton_ptx.py"
    assert "ptx-asm" in smoke(triton, "--target", "fast_root", "--arch", "gfx1200").codes
    assert not list(triton.root.rglob("__pycache__"))


def test_triton_with_many_parameters_and_wrappers(triton):
    triton.write("pkg/__init__.py", "")
    triton.write("pkg/helper.py", "import triton\n@triton.jit\ndef twice(x):\n    return 2 * x\n")
    triton.write("pkg/tuned.py", TUNED)
    keys = {"triton": "pkg/tuned.py:wide", "signature": {"*": "*fp16", "stride_*": "i64", "scale": "fp32"}}
    targets = [
        target("good", **keys, constants={"EVEN": True}),
        target("empty", **keys, constants={"EV*": False}),
        target("unset", **keys),
    ]
    triton.configure(["gfx942"], rest="".join(targets))
    run = smoke(triton)
    assert list(run.statuses.values()) == ["passed", "failed", "failed"]
    assert run.codes[:2] == ["empty-kernel", "target-invalid"]
    assert "EVEN" in run.finding("target-invalid")["message"]


ASKING = """import triton
import triton.language as tl
from triton.language.target_info import is_hip

assert triton.runtime.driver.active.get_current_target().arch == "gfx942"

@triton.autotune([triton.Config({"N": n}, num_warps=8) for n in (8, 2048, 16)], key=[])
@triton.jit
def tuned(x_ptr, N: tl.constexpr):
    tl.static_assert(is_hip() and N > 8, "unsupported architecture")
    at = tl.arange(0, 16)[:, None] * N + tl.arange(0, N)[None, :]
    rows = tl.load(x_ptr + at)
    tl.store(x_ptr + at, tl.gather(rows, at % 7, 1) + tl.gather(rows, at % 5, 0))
"""


def test_triton_kernels_see_their_arch_and_a_config_that_does_not_fit_is_passed_over(triton):
    triton.write("asking.py", ASKING)
    settings = {"any": {}, "large": {"N": 2048}, "asserts": {"N": 8}}
    targets = [target(name, triton="asking.py:tuned", constants=given) for name, given in settings.items()]
    triton.configure(["gfx942"], rest="".join(targets))
    run = smoke(triton)
    assert list(run.statuses.values()) == ["passed", "failed", "failed"]
    assert run.codes == ["lds-overflow", "compile-error"]


def test_without_triton_it_is_skipped_with_the_reason(shell):
    shutil.copy(CASES / "sources/triton_ptx.py", shell.root)
    shell.configure(rest=root_target("portable_root"))
    (cell,) = smoke(shell).succeeded().cells.values()
    assert cell["status"] == "skipped"
    assert "Triton is not installed" in cell["reason"]
    assert shell.rocmenv("smoke", "--strict").status == 1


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


def test_lds_is_that_of_a_launch_with_aligned_arguments(triton):
    triton.write("mm.py", MATMUL)
    keys = {"triton": "mm.py:matmul", "signature": {"*_ptr": "*fp16"}}
    targets = [
        target(f"b{n}", **keys, constants={"B": n, "num_stages": 3, "num_warps": 8}) for n in (128, 32)
    ]
    triton.configure(["gfx942"], rest="".join(targets))
    run = smoke(triton)
    assert list(run.statuses.values()) == ["failed", "passed"]
    assert "131072 bytes" in run.finding("lds-overflow")["message"]


def test_32_warps_are_too_many_threads_only_where_a_warp_has_64(triton):
    keys = {"signature": {"*": "*fp32"}, "constants": {"N": 4096, "num_warps": 32}}
    triton.configure(["gfx1100", "gfx942"], rest=target(triton="triton_ptx.py:portable_root", **keys))
    run = smoke(triton)
    assert list(run.statuses.values()) == ["passed", "failed"]
    assert run.codes == ["too-many-threads"]
