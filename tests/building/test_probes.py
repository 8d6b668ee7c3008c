import shutil
from pathlib import Path

import pytest

from tests.support.overlays import fill
from tests.support.project import CHECKOUT

SIX = ["gfx1036", "gfx1100", "gfx1151", "gfx1200", "gfx1201", "gfx942"]


def row(run, name):
    return [cell["status"] for (target, _), cell in run.cells.items() if target == name]


@pytest.mark.slow
def test_the_hello_example_for_six_archs(enter):
    shell = enter("hipblas", "hipblaslt")
    shutil.copytree(CHECKOUT / "examples/hello", shell.root, dirs_exist_ok=True)
    run = shell.rocmenv("smoke", "--probes", "--target", "saxpy", "--json").succeeded()
    assert row(run, "hip") == row(run, "saxpy") == ["passed"] * 6
    assert row(run, "matrix") == ["unsupported"] + ["passed"] * 5
    # nixpkgs' rocBLAS runs its gfx1030 kernels on a gfx1036.
    assert row(run, "hipblas") == row(run, "rocblas") == ["passed"] * 6
    library = Path(shell.env["ROCM_PATH"], "lib/hipblaslt/library")
    shipped = [any(library.rglob(f"TensileLibrary_lazy_{arch}.dat*")) for arch in SIX]
    assert row(run, "hipblaslt") == ["passed" if present else "unsupported" for present in shipped]
    assert [row(run, route) for route in ("hipcc", "clang++", "cmake", "g++")] == [["passed"]] * 4
    assert all(cell["cached"] for cell in shell.rocmenv("smoke", "--probes", "--json").cells.values())

    assert "own code" not in shell.rocmenv("smoke", "--target", "saxpy").succeeded().stdout
    shell.configure(SIX, ["hipblas", "hipblaslt"])
    probes_only = shell.rocmenv("smoke", "--strict")
    assert (probes_only.status, "not-checked" in probes_only.stdout) == (1, True)
    assert "None of the project's own code" in probes_only.stdout.splitlines()[-1]


def test_rocwmma_with_a_complete_copy(enter, complete_rocwmma):
    shell = enter("rocwmma", rest=f'[overrides]\nrocwmma = "{complete_rocwmma}"\n')
    run = shell.rocmenv("smoke", "--arch", "gfx1036,gfx1100,gfx1200,gfx942", "--json").succeeded()
    assert row(run, "rocwmma") == ["unsupported", "passed", "passed", "passed"]


HOLLOW_ROCWMMA = """namespace rocwmma {
using float16_t = _Float16;
struct matrix_a; struct matrix_b; struct accumulator; struct col_major; enum { mem_col_major };
template <class, int, int, int, class, class = void> struct fragment {};
template <class... T> __device__ void fill_fragment(T...) {}
template <class... T> __device__ void load_matrix_sync(T...) {}
template <class... T> __device__ void mma_sync(T...) {}
template <class... T> __device__ void store_matrix_sync(float* out, T...) { *out = 0; }
}"""


@pytest.mark.slow
def test_a_rocwmma_without_matrix_instructions_and_a_library_without_its_symbols_are_broken(enter, tmp_path):
    hollow = fill(tmp_path / "rocwmma", {"include/rocwmma/rocwmma.hpp": HOLLOW_ROCWMMA})
    unlinkable = fill(
        tmp_path / "hipfft", {"include/hipfft/hipfft.h": "", "lib/libhipfft.so": "not a library ("}
    )
    shell = enter("hipcub", rest=f'[overrides]\nrocwmma = "{hollow}"\nhipfft = "{unlinkable}"\n')
    run = shell.rocmenv("smoke", "--json")
    assert [row(run, name) for name in ("rocwmma", "hipfft", "hipcub", "rocprim")] == [["failed"]] * 2 + [
        ["passed"]
    ] * 2
    assert run.codes == ["component-broken"] * 2
    assert "no v_wmma or v_mfma" in str(run.json["findings"])


@pytest.mark.slow
def test_the_libraries_that_real_projects_ask_for_pass_their_probes(enter):
    names = ["rccl", "rocm-smi", "roctracer", "rocthrust"]
    shell = enter(*names)
    shell.configure(["gfx942"], names)
    run = shell.rocmenv("smoke", "--json").succeeded()
    assert [row(run, name) for name in (*names, "cmake")] == [["passed"]] * 5

    shell.configure(["gfx942"])
    shell.write("a.hip", "#include <rccl/rccl.h>\n")
    assert '"rccl"' in enter().rocmenv("smoke", "a.hip", "--json").finding("component-missing")["fix"]


@pytest.mark.slow
def test_a_cmake_package_that_does_not_work_fails_the_cmake_probe(enter, tmp_path):
    config = "lib/cmake/rocthrust/rocthrust-config.cmake"
    files = {"include/thrust/device_vector.h": "", config: "add_library(roc::rocthrust INTERFACE IMPORTED)\n"}
    prefix = fill(tmp_path / "rocthrust", files)
    shell = enter(rest=f'[overrides]\nrocthrust = "{prefix}"\n')
    assert row(shell.rocmenv("smoke", "--json"), "cmake") == ["passed"]
    with open(prefix / config, "a") as file:
        file.write("target_link_libraries(roc::rocthrust INTERFACE absent)\n")
    run = shell.rocmenv("smoke", "--json")
    assert (row(run, "cmake"), row(run, "rocthrust")) == (["failed"], ["passed"])
