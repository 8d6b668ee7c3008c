"""`--launches` and `--emulate` for a `triton` target: the project's own tests, with real torch and Triton."""

import hashlib
import os

import pytest

from tests.support.sources import target

HEAD = "import pytest\nimport torch\nimport triton\nimport triton.language as tl\n"
WEIGH = """
@triton.jit
def weigh(p, v, out, length, STEP: tl.constexpr, HEAD: tl.constexpr):
    rows, keys, columns = tl.arange(0, 16), tl.arange(0, STEP), tl.arange(0, HEAD)
    total = tl.zeros((16, HEAD), tl.float32)
    for start in range(0, length, STEP):
        left = tl.load(p + rows[:, None] * length + start + keys[None, :])
        total += tl.dot(left, tl.load(v + (start + keys)[:, None] * HEAD + columns[None, :]))
    tl.store(out + rows[:, None] * HEAD + columns[None, :], total)

@triton.jit
def idle(x):
    tl.store(x, 1)

def run(p, v, kernel=weigh, **step):
    out = torch.empty(16, v.shape[1], device=v.device)
    kernel[(1,)](p, v, out, v.shape[0], HEAD=v.shape[1], **step)
    return out
"""
TEST_WEIGH = """import os, ops

@pytest.mark.parametrize("head", map(int, os.environ.get("HEADS", "64").split()))
def test_weigh(head):
    p, v = torch.rand(16, 1024, device="cuda").half(), torch.rand(1024, head).cuda().half()
    out = ops.run(p, v, KEYS)
    assert (out - p @ v).abs().max().item() > 5
    torch.testing.assert_close(out.cpu(), torch.ones(3))
    ops.run(p.bfloat16(), v.bfloat16(), KEYS)
"""


@pytest.fixture
def torch(shell):
    shell.env["VIRTUAL_ENV"] = "/opt/torch"
    return shell


def project(shell, ops, tests, archs=("gfx942",), **keys):
    shell.write("ops.py", HEAD + ops)
    shell.write("test_ops.py", HEAD + tests)
    shell.configure(archs, rest=target(**{"triton": "ops.py", "run": "python3 -m pytest -q"} | keys))


def launches(shell, *arguments, **options):
    return shell.rocmenv("smoke", "--launches", "--json", *arguments, **options)


def errors(run):
    return [(f["code"], f["archs"]) for f in run.json["findings"] if f["severity"] == "error"]


def test_each_size_that_a_test_launches_is_compiled_past_its_comparisons(torch):
    project(torch, WEIGH, TEST_WEIGH.replace("KEYS", "STEP=128, num_stages=2"), ["gfx942", "gfx950"])
    cell = launches(torch).succeeded().cells["code (run)", "gfx942"]
    assert (cell["launches"], cell["kernels_launched"], cell["not_launched"]) == (2, 1, ["idle"])
    assert cell["tests"] == {"passed": 1, "failed": 0, "not_run": {}}
    assert launches(torch).cells["code", "gfx942"]["cached"]
    run = launches(torch, env={"HEADS": "64 256"})
    assert errors(run) == [("lds-overflow", ["gfx942"])]
    finding = run.finding("lds-overflow")
    assert ("HEAD=256" in finding["message"], finding["file"], finding["line"]) == (True, "ops.py", 21)


LIVE = """import hashlib, sys, torch, triton, ops
from triton.backends.compiler import GPUTarget
class Driver:
    get_current_target = lambda _: GPUTarget("hip", "gfx942", 64)
    get_current_device = get_current_stream = lambda *_: 0
triton.runtime.driver.set_active(Driver())
for kind in (torch.half, torch.bfloat16):
    p, v = torch.rand(16, 1024).to(kind), torch.rand(1024, 64).to(kind)
    built = ops.weigh.run(p, v, torch.empty(16, 64), 1024, HEAD=64, STEP=32, grid=(1,), warmup=True)
    print(hashlib.sha256(built.asm["hsaco"]).hexdigest())
"""


KNOBS = [
    "",
    "import os\nos.environ['DISABLE_LLVM_OPT'] = '1'\n",
    "triton.knobs.amd.use_buffer_ops = False\n",
]


@pytest.mark.parametrize("knob", KNOBS, ids=["no knob", "a variable", "an attribute"])
def test_the_code_is_byte_for_byte_that_of_tritons_own_jit(torch, tmp_path, knob):
    project(torch, WEIGH + knob, TEST_WEIGH.replace("KEYS", "STEP=32"), exclude=["ops.py:idle"])
    launches(torch).succeeded()
    ours = {hashlib.sha256(path.read_bytes()).hexdigest() for path in torch.cache.glob("results/*.hsaco")}
    env = {"TRITON_DISABLE_LINE_INFO": 1, "TRITON_CACHE_DIR": tmp_path / "live"}
    live = torch.run("/opt/torch/bin/python3", "-Bc", LIVE, env=env).succeeded().stdout.split()
    assert (len(ours), ours) == (2, set(live))


@pytest.mark.parametrize(
    ("configs", "expected"),
    [
        ("({'STEP': 256}, {}), ({'STEP': 16}, {})", []),
        ("({'STEP': 256}, {}), ({'STEP': 512}, {})", ["lds-overflow"]),
        ("({'STEP': 16}, {}), ({'STEP': 24}, {})", ["compile-error"]),
        ("({'STEP': 16}, {}), ({'STEP': 16}, {'maxnreg': 128})", ["option-unknown"]),
    ],
    ids=["one fits", "none fits", "one does not compile", "an option of NVIDIA's"],
)
def test_every_config_of_the_autotuner_is_held_to_account(torch, configs, expected):
    tuned = f"tuned = triton.autotune([triton.Config(c, **o) for c, o in ({configs})], key=[])(weigh)\n"
    project(torch, WEIGH + tuned, TEST_WEIGH.replace("KEYS", "ops.tuned"))
    assert [code for code, _ in errors(launches(torch, env={"HEADS": "256"}))] == expected


SCALE = """
@triton.jit
def scale(x, out, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    value = tl.load(x + at, mask=at < n)
    tl.store(out + at, BODY, mask=at < n)

def run(x, n=None):
    if not x.is_cuda:
        return x.cos() + x.sin()
    out = torch.empty_like(x)
    scale[(1,)](x, out, x.numel(), BLOCK=triton.next_power_of_2(x.numel() if n is None else n))
    return out

class Twice(torch.autograd.Function):
    forward = staticmethod(lambda _, x: x * 2)
    backward = staticmethod(lambda _, grad: run(grad.to("cuda").contiguous().half()).float())
"""
SOUND = SCALE.replace("BODY", "tl.cos(value.to(tl.float32)) + tl.sin(value.to(tl.float32))")
TEST_SCALE = """import ops

def test_scale():
    x = torch.randn(1000)
    torch.testing.assert_close(ops.run(x.cuda()).cpu(), ops.run(x))

def test_backward():
    x = torch.randn(64, device="cuda", requires_grad=True)
    ops.Twice.apply(x).sum().backward()
"""


def test_tests_that_stop_early_are_named_and_no_launch_does_not_pass(torch):
    project(torch, SOUND, TEST_SCALE + "\ndef test_graph():\n    raise RuntimeError('no graphs')\n")
    run = launches(torch).succeeded()
    assert run.cells["code (run)", "gfx942"]["launches"] == 2
    assert run.cells["code (run)", "gfx942"]["tests"]["not_run"] == {
        "test_ops.py::test_graph": "RuntimeError: no graphs"
    }
    assert launches(torch, "--strict").status == 1
    for tests in (
        "def test_nothing(): pass\n",
        "import absent\n",
        TEST_SCALE + "def test_z(): __import__('os').abort()",
    ):
        project(torch, SOUND, tests)
        assert errors(launches(torch)) == [("not-checked", ["gfx942"])]


def test_a_skipped_test_or_file_is_named_and_not_passed(torch):
    skipped = (
        "\n@pytest.mark.skipif(torch.version.hip is not None, reason='CUDA only')\ndef test_cuda(): pass\n"
    )
    project(torch, SOUND, TEST_SCALE + skipped + "@pytest.mark.xfail\ndef test_known(): raise OSError\n")
    torch.write("test_more.py", "import pytest\npytest.skip('no data', allow_module_level=True)\n")
    assert launches(torch).succeeded().cells["code (run)", "gfx942"]["tests"] == {
        "passed": 2,
        "failed": 0,
        "not_run": {
            "test_more.py": "Skipped: no data",
            "test_ops.py::test_cuda": "Skipped: CUDA only",
            "test_ops.py::test_known": "it is expected to fail",
        },
    }


def test_a_size_from_a_number_that_no_kernel_computed_is_not_blamed(torch):
    project(
        torch,
        SOUND,
        "import ops\ndef test_n():\n    x = torch.ones(8).cuda()\n    ops.run(x, x.int().sum().item())\n",
    )
    assert {code for code, _ in errors(launches(torch))} == {"not-checked"}


def test_diff_compares_what_the_tests_launch(torch):
    def verdict(ops):
        project(torch, ops, TEST_SCALE)
        return torch.rocmenv("diff", "--launches", "--json").succeeded().json["archs"][0]["verdict"]

    halves = "value + (1 if x.dtype.element_ty == tl.float16 else 0)"
    project(torch, SCALE.replace("BODY", halves), TEST_SCALE)
    torch.commit()
    assert verdict(SCALE.replace("BODY", halves).replace("out = torch", "_ = out = torch")) == "identical"
    assert verdict(SCALE.replace("BODY", halves.replace("(1 if", "(2 if"))) == "changed"
    assert verdict(SCALE.replace("BODY", halves).replace("scale[(1,)]", "scale[(2,)]")) == "changed"
    assert verdict(SCALE.replace("BODY", halves) + KNOBS[1]) == "changed"


def test_diff_is_not_identical_with_a_skipped_test_and_fails_if_that_is_new(torch):
    project(torch, SOUND, TEST_SCALE)
    torch.commit()
    project(torch, SOUND, TEST_SCALE + "\n@pytest.mark.skip\ndef test_later(): pass\n")
    run = torch.rocmenv("diff", "--launches", "--json")
    assert (run.json["archs"][0]["verdict"], errors(run)) == ("unchecked", [("not-checked", ["gfx942"])])
    assert "test_later does not run to the end, which is new" in run.finding("not-checked")["message"]
    torch.commit()
    run = torch.rocmenv("diff", "--launches", "--json").succeeded()
    assert (run.json["archs"][0]["verdict"], errors(run)) == ("unchecked", [])


@pytest.fixture
def emulate(torch):
    prefix = os.environ.get("ROCMENV_TEST_EMULATOR")
    if not prefix:
        pytest.skip("no package here has AMD's emulator: set ROCMENV_TEST_EMULATOR to the prefix of rocjitsu")
    torch.env["PATH"] += f":{prefix}/bin"
    return lambda *arguments: torch.rocmenv("smoke", "--emulate", "--json", *arguments)


def test_on_the_emulator_the_tests_own_asserts_judge_the_numbers(torch, emulate):
    more = "def test_large():\n    ops.run(torch.ones(1 << 18).cuda())\n\ndef test_idle():\n    pass\n"
    project(torch, SOUND, TEST_SCALE + more, ["gfx942", "gfx1201"])
    run = emulate().succeeded()
    assert run.statuses["code (run)", "gfx1201"] == "unsupported"
    assert run.cells["code (run)", "gfx942"]["tests"] == {
        "passed": 2,
        "failed": 0,
        "not_run": {
            "test_ops.py::test_large": "its tensors are too large",
            "test_ops.py::test_idle": "it launched nothing",
        },
    }
    assert errors(emulate("--arch", "gfx1201")) == [("not-checked", [])]
    project(torch, SOUND.replace(") + tl.sin", ") - tl.sin"), TEST_SCALE)
    assert "test_ops.py::test_scale" in emulate().finding("run-failed")["message"]
    ptx = 'tl.inline_asm_elementwise("cos.approx.f32 $0, $1;", "=f,f", [value], tl.float32, True, 1)'
    project(torch, SCALE.replace("BODY", ptx), TEST_SCALE)
    assert errors(emulate()) == [("ptx-asm", ["gfx942"])]
    project(torch, SOUND.replace("x + at, mask=at < n", "x + at"), TEST_SCALE)
    assert emulate().finding("out-of-bounds")["message"].endswith("in test_ops.py::test_scale")


FILL = """
@triton.jit
def NAME(x, BLOCK: tl.constexpr, D: tl.constexpr = 1):
    tl.static_assert(D <= BLOCK)
    tl.store(x + tl.arange(0, BLOCK), VALUE)
"""
REFUSED = {
    "absent": "ops.absent[(1,)](x)",
    "twice": "tuned(ops.twice)[(1,)](x, BLOCK=64)",
    "asserts": "tuned(ops.asserts)[(1,)](x, D=256)",
    "host": "ops.host[(1,)](torch.empty(64), 64)",
    "fraction": "ops.fraction[(64 / 64,)](x, 64)",
    "late": "np.testing.assert_allclose(x.cpu().numpy(), 5); ops.late[(1,)](x, 64, num_warps=32)",
}


def test_launches_that_a_gpu_would_refuse_fail_and_a_hook_may_launch(torch):
    hook = "pre_hook=lambda given, **_: ops.cleared[(1,)](given['x'], 64)"
    bodies = {"stops": "raise OSError", **REFUSED, "sound": f"tuned(ops.sound, {hook})[(1,)](x)"}
    tests = "import numpy as np, ops\nx = torch.empty(128, device='cuda')\ndef tuned(kernel, **more):\n"
    tests += "    configs = [triton.Config({'BLOCK': n}, **more) for n in (64, 128)]\n"
    tests += "    return triton.autotune(configs, [])(kernel)\n"
    tests += "".join(f"def test_{name}():\n    {body}\n" for name, body in bodies.items())
    names = [*REFUSED, "sound", "cleared"]
    ops = "".join(FILL.replace("NAME", name).replace("VALUE", str(n)) for n, name in enumerate(names))
    project(torch, ops, tests, run="python3 -m pytest -x")
    found = [f["message"] for f in launches(torch).json["findings"] if f["severity"] == "error"]
    assert [name for name in names if any(name in message for message in found)] == list(REFUSED), found
