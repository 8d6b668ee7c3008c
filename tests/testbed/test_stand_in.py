"""The stand-in keeps nixpkgs' traps. If it stopped, the other tests would pass for the wrong reason."""

import os
from pathlib import Path

import pytest

pytestmark = pytest.mark.testbed

PLAIN_SHELL = """let pkgs = import /opt/testbed/nixpkgs { }; in pkgs.mkShell {
  packages = [ pkgs.rocmPackages.clr pkgs.rocmPackages.rocprim pkgs.python3Packages.click ];
  shellHook = "true";
}"""


def test_the_user_is_unprivileged_and_usr_has_no_rocm():
    assert os.geteuid() != 0
    assert "CapEff:\t0000000000000000" in Path("/proc/self/status").read_text()
    assert not any(os.access(path, os.W_OK) for path in ("/usr", *Path("/nix/store").glob("*-clr-*/include")))
    assert not [
        *Path("/usr/include").glob("hip*"),
        *Path("/usr/lib").glob("*/libamdhip*"),
        *Path("/opt").glob("rocm*"),
    ]


def test_a_shell_without_rocmenv_falls_into_the_traps(project):
    project.write("shell.nix", PLAIN_SHELL)
    project.write("a.hip", "#include <rocprim/rocprim_version.hpp>\n")
    script = """
        ROCM_PATH=/elsewhere hipconfig --rocmpath; echo; echo "$HIP_PATH"; echo "$PYTHONPATH"
        hipcc -E --offload-arch=gfx1100 a.hip >/dev/null; echo $?
        g++ -E -x c++ a.hip >/dev/null; echo $?
    """
    run = project.run("/usr/bin/nix", "develop", "--file", "shell.nix", "-c", "bash", "-c", script)
    rocm_path, hip_path, python_path, by_hipcc, by_gcc = run.stdout.split()
    assert "-clr-" in rocm_path
    assert hip_path == rocm_path
    assert "python3-click" in python_path
    assert (by_hipcc, by_gcc) == ("1", "0")


def test_a_package_with_two_outputs_has_its_headers_in_dev_alone(project):
    project.write("shell.nix", PLAIN_SHELL.replace("pkgs.rocmPackages.clr", "pkgs.numactl"))
    project.write("a.c", "#include <numa.h>\nint main(void) { return numa_available() < -1; }\n")
    script = 'gcc a.c -lnuma && ./a.out && echo "$NIX_CFLAGS_COMPILE" && type -P numactl'
    run = project.run("/usr/bin/nix", "develop", "--file", "shell.nix", "-c", "bash", "-c", script)
    flags, program = run.succeeded().stdout.splitlines()
    assert "-numactl-2.0.19-dev/include" in flags
    assert not (Path(program).parents[1] / "include").exists()
