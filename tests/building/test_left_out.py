"""Nothing drops out of a run in silence."""

import os
import subprocess

from tests.support.project import ROCMENV
from tests.support.sources import BARE_FLAGS, bare, bare_target, target


def smoke(project, *arguments, **options):
    return project.rocmenv("smoke", "--json", *arguments, **options)


def test_a_target_that_no_arch_of_the_run_selects_is_a_row(shell):
    shell.write("a.hip", bare())
    shell.configure(rest=bare_target("good") + bare_target("other", archs=["gfx942"]))
    run = smoke(shell, "--target", "good", "--target", "other", "--arch", "gfx1100", "--strict")
    assert run.statuses == {("good", "gfx1100"): "passed", ("other", "gfx1100"): "skipped"}
    assert run.status == 1
    assert smoke(shell, "--strict").status == 0


def test_what_a_target_names_in_vain_is_a_warning(shell):
    shell.write("a.hip", bare())
    shell.configure(rest=bare_target(prepare="echo {ARCH} {arch} {} > seen"))
    assert smoke(shell).codes == []
    assert (shell.root / "seen").read_text() == "GFX1100 gfx1100 {}\n"
    (shell.root / "gone.hip").symlink_to("nowhere")
    shell.configure(rest=bare_target(include_dirs=["inclde"], prepare="echo {Arch}"))
    findings = smoke(shell).succeeded().json["findings"]
    assert {finding["severity"] for finding in findings} == {"warning"}
    for word in ("gone.hip", "inclde", "{Arch}"):
        assert sum(word in f"{finding['file']} {finding['message']}" for finding in findings) == 1


def test_a_shell_with_more_than_the_config_asks_for_warns_and_builds(enter):
    shell = enter("hipcub")
    shell.write("a.hip", bare())
    shell.configure(["gfx942"], ["hipcub"], bare_target())
    assert smoke(shell).codes == []
    shell.configure(["gfx942"], [], bare_target())
    assert "hipcub" in smoke(shell).succeeded().finding("shell-stale")["message"]


def test_an_artifact_that_its_command_left_behind_fails(shell):
    shell.write("a.hip", bare(before='#ifdef __gfx1100__\n#include "rdna.h"\n#endif'))
    shell.write("rdna.h", "")
    compile_ = f"hipcc {' '.join(BARE_FLAGS)} --offload-arch={{arch}} -c a.hip"
    shell.configure(rest=target(command=f"test -e a.o || {compile_}", artifacts=["a.o"]))
    assert [smoke(shell).codes, smoke(shell).codes] == [[], []]
    shell.write("rdna.h", "#error broken")
    run = smoke(shell)
    assert (run.status, run.finding("artifact-stale")["file"]) == (1, "rdna.h")


def test_defines_and_the_environment_reach_cmake(shell):
    lists = """cmake_minimum_required(VERSION 3.21)
    project(x LANGUAGES HIP)
    set(CMAKE_HIP_FLAGS "-nogpuinc -nogpulib")
    set(FEATURE $ENV{MY_FEATURE} CACHE STRING "")
    add_library(k OBJECT a.hip)
    target_compile_definitions(k PRIVATE FEATURE=${FEATURE}0)
    """
    shell.write("CMakeLists.txt", lists)
    shell.write("a.hip", bare(before="#if FEATURE || defined(FP8)\n#error broken\n#endif"))
    shell.configure(rest=target(cmake="."))
    assert [smoke(shell).codes, smoke(shell, env={"MY_FEATURE": 1}).codes] == [[], ["compile-error"]]
    shell.configure(rest=target(cmake=".", defines=["FP8"]))
    assert smoke(shell).codes == ["compile-error"]


def test_memory_stays_flat_whatever_a_command_prints(shell):
    def peak_mib(megabytes):
        shell.configure(rest=target(command=f"yes | head -c {megabytes}M; exit 1", artifacts=["x"]))
        with shell.start(*ROCMENV, "smoke", stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
        assert os.waitstatus_to_exitcode(status) == 1
        return usage.ru_maxrss / 1024

    assert peak_mib(200) < peak_mib(20) + 20
