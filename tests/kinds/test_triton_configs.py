"""Plain `smoke` on a `triton` target: every launch site, every autotune config, and what a module reads."""

import time

import pytest

from tests.support.sources import target
from tests.support.triton_sources import HEAD, MATMUL, kernel, launch, smoke

TYPED = {"signature": {"x": "*fp32"}}


def tuned(*configs, body="tl.store(x + tl.arange(0, N), 1)", more=""):
    listed = ", ".join(f"triton.Config({each})" for each in configs)
    return f"{HEAD}\n@triton.autotune([{listed}], key=[]{more}){kernel('k', body)}{launch('k', '')}"


def check(project, text, *arguments, **keys):
    project.write("k.py", text)
    project.configure(["gfx942"], rest=target(triton="k.py", **keys))
    return smoke(project, *arguments)


def verdict(project, *arguments):
    return project.rocmenv("diff", "--json", *arguments).json["archs"][0]["verdict"]


def test_a_later_config_is_compiled_and_counts_in_diff(triton):
    assert (
        check(triton, tuned("{'N': 64}", "{'N': 128}"), **TYPED).succeeded().json["cells"][0]["kernels"] == 1
    )
    triton.commit()
    check(triton, tuned("{'N': 128}", "{'N': 64}"), **TYPED)
    assert verdict(triton) == "identical"
    check(triton, tuned("{'N': 64}", "{'N': 256}"), **TYPED)
    assert verdict(triton) == "changed"
    assert check(triton, tuned("{'N': 64}", "{'N': 100}"), **TYPED).codes == ["compile-error"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (tuned("{'N': 64}", "{'N': 64}, maxnreg=128"), "option-unknown"),
        (
            tuned(*(f"{{'N': 64}}, num_stages={n}" for n in range(40)), "{'N': 8}, maxnreg=64"),
            "option-unknown",
        ),
        (HEAD + kernel("k") + launch("k", "64, maxnreg=n"), "option-unknown"),
        (HEAD + kernel("k") + launch("k", "64, num_ctas=2"), "compile-error"),
        (tuned(*(f"{{'N': 64}}, num_stages={n}" for n in range(33))), "not-checked"),
    ],
    ids=["config", "past the configs that are compiled", "launch", "value", "very many configs"],
)
def test_a_launch_that_would_raise_does_not_pass(triton, text, code):
    run = check(triton, text, **TYPED)
    assert (run.status, run.codes[0]) == (1, code)


def test_an_option_that_amd_is_never_given_is_no_fault(triton):
    prune = ", prune_configs_by={'early_config_prune': lambda configs, *_, **__: configs[:1]}"
    check(triton, tuned("{'N': 64}", "{'N': 64}, maxnreg=128", more=prune)).succeeded()
    run = "def run(x):\n    more = {} if tl.target_info.is_hip() else {'maxnreg': 64}\n"
    run += "    k[(1,)](x, 64, **more)\n"
    check(triton, HEAD + kernel("k") + run).succeeded()


def test_a_size_that_the_source_gives_is_never_made_smaller(triton):
    site = "\ndef run(a, b, c, k{}):\n    matmul[(1,)](a, b, c, k, k, {}, num_stages=3, num_warps=8)\n"
    assert check(triton, MATMUL + site.format("", 256)).codes == ["lds-overflow"]
    assert check(triton, MATMUL + site.format(", size=256", "size")).statuses == {
        ("code", "gfx942"): "skipped"
    }
    check(triton, MATMUL + site.format(", size", "size")).succeeded()


def test_a_guessed_type_does_not_earn_identical(triton):
    body = "value = 2.0\n    if x.dtype.element_ty == tl.float16:\n        value = {}\n    tl.store(x, value)"
    for keys, expected in (({}, "unchecked"), (TYPED, "identical")):
        check(triton, HEAD + kernel("k", body.format(1.0)) + launch("k"), **keys)
        triton.commit()
        check(triton, HEAD + kernel("k", body.format(3.0)) + launch("k"), **keys)
        assert verdict(triton) == expected


def test_ptx_is_placed_at_the_assembly(triton):
    ptx = 'tl.inline_asm_elementwise("cos.approx.f32 $0, $1;", "=f,f", [v], tl.float32, True, 1)'
    triton.write("helper.py", f"{HEAD}\n@triton.jit\ndef cos(v):\n    return {ptx}\n")
    run = check(
        triton, HEAD + "from helper import cos\n" + kernel("k", "tl.store(x, cos(tl.load(x)))") + launch("k")
    )
    assert (run.finding("ptx-asm")["file"], run.finding("ptx-asm")["line"]) == ("helper.py", 6)


def test_a_crash_of_the_compiler_fails_whatever_was_guessed(triton):
    crash = "\n@triton.constexpr_function\ndef crash():\n    import os\n    os.abort()\n"
    assert check(triton, HEAD + crash + kernel("k", "crash()") + launch("k", "n")).statuses == {
        ("code", "gfx942"): "failed"
    }


def test_the_last_stride_of_a_tensor_descriptor_is_one(triton):
    body = "d = tl.make_tensor_descriptor(x, [64, 64], [rows, step], [N, N])\n"
    body += "    d.store([0, 0], d.load([16, 0]))"
    check(triton, HEAD + kernel("k", body, ", rows, step") + launch("k", "16, n, n")).succeeded()


def test_a_gluon_kernel_is_built(triton):
    text = """from triton.experimental import gluon
import triton.experimental.gluon.language as gl

@gluon.jit
def k(x, N: gl.constexpr):
    gl.store(x + gl.arange(0, N, layout=gl.BlockedLayout([1], [64], [4], [0])), 1.0)
"""
    assert check(triton, text + launch("k", "256"), **TYPED).succeeded().json["cells"][0]["kernels"] == 1


def test_a_pointer_is_taken_to_be_within_2_gib_as_in_a_launch(triton):
    check(triton, HEAD + kernel("k", "tl.store(x + tl.arange(0, N), 1)") + launch("k", "256"), **TYPED)
    triton.commit()
    check(triton, HEAD + kernel("k", "tl.store(x + tl.arange(0, N), 2)") + launch("k", "256"), **TYPED)
    assert "buffer_store" in triton.rocmenv("diff", "--isa", "k").stdout


@pytest.mark.parametrize("keys", [{"constants": {"M": 64}}, {"signature": {"other.x": "*fp16"}}])
def test_a_key_that_matches_nothing_is_an_error(triton, keys):
    run = check(triton, HEAD + kernel("k") + launch("k"), **keys)
    assert (run.status, run.codes) == (2, ["target-invalid"])


READS = {
    "looked for": "path = pathlib.Path(f'tuned-{942}.txt')\n"
    "SIZE = int(path.read_text()) if path.exists() else 64",
    "listed": "SIZE = int(next((open(name).read() for name in glob.glob('tuned-*')), 64))",
}


@pytest.mark.parametrize("how", READS)
def test_the_cache_and_changed_follow_a_data_file_of_the_launchers_imports(triton, how):
    triton.write("settings.py", f"import glob, pathlib\n{READS[how]}\n")
    triton.write("api.py", "from k import k\nfrom settings import SIZE\n" + launch("k", "SIZE"))
    triton.write("k.py", HEAD + kernel("k"))
    triton.configure(["gfx942"], rest=target(triton=["k.py", "api.py"], **TYPED))
    triton.commit()
    time.sleep(0.02)
    smoke(triton).succeeded()
    assert smoke(triton).json["cells"][0]["cached"]
    assert smoke(triton, "--changed").succeeded().json["cells"] == []
    triton.write("tuned-942.txt", "100")
    assert smoke(triton).codes == smoke(triton, "--changed").codes == ["compile-error"]
    assert verdict(triton) == "regressed"


def test_a_launch_that_python_would_refuse_fails(triton):
    run = check(triton, HEAD + kernel("k", more=", n") + launch("k", "N=64"), **TYPED)
    assert "does not give n" in run.finding("compile-error")["message"]
    run = check(triton, tuned("{'N': 64}", "{'N': 128}").replace("(x, )", "(x, N=64)"), **TYPED)
    assert "both give N" in run.finding("compile-error")["message"]


def test_no_kernel_is_lost_to_a_name_that_looks_like_tritons_or_the_gpus(triton):
    text = HEAD + kernel("sigmoid", "tl.store(x, tl.sigmoid(tl.load(x)))") + kernel("fast")
    text += "USE_SEARCH = False\ndef run(x):\n    if USE_SEARCH:\n        fast[(1,)](x, 64)\n"
    assert check(triton, text, constants={"N": 64}, **TYPED).json["cells"][0]["kernels"] == 2


@pytest.mark.parametrize(
    ("edit", "is_sure"),
    [("o['num_warps'] = 2", True), ("o.update(num_warps=32)", False), ("if n: o['num_warps'] = 32", False)],
)
def test_options_from_a_dict_that_cannot_be_followed_are_guesses(triton, edit, is_sure):
    text = HEAD + kernel("k") + f"def run(x, n):\n    o = dict(N=64)\n    {edit}\n    k[(1,)](x, **o)\n"
    assert check(triton, text, **TYPED).succeeded().codes == ([] if is_sure else ["value-guessed"])
