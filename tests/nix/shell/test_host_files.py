"""ROCm's clang links nothing of the host's, unless the user names it."""

import os
import re

import pytest

from rocmenv.toolchain import rocm_shell
from tests.support.doctor import examine, statuses
from tests.support.overlays import fill
from tests.support.sources import PROGRAM

CMAKE = "cmake_minimum_required(VERSION 3.21)\nproject(p HIP)\nadd_executable(p a.hip)\n"
BY_CMAKE = "cmake -B b -G Ninja -DCMAKE_HIP_ARCHITECTURES=gfx1100 -DCMAKE_EXE_LINKER_FLAGS=-Wl,--trace"
DIRECTLY = "--offload-arch=gfx1100 a.hip -Wl,--trace"
BARE_CLANG = '"$(dirname "$(readlink "$ROCM_PATH/llvm/bin/lld")")/clang++"'


def host_files(shell, script):
    shell.write("a.hip", PROGRAM)
    shell.write("CMakeLists.txt", CMAKE)
    trace = shell.run("bash", "-ec", script).succeeded().stdout
    inputs = {os.path.realpath(path) for path in re.findall(r"(?m)^/[^(\n]+", trace)}
    assert any(path.endswith("/libc.so.6") for path in inputs)
    return sorted(path for path in inputs if path.startswith(("/usr/", "/lib")))


@pytest.mark.parametrize(
    "script",
    [
        f"hipcc {DIRECTLY}",
        f"clang++ {DIRECTLY}",
        f'"$HIP_CLANG_PATH/clang++" {DIRECTLY}',
        f"{BY_CMAKE} && ninja -C b",
    ],
    ids=["hipcc", "clang++", "HIP_CLANG_PATH", "cmake"],
)
def test_no_link_reads_a_file_of_the_hosts(shell, script):
    assert host_files(shell, script) == []


def test_nixpkgs_own_clang_does(shell):
    assert "/usr/lib/x86_64-linux-gnu/Scrt1.o" in host_files(shell, f"{BARE_CLANG} {DIRECTLY}")


def test_what_the_user_names_is_linked(shell):
    named = host_files(shell, f"hipcc {DIRECTLY} -Wl,/usr/lib/x86_64-linux-gnu/libnuma.so.1")
    assert [os.path.basename(path).partition(".")[0] for path in named] == ["libnuma"]
    assert host_files(shell, f"clang++ {DIRECTLY} --sysroot=/")


def test_gnu_ld_still_finds_what_the_runtime_needs(shell):
    shell.write("a.hip", PROGRAM)
    shell.run("clang++", "--offload-arch=gfx1100", "a.hip", "--ld-path=/usr/bin/ld.bfd").succeeded()
    assert shell.run("env", "-i", "./a.out").stdout == "hipErrorNoDevice\n"


def test_a_distributions_rocm_is_not_linked(shell, tmp_path):
    shell.write("a.hip", PROGRAM)
    lib64 = fill(tmp_path / "lib64", {"libamdhip64.so": "the distribution's ("})
    (lib64 / "ld-linux-x86-64.so.2").symlink_to(os.path.realpath("/usr/lib64/ld-linux-x86-64.so.2"))

    def link(compiler):
        script = f"/usr/bin/mount --bind {lib64} /usr/lib64 && {compiler} {DIRECTLY} -lamdhip64"
        return shell.run("/usr/bin/unshare", "-rm", "bash", "-c", script)

    link("clang++").succeeded()
    assert "lib64/libamdhip64.so" in link(BARE_CLANG).stderr


@pytest.mark.slow
def test_doctor_reads_the_trace_and_names_the_variable(shell, monkeypatch):
    def link_inputs(run):
        return next(check["status"] for check in run.json["checks"] if check["id"] == "link-inputs")

    monkeypatch.setenv("XDG_CACHE_HOME", shell.env["XDG_CACHE_HOME"])
    sound = examine(
        "link-inputs", archs=["gfx1100"], toolchain=rocm_shell.of_environment(shell.env, "a test")
    )
    assert statuses(sound) == {"link-inputs": "passed"}
    run = shell.rocmenv("doctor", "--json", env={"HIPCC_LINK_FLAGS_APPEND": "-L/usr/lib/x86_64-linux-gnu"})
    assert (link_inputs(run), run.json["can_build"]) == ("warning", True)
    assert "out of HIPCC_LINK_FLAGS_APPEND" in run.finding("host-library")["fix"]
