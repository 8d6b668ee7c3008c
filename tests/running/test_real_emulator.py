"""Real machine code on AMD's emulator, under the real runtime."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.project import CHECKOUT, ROCMENV
from tests.support.sources import KERNEL, STRAY_ACCESSES, STRAY_MESSAGES, target

ARCHS = ["gfx1100", "gfx1201", "gfx942"]


@pytest.fixture
def emulator():
    prefix = os.environ.get("ROCMENV_TEST_EMULATOR")
    if not prefix:
        pytest.skip("no package here has AMD's emulator: set ROCMENV_TEST_EMULATOR to the prefix of rocjitsu")
    return Path(prefix)


def emulate(shell, emulator, *arguments):
    path = f"{shell.env['PATH']}:{emulator}/bin"
    return shell.rocmenv("smoke", "--emulate", "--json", *arguments, env={"PATH": path})


def row(run, name, archs=ARCHS):
    return [run.statuses[f"{name} (run)", arch] for arch in archs]


def test_the_gate_example_builds_for_both_wave_sizes(shell):
    shutil.copytree(CHECKOUT / "examples/gate", shell.root, dirs_exist_ok=True)
    run = shell.rocmenv("smoke", "--json", "--arch", "gfx1100,gfx942").succeeded()
    assert [cell["kernels"] for cell in run.json["cells"]] == [1] * 4


def test_the_gate_passes_everywhere_and_its_twin_fails_on_wave64(emulator, shell):
    shutil.copytree(CHECKOUT / "examples/gate", shell.root, dirs_exist_ok=True)
    before = set(Path("/tmp").glob("rocjitsu*"))
    run = emulate(shell, emulator)
    assert row(run, "hip") == row(run, "matrix") == row(run, "sum") == ["passed"] * 3
    assert row(run, "faulty") == ["passed", "passed", "failed"]
    assert run.finding("run-failed")["excerpt"] == "8 of 8 sums are wrong"
    assert set(Path("/tmp").glob("rocjitsu*")) == before


def test_the_poison_shows_a_kernel_that_was_not_launched(emulator, shell):
    shutil.copytree(CHECKOUT / "examples/gate", shell.root, dirs_exist_ok=True)
    shell.write("check.hip", (shell.root / "check.hip").read_text().replace("  block_sum<<<", "  // <<<"))
    run = emulate(shell, emulator, "--target", "sum", "--arch", "gfx1201")
    assert "nan" in Path(run.finding("run-failed")["log"]).read_text()


def test_the_sanitizer_finds_stray_accesses_and_races(emulator, shell):
    shell.write("a.hip", STRAY_ACCESSES)
    ways = ["well", "race", *STRAY_MESSAGES]
    shell.configure(ARCHS, rest="".join(target(how, sources="a.hip", run=["{program}", how]) for how in ways))
    run = emulate(shell, emulator)
    assert row(run, "well") == row(run, "out-of-bounds") == ["passed"] * 3
    assert row(run, "lds-race") == ["passed", "unsupported", "passed"]
    race = run.finding("lds-race")
    assert (race["line"], race["also"], race["archs"]) == (7, ["a.hip:6"], ["gfx1100", "gfx942"])
    found = [f for f in run.json["findings"] if f["code"] == "out-of-bounds"]
    assert [(f["message"].partition(", near")[0], f["archs"]) for f in found] == [
        (message, ARCHS) for message in STRAY_MESSAGES.values()
    ]


def test_pinned_and_pitched_memory_is_guarded_and_a_reset_is_no_fault(emulator, shell):
    main = """int main(int, char** argv) {
      float* at; size_t pitch; char how = *argv[1];
      if (how == 'h' ? hipHostMalloc(&at, 256) : hipMallocPitch((void**)&at, &pitch, 250, 1)) return 2;
      fill<<<1, how == 'r' ? 64 : how == 'l' ? 2048 : 65>>>(at);
      return hipDeviceReset(); }"""
    shell.write("a.hip", KERNEL + main)
    ways = {"reset": "passed", "host": "failed", "pitch": "failed", "large": "passed"}
    shell.configure(["gfx1100"], rest="".join(target(w, sources="a.hip", run=["{program}", w]) for w in ways))
    run = emulate(shell, emulator)
    assert {how: run.statuses[f"{how} (run)", "gfx1100"] for how in ways} == ways
    assert set(run.codes) == {"out-of-bounds", "too-many-threads"}


def test_a_program_for_another_arch_is_explained(emulator, shell):
    main = "int main() { float* at; (void)hipMalloc(&at, 4); fill<<<1, 1>>>(at); return hipGetLastError(); }"
    shell.write("a.hip", KERNEL + main)
    shell.run("hipcc", "--offload-arch=gfx1030", "a.hip").succeeded()
    shell.configure(["gfx1201"], rest=target(sources="a.hip", run="./a.out"))
    assert emulate(shell, emulator).codes == ["gpu-not-targeted"]


def test_library_probes_wait_to_be_asked_for_and_a_program_links_the_library(emulator, enter):
    shell = enter("hipblas")
    main = "int main() { hipblasHandle_t handle; return hipblasCreate(&handle); }"
    shell.write("a.hip", f"{KERNEL}#include <hipblas/hipblas.h>\n{main}")
    shell.configure(["gfx1201"], ["hipblas"], target(sources="a.hip", run=True))
    run = emulate(shell, emulator).succeeded()
    assert ("hipblas (run)", "gfx1201") not in run.cells
    assert row(run, "code", ["gfx1201"]) == ["passed"]
    assert row(emulate(shell, emulator, "--probes").succeeded(), "hipblas", ["gfx1201"]) == ["passed"]


def test_its_own_fault_in_rocwmma_is_blamed_on_it(emulator, enter, complete_rocwmma):
    shell = enter("rocwmma", rest=f'[overrides]\nrocwmma = "{complete_rocwmma}"\n')
    shell.configure(ARCHS, ["rocwmma"], f'[overrides]\nrocwmma = "{complete_rocwmma}"\n')
    run = emulate(shell, emulator).succeeded()
    assert row(run, "rocwmma") == ["unsupported", "passed", "passed"]
    assert run.finding("wrong-result")["message"].startswith("the emulator cannot be trusted with rocwmma")


def test_doctor_beside_it_and_under_it(emulator, shell, tmp_path):
    path = f"{shell.env['PATH']}:{emulator}/bin"
    beside = shell.rocmenv(
        "doctor", "--json", "--arch", ",".join([*ARCHS, "gfx1036"]), env={"PATH": path}
    ).json
    assert (beside["can_emulate"], beside["can_run"]) == (ARCHS, False)

    def under(arch):
        config = next((emulator / "share/rocjitsu/configs").glob("gfx942*_kmd.json"))
        launcher = [emulator / "bin/rocjitsu", "--config", config, "--"]
        env = {"ROCJITSU_RUNTIME_DIR": tmp_path}
        return shell.run(*launcher, *ROCMENV, "doctor", "--json", "--arch", arch, env=env)

    run = under("gfx942:xnack-")
    assert [gpu["arch"] for gpu in run.json["gpus"]] == ["gfx942"]
    assert (run.codes, run.json["cannot_run_because"]) == ([], "the GPU is emulated")
    assert "HSA_XNACK=1" in under("gfx942:xnack+").finding("gpu-not-targeted")["fix"]
