"""How a `triton` target finds values and types that build, and kernels that an import hides."""

import pytest

from tests.support.sources import target
from tests.support.triton_sources import HEAD, MATMUL, kernel, launch, smoke


def cell(project, text):
    project.write("k.py", HEAD + text)
    project.configure(["gfx942"], rest=target(triton="k.py"))
    run = smoke(project)
    return run.cells["code", "gfx942"], run


def test_a_pointer_is_known_through_a_choice_and_by_what_the_launch_does_with_it(triton):
    body = "at = a if N > 8 else b\n    tl.store(at + tl.arange(0, N), 1)\n    helper(x)"
    helper = "\n@triton.jit\ndef helper(p):\n    tl.atomic_add(p.to(p.dtype), 1.0)\n"
    run = "\ndef run(x, a, b):\n    chosen[(x.shape[0],)](x, 64, a, b)\n"
    triton.write("k.py", HEAD + helper + kernel("chosen", body, ", a, b") + run)
    triton.configure(["gfx942"], rest=target(triton="k.py"))
    assert smoke(triton).succeeded().cells["code", "gfx942"]["status"] == "passed"


@pytest.mark.parametrize(
    ("body", "parameter"),
    [
        ("while tl.atomic_cas(held, 0, 1) == 1:\n        pass\n    tl.store(x, 1)", ", held"),
        (
            "a = tl.load(x + tl.zeros((16, 16), tl.int32))\n"
            "    tl.store(x, tl.sum(tl.dot(a, a, input_precision=HOW)))",
            ", HOW: tl.constexpr",
        ),
    ],
    ids=["a lock", "the precision of a dot"],
)
def test_a_guess_suits_the_operation(triton, body, parameter):
    triton.write("k.py", HEAD + kernel("k", body, parameter) + launch("k", "64, n"))
    triton.configure(["gfx942"], rest=target(triton="k.py"))
    assert smoke(triton).statuses == {("code", "gfx942"): "passed"}


def test_offsets_that_only_a_helper_follows_are_integers(triton):
    helper = "\n@triton.jit\ndef fill(at):\n    tl.store(at, 1)\n"
    text = helper + kernel("k", "fill(x + tl.load(rows) + tl.load(columns))", ", rows, columns")
    triton.write("k.py", HEAD + text + launch("k", "64, n, n"))
    triton.configure(["gfx942"], rest=target(triton="k.py"))
    assert smoke(triton).succeeded().cells["code", "gfx942"]["status"] == "passed"


@pytest.mark.parametrize(
    ("name", "last", "status"),
    [("seq_idx", "", "passed"), ("seq_idx", "\n    tl.stor(x, 1)", "failed"), ("other", "", "skipped")],
)
def test_a_pointer_whose_name_says_integers_gets_one_more_try(triton, name, last, status):
    body = f"seen = 0\n    for i in range(N):\n        seen = tl.load({name})\n    tl.store(x, seen){last}"
    assert cell(triton, kernel("k", body, f", {name}") + launch("k", "64, n"))[0]["status"] == status


UNPACKING = """
@triton.jit
def unpack(packed, scales, out, bits: tl.constexpr):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    w = tl.load(packed + at // (32 // bits))
    w = w >> (at % (32 // bits))
    w = w * tl.load(scales + at)
    tl.store(out + at, tl.dot(w, w))

def run(a, b, c, layer):
    unpack[(1,)](a, b, c, layer.width)
"""


def test_packed_weights_are_integers_of_a_few_bits_and_their_scales_are_not(triton):
    triton.write("k.py", HEAD + UNPACKING)
    triton.configure(["gfx942"], rest=target(triton="k.py"))
    assert smoke(triton).succeeded().cells["code", "gfx942"]["status"] == "passed"


def test_a_guess_that_overflows_lds_is_made_smaller_and_a_given_size_is_not(triton):
    site = "\ndef run(a, b, c, k, size):\n    matmul[(1,)](a, b, c, k, k, 128, num_stages=2, num_warps=8)\n"
    triton.write("mm.py", MATMUL + site)
    given = target("given", triton="mm.py", signature={"*_ptr": "*fp32", "K": "i32", "stride": "i32"})
    triton.configure(["gfx942"], rest=target("guessed", triton="mm.py") + given)
    run = smoke(triton)
    assert list(run.statuses.values()) == ["passed", "failed"]
    assert "lds-overflow" in run.codes


def test_what_bounds_a_loop_is_an_integer_whatever_its_name(triton):
    body = "for i in range(p_len): tl.store(x + i + tl.arange(0, N), 1)"
    triton.write("k.py", HEAD + kernel("looped", body, ", p_len") + launch("looped", "64, n"))
    triton.configure(["gfx942"], rest=target(triton="k.py"))
    assert smoke(triton).succeeded().cells["code", "gfx942"]["status"] == "passed"


BRANCHES = """import triton
import triton.language as tl

@triton.jit
def loss(dst, p_norm: tl.constexpr):
    if TEST:
        error = 1.0
    elif p_norm == 2:
        error = 2.0
    tl.store(dst, NAME)

def launch(dst, p_norm):
    loss[(1,)](dst, p_norm=p_norm)
"""


@pytest.mark.parametrize(
    ("test", "name", "status"),
    [
        ("p_norm == 1", "error", "passed"),
        ("p_norm > 99", "error", "skipped"),
        ("p_norm == 1", "eror", "failed"),
    ],
)
def test_a_name_that_a_guess_leaves_unassigned_is_no_fault_of_the_kernel(triton, test, name, status):
    triton.write("loss.py", BRANCHES.replace("TEST", test).replace("NAME", name))
    triton.configure(rest=target(triton="loss.py"))
    assert smoke(triton).statuses == {("code", "gfx1100"): status}


def test_sizes_that_multiply_are_small(triton):
    body = "ROWS: tl.constexpr = N * M\n    tl.store(x + tl.arange(0, ROWS), 1)"
    _, run = cell(triton, kernel("k", body, ", M: tl.constexpr") + launch("k", "n, n"))
    assert "N = 4, M = 4" in run.finding("value-guessed")["message"]


IN_CLASSES = """
class Good:
    @staticmethod
    @triton.jit
    def forward(x, N: tl.constexpr):
        tl.store(x + tl.arange(0, N), 1)

    def run(self, x):
        self.forward[(1,)](x, 64)

class Odd:
    @staticmethod
    @triton.jit
    def forward(x, N: tl.constexpr):
        tl.store(x + tl.arange(0, N), 2)

def run(x):
    Odd.forward[(1,)](x, 100)
"""


def test_kernels_in_classes_are_told_apart_and_take_their_own_constants(triton):
    found, run = cell(triton, IN_CLASSES)
    assert (found["kernels"], run.codes) == (1, ["compile-error"])
    triton.configure(["gfx942"], rest=target(triton="k.py", constants={"Odd.forward.N": 8}))
    assert smoke(triton, "--strict").succeeded().cells["code", "gfx942"]["kernels"] == 2


def test_a_script_that_stops_at_the_gpu_has_its_earlier_kernels_built(triton):
    needy = kernel("needy", "later(x, N)") + launch("needy")
    stop = "raise RuntimeError('no GPU')\n"
    found, run = cell(
        triton, kernel("early") + launch("early") + needy + stop + kernel("later") + launch("later")
    )
    assert (found["status"], found["kernels"]) == ("skipped", 1)
    assert found["reason"] == "2 of 3 kernels could not be checked"
    assert run.codes == ["not-checked", "kernel-skipped"]


def test_a_module_is_found_from_the_folder_that_its_scripts_run_in(triton):
    triton.write("demo/parts/sizes.py", "SIZE = 64\n")
    text = HEAD + "from parts.sizes import SIZE\n" + kernel("k") + launch("k", "SIZE")
    triton.write("demo/parts/k.py", text)
    triton.configure(["gfx942"], rest=target(triton="demo/parts/k.py"))
    assert smoke(triton).statuses == {("code", "gfx942"): "passed"}


def test_what_chooses_between_sizes_is_a_flag(triton):
    body = "SIZE: tl.constexpr = 128 if WIDE else 64\n    tl.store(x + tl.arange(0, SIZE), 1)"
    _, run = cell(triton, kernel("k", body, ", WIDE: tl.constexpr") + launch("k", "64, n"))
    assert "WIDE = true" in run.finding("value-guessed")["message"]


@pytest.mark.parametrize(("compared", "guess"), [('"e8m0"', '"e8m0"'), ("1", "0.5")])
def test_what_is_compared_with_a_text_is_no_fraction_whatever_its_name(triton, compared, guess):
    body = f"if scale_kind == {compared}:\n        tl.store(x, 1)\n    tl.store(x + 1, 2)"
    _, run = cell(triton, kernel("k", body, ", scale_kind: tl.constexpr") + launch("k", "64, n"))
    assert run.finding("value-guessed")["message"].endswith(f"scale_kind = {guess}")


PTX = 'tl.inline_asm_elementwise("sqrt.approx.f32 $0, $1;", "=f,f", [tl.load(x)], tl.float32, True, 1)'
GUARDED = """raise RuntimeError("no GPU")
def is_hip():
    return True
def run(x):
    if not is_hip():
        k[(1,)](x, 64)
"""


def test_a_launch_behind_a_test_that_the_import_did_not_reach_is_not_failed(triton):
    found, run = cell(triton, kernel("k", f"tl.store(x, {PTX})") + GUARDED)
    assert (found["status"], run.codes) == ("skipped", ["not-checked", "kernel-skipped"])


@pytest.mark.parametrize(("name", "status"), [("float2int_rd", "failed"), ("tanh", "passed")])
def test_an_import_of_what_libdevice_lacks_for_amd_fails_whatever_is_guessed(triton, name, status):
    imports = f"from triton.language.extra.libdevice import {name}\n"
    found, run = cell(triton, imports + kernel("a") + kernel("b") + launch("a", "n") + launch("b", "n"))
    assert found["status"] == status
    if status == "failed":
        [finding] = run.json["findings"]
        assert (finding["file"], finding["line"]) == ("k.py", 3)
        assert finding["message"].startswith("libdevice has no float2int_rd for AMD GPUs")


def test_a_call_of_what_libdevice_lacks_for_amd_is_named(triton):
    text = "from triton.language.extra import libdevice\n"
    text += kernel("k", "tl.store(x, libdevice.fast_powf(tl.load(x), 2.0))") + launch("k", "n")
    _, run = cell(triton, text)
    assert run.finding("compile-error")["message"] == "k: libdevice has no fast_powf for AMD GPUs"


@pytest.mark.parametrize(("flag", "status"), [("USE_TMA", "passed"), ("USE_BIAS", "skipped")])
def test_only_a_flag_for_nvidias_hardware_is_guessed_to_be_off(triton, flag, status):
    body = f"if {flag}:\n        tl.extra.cuda.absent(x)\n    tl.store(x, 1)"
    found, _ = cell(triton, kernel("k", body, f", {flag}: tl.constexpr") + launch("k", "64, n"))
    assert found["status"] == status


def test_the_operands_of_a_scaled_dot_are_bytes(triton):
    body = "at, few = tl.zeros((32, 32), tl.int32), tl.zeros((32, 2), tl.int32)\n"
    body += "    a, b, s = tl.load(left + at), tl.load(right + at), tl.load(scales + few)\n"
    body += '    tl.store(x + at, tl.dot_scaled(a, s, "e2m1", b, s, "e2m1"))'
    found, _ = cell(triton, kernel("k", body, ", left, right, scales") + launch("k", "64, n, n, n"))
    assert found["status"] == "passed"


def test_an_error_is_placed_at_its_own_line(triton):
    _, run = cell(triton, kernel("k", "tl.store(x, 1)\n    tl.stor(x, 2)") + launch("k"))
    assert (run.finding("compile-error")["file"], run.finding("compile-error")["line"]) == ("k.py", 7)


def test_an_argument_that_triton_does_not_take_is_no_fault_of_a_guess(triton):
    _, run = cell(triton, kernel("k", "tl.store(x, tl.load(x, gone=True))") + launch("k", "n"))
    assert "unexpected keyword argument 'gone'" in run.finding("compile-error")["message"]


def test_a_function_that_only_prints_and_is_never_launched_is_no_kernel(triton):
    found, _ = cell(triton, kernel("show", "tl.device_print(str(x))") + kernel("k") + launch("k"))
    assert (found["status"], found["kernels"]) == ("passed", 1)


def test_a_guess_that_takes_too_long_to_compile_is_made_smaller(triton):
    body = "for _ in tl.static_range((N // 16) ** 12):\n        tl.store(x + tl.arange(0, N), 1)"
    triton.write("k.py", HEAD + kernel("k", body) + launch("k", "n"))
    triton.configure(["gfx942"], rest=target(triton="k.py", timeout=4))
    assert smoke(triton).succeeded().finding("value-guessed")["message"].endswith("N = 16")
    assert smoke(triton).cells["code", "gfx942"]["cached"]


def test_a_flag_for_nvidias_hardware_is_off_where_the_launch_may_set_it(triton):
    body = "if USE_TMA:\n        tl.extra.cuda.absent(x)\n    tl.store(x, 1)"
    run = "def run(x):\n    tma = False\n    if x.ok():\n        tma = True\n    k[(1,)](x, 64, tma)\n"
    assert cell(triton, kernel("k", body, ", USE_TMA: tl.constexpr") + run)[0]["status"] == "passed"
