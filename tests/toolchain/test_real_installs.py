"""Installs made from the test bed's packages, with the real compiler."""

import sys

import pytest

from rocmenv.toolchain import discovery
from tests.support import installs
from tests.support.project import ROCMENV

pytestmark = pytest.mark.testbed

PROGRAM = """
    #include <hip/hip_runtime.h>
    __global__ void root(float* out) { *out = sqrtf(*out); }
    int main() { int count; puts(hipGetErrorName(hipGetDeviceCount(&count))); }
"""
# Lays one folder over another, seen only by the command that follows.
LAY_OVER = """
import ctypes, os, sys
upper, lower = map(os.fsencode, sys.argv[1:3])
assert ctypes.CDLL(None).mount(b"overlay", lower, b"overlay", 1, b"lowerdir=%s:%s" % (upper, lower)) == 0
os.execv(sys.argv[3], sys.argv[3:])
"""


@pytest.fixture(scope="module")
def opt_rocm(tmp_path_factory):
    return installs.opt_rocm(tmp_path_factory.mktemp("amd"))


@pytest.fixture(scope="module")
def debian_usr(tmp_path_factory):
    return installs.debian_usr(tmp_path_factory.mktemp("debian"))


@pytest.mark.parametrize("install", ["opt_rocm", "debian_usr"])
def test_a_program_compiles_links_and_runs_from_inside_another_rocm(request, shell, install):
    root = request.getfixturevalue(install)
    found = discovery.at(root, "a test", shell.env)
    assert found.version == "7.2.4"
    assert [name for name, value in found.env.items() if shell.env["ROCM_OVERLAY"] in value] == []
    shell.env = dict(found.env)
    shell.write("main.hip", PROGRAM)
    build = "--offload-arch=gfx1100", "main.hip", "-MD", "-MF", "main.d", "-o", "main", *found.link_flags
    shell.run(*found.clang, "--hip-link", *build).succeeded()
    assert f"{root}/include/hip/hip_runtime.h" in (shell.root / "main.d").read_text()
    assert shell.run("env", "-i", "./main").succeeded().stdout == "hipErrorNoDevice\n"
    assert f"=> {found.lib_dirs[0]}/libamdhip64.so" in shell.run("env", "-i", "/usr/bin/ldd", "main").stdout


def test_doctor_on_amds_layout(project, opt_rocm):
    run = project.rocmenv("doctor", "--rocm-path", opt_rocm, "--arch", "gfx1100", "--json").succeeded()
    assert (run.json["can_build"], run.json["can_run"]) == (True, False)


def test_smoke_finds_debians_packages_in_usr(project, debian_usr):
    project.write("main.hip", PROGRAM)
    command = "hipcc --offload-arch={arch} --offload-device-only -c main.hip -o k"
    hipcc = f'[[target]]\nname = "hipcc"\ncommand = "{command}"\nartifacts = "k"\n'
    project.configure(rest=f'{hipcc}[[target]]\nname = "clang"\nsources = "main.hip"')
    assert project.rocmenv("smoke", "--json").codes == ["rocm-not-found"]
    installed = "unshare", "-Urm", sys.executable, "-c", LAY_OVER, debian_usr, "/usr"
    run = project.run(*installed, *ROCMENV, "smoke", "--json").succeeded()
    assert [(cell["status"], cell["kernels"]) for cell in run.json["cells"]] == [("passed", 1)] * 2


def test_cmake_builds_with_debians_packages_in_a_folder(project, debian_usr):
    project.write("main.hip", PROGRAM)
    project.write(
        "CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(p HIP)\nadd_library(k main.hip)"
    )
    project.configure(rest='[[target]]\nname = "k"\ncmake = "."')
    run = project.rocmenv("smoke", "--rocm-path", debian_usr, "--json").succeeded()
    assert run.cells["k", "gfx1100"]["kernels"] == 1


def test_a_missing_component_gets_its_package(project, opt_rocm):
    project.write("k.hip", "#include <rocwmma/rocwmma.hpp>\n")
    run = project.rocmenv(
        "smoke", "k.hip", "--arch", "gfx1100", "--json", env={"PATH": f"{opt_rocm}/bin:/usr/bin"}
    )
    assert run.finding("component-missing")["fix"] == "run `sudo apt install rocwmma-dev`"


def test_an_overlay_serves_from_outside_its_shell(project, shell_env):
    project.write("main.hip", PROGRAM)
    overlay = shell_env()["ROCM_OVERLAY"]
    run = project.rocmenv(
        "smoke", "main.hip", "--arch", "gfx942", "--rocm-path", overlay, "--json"
    ).succeeded()
    assert run.cells["main.hip", "gfx942"]["kernels"] == 1
