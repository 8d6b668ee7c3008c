"""`smoke --run`, here and through runners. Its archs have no matrix unit, so hip is the only probe."""

import json
import signal
import time

import pytest

from rocmenv.running.runners import prefix_for
from tests.support.pretend_gpus import prefix, script, variables
from tests.support.project import ROCMENV
from tests.support.sources import bare, bare_target, target

RDNA, GCN = "gfx1030", "gfx906"


def configure(shell, runners=None, archs=(RDNA,), run="touch ran", **keys):
    shell.write("a.hip", bare())
    table = "".join(f"{json.dumps(key)} = {json.dumps(value)}\n" for key, value in (runners or {}).items())
    shell.configure(archs, rest=f"[runners]\n{table}{bare_target(run=run, **keys)}")


def smoke(shell, *arguments, **options):
    return shell.rocmenv("smoke", "--run", "--json", *arguments, **options)


def runs(run, arch=RDNA):
    return [run.statuses[f"{name} (run)", arch] for name in ("hip", "code")]


def test_with_no_gpu_the_runs_are_skipped_with_the_runtimes_reason(shell):
    configure(shell)
    run = smoke(shell)
    assert (run.status, runs(run)) == (1, ["skipped", "skipped"])
    assert "hipErrorNoDevice" in run.cells["code (run)", RDNA]["reason"]
    assert run.finding("not-checked")["severity"] == "error"
    assert not (shell.root / "ran").exists()


def test_each_gpu_of_the_arch_runs_each_program_alone(shell, pretend):
    configure(
        shell, archs=(RDNA, GCN, "gfx1010"), run="echo $HIP_VISIBLE_DEVICES >> {arch}; test {arch} = gfx1030"
    )
    machine = variables(pretend, f"{RDNA},{GCN}:xnack-,gfx1036,{RDNA}") | {"HIP_VISIBLE_DEVICES": "3,1,0"}
    run = smoke(shell, env=machine)
    assert [runs(run, arch) for arch in (RDNA, GCN, "gfx1010")] == [
        ["passed", "passed"],
        ["passed", "failed"],
        ["skipped", "skipped"],
    ]
    assert [(shell.root / arch).read_text() for arch in (RDNA, GCN)] == ["3\n0\n", "1\n"]
    assert run.finding("run-failed")["message"] == "the run command of code exited with status 1"
    assert not any(cell["emulated"] for cell in run.json["cells"])


def test_a_second_gpu_that_writes_nothing_fails_the_probe_and_is_named(shell, pretend):
    configure(shell, {RDNA: prefix(pretend, f"{RDNA},{RDNA}", "idle-1")})
    finding = smoke(shell).finding("wrong-result")
    assert finding["message"] == "the hip probe on device 1 left 256 of 256 outputs unwritten, or wrote NaN"
    assert finding["severity"] == "error"


def test_a_runner_gets_every_program_and_the_variables_reach_its_other_side(shell, pretend):
    # As a container does, it clears the environment.
    script(
        shell, "far away", f'echo "$1" >> calls; shift; sleep 0.3; exec env -i {prefix(pretend, RDNA)} "$@"'
    )
    configure(
        shell, {"gfx103*": "'./far away' '{arch} $(x) {root}'"}, run="echo $ROCMENV_ARCH $PRETEND_GPUS > ran"
    )
    run = smoke(shell).succeeded()
    assert runs(run) == ["passed", "passed"]
    assert (shell.root / "ran").read_text() == f"{RDNA} {RDNA}\n"
    assert (shell.root / "calls").read_text() == f"{RDNA} $(x) {shell.root}\n" * 3
    assert run.cells["hip (run)", RDNA]["seconds"] >= 0.3
    table = shell.rocmenv("smoke", "--run").stdout.splitlines()
    assert ["code", "(run)", "ran"] in [line.split() for line in table]


@pytest.mark.parametrize(
    ("gpus", "fault", "said"),
    [
        (GCN, "", f"found {GCN}, where this arch was wanted"),
        ("", "", "found no AMD GPU (hipErrorNoDevice)"),
        (RDNA, "crash", "was killed by SIGABRT"),
    ],
)
def test_a_runner_that_does_not_reach_its_arch_fails(shell, pretend, gpus, fault, said):
    configure(shell, {RDNA: prefix(pretend, gpus, fault)})
    run = smoke(shell)
    assert (run.status, runs(run)) == (1, ["failed", "failed"])
    assert said in run.finding("run-failed")["message"]
    assert not (shell.root / "ran").exists()


@pytest.mark.parametrize(
    ("runner", "said"), [("true", "did not start the program"), ("no-such-runner -x", "no-such-runner -x")]
)
def test_a_runner_that_starts_nothing_fails(shell, runner, said):
    configure(shell, {RDNA: runner})
    run = smoke(shell)
    assert (run.status, runs(run)) == (1, ["failed", "failed"])
    assert said in run.finding("run-failed")["message"]


@pytest.mark.parametrize(("later", "said"), [('exec {} "$@"', f"found {GCN}"), ("true", "did not start")])
def test_a_runner_is_checked_on_each_call(shell, pretend, later, said):
    first = f'if mkdir asked 2>/dev/null; then exec {prefix(pretend, RDNA)} "$@"; fi'
    script(shell, "queue", f"{first}\n{later.format(prefix(pretend, GCN))}")
    configure(shell, {RDNA: "./queue"}, run="true")
    run = smoke(shell)
    assert runs(run) == ["failed", "failed"]
    assert said in run.finding("run-failed")["message"]


def test_each_call_stays_within_the_gpus_that_it_is_granted(shell, pretend):
    grant = "granted=0,1; mkdir asked 2>/dev/null || granted=3,2"
    machine = prefix(pretend, ",".join([RDNA] * 4))
    script(shell, "queue", f'{grant}\nexec {machine} HIP_VISIBLE_DEVICES=$granted "$@"')
    configure(shell, {RDNA: "./queue"}, run="echo $HIP_VISIBLE_DEVICES $HSA_OVERRIDE_GFX_VERSION >> ran")
    assert runs(smoke(shell, env={"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}).succeeded()) == ["passed", "passed"]
    assert (shell.root / "ran").read_text() == "3\n2\n"


def test_a_runtime_that_crashes_while_listing_this_machines_gpus_fails(shell, pretend):
    configure(shell)
    run = smoke(shell, env=variables(pretend, RDNA, "crash"))
    assert (run.status, runs(run)) == (1, ["failed", "failed"])
    assert run.finding("run-failed")["message"] == "the listing of the GPUs was killed by SIGABRT"


def test_a_runtime_that_hangs_while_listing_fails(shell, pretend):
    configure(shell, {RDNA: prefix(pretend, RDNA)})
    smoke(shell).succeeded()  # So that no build meets the limit.
    configure(shell, {RDNA: prefix(pretend, RDNA, "hang")})
    run = smoke(shell, "--timeout", "2")
    assert (run.status, runs(run)) == (1, ["failed", "failed"])
    assert run.finding("timeout")["message"].startswith("the listing of the GPUs through the runner")


def slow_to_cancel(shell, pretend, **keys):
    """Like srun, its job is in another session, and cancelling that takes a moment."""
    job = f'setsid {prefix(pretend, RDNA)} "$@" &'
    script(shell, "srun", f"trap 'sleep 1; kill $!; touch cancelled; exit 1' TERM\n{job}\nwait $!")
    script(shell, "wrapper", './srun "$@"; exit')
    configure(shell, {RDNA: "./wrapper"}, run="touch started; exec sleep 600", **keys)


def test_a_time_out_reaches_the_runner_and_names_the_target(shell, pretend):
    slow_to_cancel(shell, pretend, timeout=3)
    run = smoke(shell)
    assert run.finding("timeout")["message"] == "the run command of code ran past its time limit"
    assert (shell.root / "cancelled").exists()


def test_ctrl_c_reaches_the_runner(shell, pretend):
    slow_to_cancel(shell, pretend)
    with shell.start(
        *ROCMENV, "smoke", "--run", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as child:
        while not (shell.root / "started").exists():
            assert child.poll() is None
            time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        child.communicate(timeout=60)
    assert child.returncode == 130
    assert (shell.root / "cancelled").exists()


@pytest.mark.parametrize(("level", "code"), [(None, "gpu-not-targeted"), ("0", "run-failed")])
def test_a_crash_is_explained_by_the_runtimes_log(shell, pretend, level, code):
    says = "test $AMD_LOG_LEVEL = 0 || echo 'No compatible code objects found for: gfx1030'"
    configure(shell, {RDNA: prefix(pretend, RDNA)}, run=f"{says}; kill -SEGV $$")
    run = smoke(shell, env={"AMD_LOG_LEVEL": level})
    assert run.codes == [code]
    assert ("was killed by SIGSEGV" in run.finding(code)["message"]) == (code == "run-failed")


def test_a_build_that_the_next_arch_overwrites_is_run_first(shell, pretend):
    shell.write("a.hip", bare())
    build = "{rocm}/bin/hipcc -nogpuinc -nogpulib -c a.hip --offload-arch={arch} -o a.o; echo {arch} > built"
    targets = target("make", command=build, artifacts="a.o", run="grep -x {arch} built")
    targets += bare_target("generated", prepare="echo {arch} > made", run="grep -x {arch} made")
    shell.configure((RDNA, GCN), rest=f'[runners]\n"*" = "{prefix(pretend, "{arch}")}"\n{targets}')
    statuses = smoke(shell).succeeded().statuses
    assert {statuses[f"{name} (run)", arch] for name in ("make", "generated") for arch in (RDNA, GCN)} == {
        "passed"
    }


def test_targets_are_built_in_their_order_and_run_before_the_next_prepare(shell, pretend):
    shell.write("a.hip", bare(before='#include "made.h"'))
    targets = bare_target("first", prepare="echo //1 > made.h", run="grep 1 made.h")
    targets += bare_target("user", run="grep 1 made.h") + bare_target("last", prepare="echo //2 > made.h")
    shell.configure([RDNA], rest=f'[runners]\n{RDNA} = "{prefix(pretend, RDNA)}"\n{targets}')
    assert smoke(shell).succeeded().statuses["user (run)", RDNA] == "passed"


def test_a_run_with_none_of_the_projects_code_says_so(shell, pretend):
    configure(shell, {RDNA: prefix(pretend, RDNA)}, run=False)
    assert "none of the project's own code was run" in smoke(shell).finding("not-checked")["message"]


@pytest.mark.parametrize(
    ("arch", "expected"),
    [
        ("gfx942", "name"),
        ("gfx942:xnack+", "mode"),
        ("gfx90a", "glob"),
        ("gfx1100", "pair"),
        ("gfx1200", None),
    ],
)
def test_a_name_beats_a_glob_and_the_first_glob_the_rest(arch, expected):
    keys = {
        "gfx9*": "glob",
        "gfx90*": "late",
        "gfx942": "name",
        "gfx942:xnack+": "mode",
        "gfx1100,gfx1101": "pair",
    }
    assert prefix_for(arch, keys) == expected


def test_a_fault_on_the_gpu_gets_its_next_step(shell, pretend):
    configure(shell, {RDNA: prefix(pretend, RDNA)}, run="echo 'Memory access fault by GPU node-1'; exit 1")
    assert "AMD_SERIALIZE_KERNEL" in smoke(shell).finding("run-failed")["fix"]
