import shutil
from pathlib import Path

import pytest

from rocmenv.building import schedule
from rocmenv.building.builder import Builder
from rocmenv.building.cache import store
from rocmenv.building.cell import Cell
from rocmenv.building.probes.programs import PROBES
from rocmenv.building.running import runs as running
from rocmenv.building.running.devices import Devices
from rocmenv.project.config import Target
from rocmenv.toolchain import rocm_shell
from tests.support.overlays import fill
from tests.support.project import CHECKOUT
from tests.support.sources import bare, bare_target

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
    assert (probes_only.status, "no-project-code" in probes_only.stdout) == (1, True)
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


def test_run_with_no_gpu_is_skipped_with_the_runtimes_reason(shell):
    shell.write("a.hip", bare())
    shell.configure(rest=bare_target(run="touch ran"))
    run = shell.rocmenv("smoke", "--run", "--json").succeeded()
    assert [row(run, name) for name in ("code", "hip (run)", "code (run)")] == [
        ["passed"],
        ["skipped"],
        ["skipped"],
    ]
    assert "hipErrorNoDevice" in run.cells["code (run)", "gfx1100"]["reason"]
    assert not (shell.root / "ran").exists()
    assert shell.rocmenv("smoke", "--run", "--strict").status == 1


@pytest.fixture
def builder(shell, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", shell.env["XDG_CACHE_HOME"])
    toolchain = rocm_shell.of_environment(shell.env | {"HIP_VISIBLE_DEVICES": "4,2"}, "a test")
    with store.opened(reuse=True) as results:
        yield Builder(toolchain, results, jobs=1)


# The probes' own main(), over host memory: it shows that its inputs and its poison match the reference.
ON_THE_CPU = """#include <hip/hip_runtime_api.h>
#include <math.h>
#define hipSetDevice(...) 0
#define hipGetLastError() 0
#define hipDeviceSynchronize() 0
#define hipMalloc(at, size) !(*(at) = malloc(size))
#define hipMemcpy(to, from, size, kind) !memcpy(to, from, size)
#include "probe.h"
void compute(const float* a, const float* b, float* out) {
  for (int i = 0; i < WRITTEN; ++i) out[i] = sinf(a[i]) + expf(b[i]) * sqrtf(a[i]);
}
"""


@pytest.mark.parametrize(("written", "problems"), [(256, []), (0, ["left 256 of 256 outputs unwritten"])])
def test_a_program_that_writes_nothing_fails_the_comparison(shell, builder, written, problems):
    shell.write("cpu.cpp", ON_THE_CPU.replace("hip_runtime_api.h", "hip_runtime.h"))
    shell.run(
        "g++", "-D__HIP_PLATFORM_AMD__", f"-DWRITTEN={written}", f"-I{PROBES}", "cpu.cpp", "-lamdhip64"
    ).succeeded()
    outcome = running.check_program(builder, "hip", shell.root / "a.out", 0)
    assert [finding.message for finding in outcome.findings] == [
        f"the hip probe {p}, or wrote NaN" for p in problems
    ]


def test_a_probe_is_shown_only_its_own_device(shell, builder):
    shell.write("probe", '#!/bin/sh\necho "$HIP_VISIBLE_DEVICES $1" > seen\n')
    (shell.root / "probe").chmod(0o755)
    running.check_program(builder, "hip", shell.root / "probe", 1)
    assert (shell.root / "seen").read_text() == "2 0\n"  # The second entry of the fixture's mask.


def test_a_targets_gate_runs_on_the_matching_device_and_its_status_counts(shell, builder):
    gate = Target(name="t", sources=["a"], run="echo $HIP_VISIBLE_DEVICES > {arch}; test {arch} = gfx942")
    devices = Devices(["gfx1036", "gfx942:sramecc+:xnack-"])
    built = [Cell(target="t", arch=arch, status="passed") for arch in ("gfx942", "gfx1036", "gfx1200")]
    cells = schedule.run([running.target_cell(builder, gate, shell.root, cell, devices) for cell in built], 1)
    assert [cell.status for cell in cells] == ["passed", "failed", "skipped"]
    assert cells[1].findings[0].code == "run-failed"
    assert [(shell.root / arch).read_text() for arch in ("gfx942", "gfx1036")] == ["2\n", "4\n"]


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
