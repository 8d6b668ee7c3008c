"""The runtime check, on small real shared libraries that go wrong in each way."""

import subprocess
from dataclasses import replace

import pytest

from rocmenv.gpu.kfd import Gpu
from rocmenv.jobs.doctor.check import Context
from rocmenv.jobs.doctor.checks import gpu_targets, runtime
from rocmenv.jobs.doctor.facts import host, runtime_probe
from rocmenv.jobs.doctor.facts.machine import Machine
from rocmenv.jobs.doctor.facts.machine import gather as gather_machine
from tests.support.doctor import install, only

pytestmark = pytest.mark.testbed

RUNTIME = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef HELPER
int helper(void);
int use(void) { return helper(); }
#endif
int hipInit(unsigned flags) {
  int mode = atoi(getenv("MODE") ?: "0");
  printf("a log line with no end"), fflush(stdout);
  if (mode == -1) raise(SIGSEGV);
  if (mode == -2) pause();
  return mode;
}
int hipGetDeviceCount(int *count) { *count = 2; return 0; }
const char *hipGetErrorName(int status) { return status == 3 ? "hipErrorNotInitialized" : "hipErrorOther"; }
int hipGetDevicePropertiesR0600(char *out, int device) {
  strcpy(out, "Radeon"), strcpy(out + 1160, device ? "gfx90a:sramecc+:xnack-" : "gfx1036");
  return 0;
}
"""
NO_GPU = Machine(host.Host(), {}, [], True, {})
ONE_GPU = Machine(host.Host(), {}, [Gpu(1, "gfx1100")], True, {"/dev/kfd": "ok"})


@pytest.fixture(scope="module")
def libs(tmp_path_factory):
    root = tmp_path_factory.mktemp("libs")

    def build(name, source, *flags):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        command = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", name, *flags]
        subprocess.run(command, input=source, text=True, check=True, cwd=root)

    for folder, version in (("new", "GLIBCXX_3.4.99"), ("old", "GLIBCXX_3.4.1")):
        (root / "map").write_text(f"{version} {{ helper; }};")
        build(f"{folder}/libhelper.so", "int helper(void) { return 0; }", "-Wl,--version-script=map")
    build("good/lib/libamdhip64.so.7", RUNTIME)
    build("needy/lib/libamdhip64.so.7", RUNTIME, "-DHELPER", "-Lnew", "-lhelper")
    build("unlinked/lib/libamdhip64.so.7", RUNTIME, "-DHELPER")
    build("hollow/lib/libamdhip64.so.7", "int nothing;")
    return root


def judged(root, machine=NO_GPU, **env):
    toolchain = install(root)
    return runtime.judge(runtime_probe.load(toolchain, env), toolchain, machine)


def test_working(libs):
    outcome = judged(libs / "good")
    assert (outcome.findings, outcome.cannot_run) == ([], None)
    assert "2 devices: gfx1036, gfx90a" in outcome.summary


def test_absent(tmp_path):
    assert "rocm-hip-runtime" in only(judged(tmp_path), "runtime-missing", "error").fix


@pytest.mark.parametrize(
    ("name", "said"),
    [("needy", "needs libhelper.so"), ("unlinked", "symbol helper"), ("hollow", "symbol hipInit")],
)
def test_a_dependency_or_symbol_is_missing(libs, name, said):
    assert said in only(judged(libs / name), "shared-library-missing", "error").message


def test_a_libstdcxx_that_is_too_old(libs):
    assert judged(libs / "needy", LD_LIBRARY_PATH=str(libs / "new")).findings == []
    outcome = judged(libs / "needy", LD_LIBRARY_PATH=str(libs / "old"))
    assert "GLIBCXX_3.4.99" in only(outcome, "host-stdlib", "error").message


def test_hipinit_fails(libs):
    finding = only(judged(libs / "good", MODE="3"), "runtime-init-failed", "error")
    assert "hipInit fails with hipErrorNotInitialized" in finding.message


def test_no_device_is_a_fault_only_where_the_kernel_shows_one(libs):
    outcome = judged(libs / "good", MODE="100")
    assert (outcome.findings, outcome.cannot_run) == ([], "the runtime finds no device")
    only(judged(libs / "good", ONE_GPU, MODE="100"), "no-visible-gpu", "error")


@pytest.mark.parametrize(("mode", "seconds", "ended"), [("-1", 15, "crashed"), ("-2", 1.5, "timed-out")])
def test_a_crash_or_a_hang_is_the_childs(libs, mode, seconds, ended):
    load = runtime_probe.load_first(
        [str(libs / "good/lib/libamdhip64.so.7")], {"MODE": mode}, seconds=seconds
    )
    outcome = runtime.judge(load, install(libs), NO_GPU)
    assert outcome.ended == ended
    assert "in hipInit" in only(outcome, "runtime-init-failed", "error").message


def test_only_an_absent_name_leads_on_to_the_next(libs):
    good, needy = (str(libs / name / "lib/libamdhip64.so.7") for name in ("good", "needy"))
    assert runtime_probe.load_first(["libnone.so", "/no/libnone.so", good], {}).stage == "done"
    assert runtime_probe.load_first([needy, good], {}).stage == "unloadable"
    assert runtime_probe.load_first([good, good], {"MODE": "3"}).status == 3


def test_the_library_that_programs_would_get_is_the_one_loaded(libs):
    outcome = judged(libs / "good", LD_LIBRARY_PATH=str(libs / "hollow/lib"))
    assert "hollow" in only(outcome, "shared-library-missing", "error").message


def test_a_loader_of_another_origin_is_not_the_runtimes_fault(libs):
    load = replace(runtime_probe.load(install(libs / "needy"), {}), foreign_python=True)
    outcome = runtime.judge(load, install(libs), NO_GPU)
    assert (outcome.skipped, outcome.findings) == (True, [])


def test_under_wsl_the_runtime_lists_the_gpus(libs, monkeypatch):
    monkeypatch.setattr(host, "is_wsl", lambda _: True)
    monkeypatch.setattr("rocmenv.gpu.kfd.gpus", lambda _: [])
    context = Context(None, [], install(libs / "good"), None, environ={"HIP_VISIBLE_DEVICES": "1"})
    machine = gather_machine(context)
    assert [gpu.arch for gpu in machine.gpus] == ["gfx1036", "gfx90a"]
    assert [gpu.arch for gpu in machine.visible] == ["gfx90a"]


@pytest.mark.parametrize(
    ("wanted", "fix"),
    [
        ("gfx90a", None),
        ("gfx90a:xnack-", None),
        ("gfx90a:xnack+", "run `export HSA_XNACK=1`"),
        ("gfx90a:sramecc-", 'build for plain "gfx90a"'),
    ],
)
def test_a_target_in_another_mode_than_its_gpu_cannot_run(libs, wanted, fix):
    machine = replace(ONE_GPU, gpus=[Gpu(1, "gfx90a")])
    load = runtime_probe.load(install(libs / "good"), {})
    outcome = gpu_targets.judge_targets(machine, [wanted], load.archs[1:])
    assert [finding.fix[: len(fix)] for finding in outcome.findings] == ([fix] if fix else [])
    assert bool(outcome.cannot_run) == bool(fix)
