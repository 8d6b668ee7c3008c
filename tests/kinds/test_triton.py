"""`triton` targets, through the real Triton."""

import shutil
import time

import pytest

from rocmenv.kinds.triton.kernels import Index, launching_files
from tests.support.project import CASES, CHECKOUT
from tests.support.sources import target
from tests.support.triton_sources import HEAD, MATMUL, about, kernel, launch, smoke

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
def roots(project):
    shutil.copy(CASES / "sources/triton_ptx.py", project.root)


def root_target(kernel):
    return target(kernel, triton=f"triton_ptx.py:{kernel}", signature={"*": "*fp32"}, constants={"N": 64})


def test_triton_ptx_fails_every_time_and_a_refused_arch_is_unsupported(triton, roots):
    triton.configure(["gfx1200", "gfx1036"], rest=root_target("fast_root") + root_target("portable_root"))
    run = smoke(triton)
    assert list(run.statuses.values()) == ["failed", "unsupported", "passed", "unsupported"]
    assert run.finding("ptx-asm")["file"] == "triton_ptx.py"
    assert "ptx-asm" in smoke(triton, "--target", "fast_root", "--arch", "gfx1200").codes
    assert not list(triton.root.rglob("__pycache__"))


def test_triton_with_many_parameters_and_wrappers(triton, roots):
    triton.write("pkg/__init__.py", "")
    triton.write("pkg/helper.py", "import triton\n@triton.jit\ndef twice(x):\n    return 2 * x\n")
    triton.write("pkg/tuned.py", TUNED)
    keys = {"triton": "pkg/tuned.py:wide", "signature": {"*": "*fp16", "stride_*": "i64", "scale": "fp32"}}
    targets = [
        target("good", **keys, constants={"EVEN": True}),
        target("empty", **keys, constants={"EV*": False}),
        target("heuristic", **keys),
        target("unset", triton="triton_ptx.py:portable_root"),
        target("misspelt", triton="triton_ptx.py:portable"),
    ]
    triton.configure(["gfx942"], rest="".join(targets))
    run = smoke(triton)
    assert list(run.statuses.values()) == ["passed", "failed", "passed", "skipped", "failed"]
    assert run.codes == ["empty-kernel", "target-invalid", "not-checked", "not-checked", "kernel-skipped"]
    assert run.finding("kernel-skipped")["message"] == "portable_root needs a value for N"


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
    keys = {"triton": "asking.py:tuned", "signature": {"x_ptr": "*fp32"}}
    targets = [target(name, **keys, constants=given) for name, given in settings.items()]
    triton.configure(["gfx942"], rest="".join(targets))
    run = smoke(triton)
    assert list(run.statuses.values()) == ["passed", "failed", "failed"]
    assert run.codes == ["lds-overflow", "compile-error"]


def test_without_triton_it_is_skipped_with_the_reason_and_does_not_pass(shell, roots):
    shell.configure(rest=root_target("portable_root"))
    run = smoke(shell, "--target", "portable_root")
    (cell,) = run.cells.values()
    assert cell["status"] == "skipped"
    assert "Triton is not installed" in cell["reason"]
    assert (run.status, run.codes) == (1, ["not-checked"])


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


def test_32_warps_are_too_many_threads_only_where_a_warp_has_64(triton, roots):
    keys = {"signature": {"*": "*fp32"}, "constants": {"N": 4096, "num_warps": 32}}
    triton.configure(["gfx1100", "gfx942"], rest=target(triton="triton_ptx.py:portable_root", **keys))
    run = smoke(triton)
    assert list(run.statuses.values()) == ["passed", "failed"]
    assert run.codes == ["too-many-threads", "not-checked"]
    assert run.json["coverage"]["not_checked"] == ["triton_ptx.py:fast_root"]


def test_the_triton_example_with_torch(shell):
    shell.env["PATH"] = "/opt/torch/bin:" + shell.env["PATH"]
    shutil.copytree(CHECKOUT / "examples/triton", shell.root, dirs_exist_ok=True)
    run = smoke(shell, "--target", "ops", "--arch", "gfx942").succeeded()
    assert run.cells["ops", "gfx942"]["status"] == "passed"
    assert run.cells["ops", "gfx942"]["kernels"] == 2
    assert "BLOCK = 64" in run.json["findings"][0]["message"]

    source = shell.root / "ops/softmax.py"
    source.write_text(source.read_text().replace("16 if torch.version.hip", "32 if torch.version.hip"))
    assert "too-many-threads" in smoke(shell, "--target", "ops", "--arch", "gfx942").codes


def test_text_tells_kernels_from_helpers_through_imports_and_aliases(project):
    project.write("pkg/__init__.py", "from .kernels import first as renamed\n")
    helpers = kernel("stores") + kernel("returns", "return x")
    kernels = kernel("first", "stores(x, N)") + kernel("second") + kernel("exported")
    project.write("pkg/kernels.py", HEAD + helpers + kernels)
    project.write("a.py", "from pkg import renamed\n" + launch("renamed"))
    project.write("b.py", "import pkg.kernels as k\nchosen = k.second if 1 else None\n" + launch("chosen"))
    project.write("c.py", "import numba\n@numba.jit\ndef first(x): pass\n" + launch("first"))
    found = Index(project.root).kernels_of([project.root / "pkg/kernels.py"])
    sites = {each.name: [site.file.name for site in each.sites] for each in found}
    assert sites == {"first": ["a.py"], "second": ["b.py"], "exported": []}
    launching = launching_files(project.root, sorted(project.root.rglob("*.py")))
    assert [file.name for file in launching] == ["a.py", "b.py"]


ROOT = 'tl.inline_asm_elementwise("sqrt.approx.f32 $0, $1;", "=f,f", [tl.load(x)], tl.float32, True, 1)'
PTX = f"tl.store(x, {ROOT})"


def test_a_guess_can_skip_a_kernel_and_only_a_sure_fault_fails_it(triton):
    either = f"if FAST:\n        {PTX}\n    else:\n        tl.store(x, 1)"
    parts = [
        kernel("sound", more=", num_warps: tl.constexpr"),
        launch("sound", "triton.next_power_of_2(n), num_warps=n"),
        kernel("picky", "tl.static_assert(N == 8)\n    tl.store(x + tl.arange(0, N), 1)"),
        launch("picky", "n"),
        kernel("idle", "if N > 64:\n        tl.store(x, 1)") + launch("idle", "n"),
        kernel("odd") + launch("odd", "100"),
        kernel("typo", "tl.stor(x + tl.arange(0, N), 1)") + launch("typo", "n"),
        kernel("wide") + launch("wide", "n, **dict(num_warps=32)"),
        kernel("guarded", either, ", FAST: tl.constexpr") + launch("guarded", "1, x.is_fast"),
        kernel("nvidia", PTX),
        "def run(x):\n    if tl.target_info.is_cuda():\n        nvidia[(1,)](x, 1)\n",
    ]
    triton.write("lib/all.py", HEAD + "".join(parts))
    triton.write("lib/ptx.py", HEAD + kernel("fast", PTX) + launch("fast", "n"))
    triton.write("lib/needy.py", HEAD + "import absent_package\n" + kernel("needy"))
    triton.write("lib/left_out.py", HEAD + "(")
    triton.configure(["gfx942"], rest=target(triton="lib/*.py", exclude="lib/left_out.py"))
    run = smoke(triton)
    assert run.cells["code", "gfx942"]["kernels"] == 1
    names = ("picky", "idle", "guarded", "odd", "typo", "wide", "nvidia")
    expected = [["kernel-skipped"]] * 3 + [["compile-error"]] * 2 + [["too-many-threads"], []]
    assert [about(run, name) for name in names] == expected
    assert [f["file"] for f in run.json["findings"] if f["code"] == "ptx-asm"] == ["lib/ptx.py"]
    assert about(run, "the import fails with ModuleNotFoundError") == ["kernel-skipped"]


def test_the_line_of_a_skipped_kernel_gets_it_checked(triton):
    triton.write("k.py", HEAD + kernel("known") + launch("known") + kernel("unknown"))
    triton.configure(rest=target(triton="k.py"))
    run = smoke(triton)
    (cell,) = run.cells.values()
    assert (run.status, cell["status"], cell["kernels"]) == (1, "skipped", 1)
    triton.configure(rest=target(triton="k.py", exclude=["k.py:unknown"]))
    smoke(triton).succeeded()
    line = run.finding("kernel-skipped")["fix"].split("`")[1]
    triton.configure(rest=f"{target(triton='k.py')}{line}\n")
    assert smoke(triton, "--strict").succeeded().cells["code", "gfx1100"]["kernels"] == 2


def test_a_package_is_imported_again_only_when_an_input_changes(triton):
    triton.write("src/pkg/__init__.py", "from pkg.add import run_add\n")
    triton.write("src/pkg/sizes.py", "import os\nSIZE = int(os.environ.get('TILE', 64))\n")
    triton.write(
        "src/pkg/add.py", HEAD + "from pkg.sizes import SIZE\n" + kernel("add") + launch("add", "SIZE")
    )
    triton.write("src/pkg/loose/fill.py", HEAD + "from .. import sizes\n" + kernel("fill") + launch("fill"))
    triton.configure(["gfx1100", "gfx942"], rest=target(triton="src/**/*.py"))

    def check(**variables):
        time.sleep(0.02)  # A file that is newer than the run is not cached.
        run = smoke(triton, env=variables)
        return [cell["kernels"] for cell in run.cells.values()], run.cells["code", "gfx942"]["cached"]

    assert check() == ([2, 2], False)
    assert check() == ([2, 2], True)
    assert check(TILE="100") == ([1, 1], False)
    triton.write("src/pkg/sizes/__init__.py", "SIZE = 32\n")
    assert check(TILE="100") == ([2, 2], False)
    triton.write("src/pkg/sizes/__init__.py", "SIZE = 33\n")
    assert check(TILE="100") == ([1, 1], False)


def test_an_import_may_choose_by_arch_or_crash_or_hang_and_the_rest_is_built(triton):
    choice = "SIZE = 64 if triton.runtime.driver.active.get_current_target().arch == 'gfx942' else 100\n"
    triton.write("pkg/__init__.py", "")
    triton.write("pkg/crash.py", HEAD + "import os\nos.abort()\n" + kernel("crash"))
    triton.write("pkg/sized.py", HEAD + choice + kernel("sized") + launch("sized", "SIZE"))
    hang = "\n@triton.constexpr_function\ndef wait():\n    import time\n    time.sleep(600)\n"
    triton.write(
        "hang.py", HEAD + hang + kernel("hang", "wait()") + launch("hang") + kernel("ok") + launch("ok")
    )
    hanging = target("hang", triton="hang.py", timeout=8, archs=["gfx942"])
    triton.configure(["gfx1100", "gfx942"], rest=target(triton="pkg/*.py") + hanging)
    run = smoke(triton)
    assert [cell["kernels"] for cell in run.cells.values()] == [0, 1, 1]
    assert set(run.statuses.values()) == {"failed"}
    assert run.finding("timeout")["file"] == "hang.py"


def test_only_what_a_file_reaches_is_planned(triton):
    triton.write("sizes.py", "SIZE = 64\n")
    triton.write("a.py", HEAD + "import sizes\n" + kernel("a") + launch("a"))
    triton.write("b.py", HEAD + kernel("b") + kernel("c"))
    triton.write("caller.py", "from b import b, c\n" + launch("b") + launch("c"))
    triton.write("other.py", "")
    triton.configure(rest=target(triton=["a.py", "b.py"]))
    runs = [smoke(triton, name) for name in ("sizes.py", "caller.py")]
    assert [[cell["kernels"] for cell in run.cells.values()] for run in runs] == [[1], [2]]
    run = smoke(triton, "other.py")
    assert (run.status, run.finding("usage")["message"]) == (2, "no Triton kernel is launched in other.py")
    assert "rocmenv.toml" not in run.stdout


def test_two_checkouts_give_the_same_code(triton):
    for folder in ("one", "another"):
        triton.write(f"{folder}/k.py", HEAD + kernel("k") + launch("k"))
    triton.configure(rest=target(triton="*/k.py"))
    smoke(triton).succeeded()
    first, second = (path.read_bytes() for path in triton.cache.glob("results/*.hsaco"))
    assert first == second


@pytest.mark.parametrize(
    ("text", "status"),
    [("@triton.jit\ndef old(x, **meta):\n    pass\n", "failed"), ("len(1)\n", "skipped")],
    ids=["refused by Triton", "another TypeError"],
)
def test_a_function_that_triton_refuses_fails_its_file(triton, text, status):
    triton.write("k.py", HEAD + text + kernel("k") + launch("k"))
    triton.configure(["gfx942"], rest=target(triton="k.py"))
    assert smoke(triton).statuses == {("code", "gfx942"): status}


def test_a_kernel_is_checked_though_its_package_imports_an_unbuilt_extension(triton):
    triton.write("lib/__init__.py", "import unbuilt_extension\nSIZE = 4\n")
    triton.write("lib/free.py", HEAD + kernel("free") + launch("free"))
    tied = kernel("tied", "unbuilt_extension.fill(x)") + launch("tied")
    triton.write("lib/tied.py", HEAD + "from lib import unbuilt_extension\n" + tied)
    triton.configure(["gfx942"], rest=target(triton="lib/*.py"))
    run = smoke(triton)
    assert (run.cells["code", "gfx942"]["kernels"], run.json["coverage"]["not_checked"]) == (
        1,
        ["lib/tied.py:tied"],
    )
    assert about(run, "the import fails with ModuleNotFoundError") == ["kernel-skipped"]


@pytest.mark.parametrize("declared", ["_C", "other", "_C.inner", "ops._C"])
def test_a_stub_stands_only_for_an_extension_that_the_project_declares(triton, declared):
    triton.write("setup.py", f'setup(ext_modules=[CUDAExtension("lib.{declared}", ["a.cu"])])')
    triton.write("lib/__init__.py", "")
    triton.write("lib/k.py", HEAD + "import lib._C\n" + kernel("k") + launch("k"))
    triton.configure(["gfx942"], rest=target(triton="lib/*.py"))
    run = smoke(triton)
    assert (run.cells["code", "gfx942"]["status"] == "passed") == (declared == "_C")


@pytest.mark.parametrize(
    ("start", "status"),
    [
        ("from ._version import __version__, git_version", "passed"),
        ("from .lib import __version__", "failed"),
        ("from .other_version import __version__", "failed"),
        ("import importlib.metadata as m\n__version__ = m.version('My_Lib')", "passed"),
        ("import importlib.metadata as m\n__version__ = m.version('another')", "skipped"),
    ],
)
def test_a_stub_stands_for_the_version_that_only_an_install_would_give(triton, start, status):
    triton.write("pyproject.toml", 'name = "my-lib"\nname = "lib"\nversion_file = "lib/_version.py"\n')
    triton.write("lib/__init__.py", start)
    triton.write("lib/k.py", HEAD + "from lib import __version__\n" + kernel("k") + launch("k"))
    triton.configure(["gfx942"], rest=target(triton="lib/*.py"))
    assert smoke(triton).statuses == {("code", "gfx942"): status}


def test_a_helper_of_a_function_that_is_given_to_jit_is_no_kernel(project):
    plain = "def outer(x):\n    inner(x, 1)\nouter = triton.jit(outer)\n"
    project.write("k.py", HEAD + kernel("inner") + plain)
    assert [each.name for each in Index(project.root).kernels_of([project.root / "k.py"])] == ["outer"]


def test_a_module_may_ask_for_the_gpus_size_and_put_tensors_on_it_as_it_is_imported(shell):
    shell.env["PATH"] = "/opt/torch/bin:" + shell.env["PATH"]
    asks = """import torch
assert torch.cuda.get_device_properties("cuda").multi_processor_count > 0
assert triton.runtime.driver.active.utils.get_device_properties(0)["max_shared_mem"] == 65536
assert torch.arange(3, device="cuda:0").cuda().to(torch.device("cuda")).sum() == 3
"""
    shell.write("k.py", HEAD + asks + kernel("sized", "tl.store(x, N)") + launch("sized", "64"))
    shell.configure(["gfx942"], rest=target(triton="k.py"))
    assert smoke(shell).statuses == {("code", "gfx942"): "passed"}


def test_a_change_builds_only_the_files_that_it_reaches(triton):
    triton.write("sizes.py", "SIZE = 64\n")
    triton.write("a.py", HEAD + "from sizes import SIZE\n" + kernel("a") + launch("a", "SIZE"))
    triton.write("b.py", HEAD + kernel("b", "tl.stor(x, 1)") + launch("b"))
    triton.configure(["gfx942"], rest=target(triton=["a.py", "b.py"]))
    triton.commit()
    triton.write("sizes.py", "SIZE = 32\n")
    assert smoke(triton, "--changed").succeeded().cells["code", "gfx942"]["kernels"] == 1
    assert smoke(triton).status == 1
