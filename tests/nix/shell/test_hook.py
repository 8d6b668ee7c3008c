"""`nix develop`, as typed."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.overlays import fill
from tests.support.sources import PROGRAM, target

HOST = """#include <hip/hip_runtime_api.h>
#include <hipblas/hipblas.h>
#include <stdio.h>
int main(int argc, char**) {
  int count;
  if (argc > 9) hipblasCreate(nullptr);
  puts(hipGetErrorName(hipGetDeviceCount(&count)));
}
"""
CMAKE = """cmake_minimum_required(VERSION 3.21)
project(demo LANGUAGES CXX HIP)
find_package(hip REQUIRED)
find_package(hipblas REQUIRED)
add_executable(by_cmake a.hip)
add_executable(by_cmake_host host.cpp)
target_link_libraries(by_cmake_host hip::host roc::hipblas)
"""


def test_nothing_of_ours_is_on_stdout_cold_or_warm(flake):
    assert [flake.develop("echo mine").succeeded().stdout for _ in range(2)] == ["mine\n"] * 2


@pytest.mark.parametrize("flags", [[], ["-i"]])
def test_the_environment(flake, flags):
    inherited = {"ROCM_PATH": "/opt/rocm", "HIP_PATH": "/opt/rocm", "HIP_DEVICE_LIB_PATH": "/opt/rocm/amdgcn"}
    env = flake.shell_env(*flags, env=inherited | {"CMAKE_PREFIX_PATH": ""})
    assert env["ROCM_PATH"] == env["HIP_PATH"] == env["ROCM_OVERLAY"]
    assert (
        json.loads(Path(env["ROCM_OVERLAY"], ".complete").read_text())["key"] == Path(env["ROCM_PATH"]).name
    )
    assert not [name for name, value in env.items() if "/opt/rocm" in value]
    assert not [
        name for name, value in env.items() if name.endswith(("PATH", "DIRS")) and "" in value.split(":")
    ]
    assert not {"LD_LIBRARY_PATH", "LD_RUN_PATH", "CPATH", "PYTHONPATH"} & set(env)
    assert all(
        shutil.which(tool, path=env["PATH"]) for tool in ("rocmenv", "hipcc", "cmake", "ninja", "rocminfo")
    )
    assert bool(shutil.which("nix", path=env["PATH"])) == (not flags)


def test_without_home_or_nix_it_builds_and_roots_later(flake):
    flake.write("a.hip", PROGRAM)
    build = "hipcc --offload-arch=gfx1100 a.hip && ./a.out"
    assert flake.develop(build, "-i", "--keep", "XDG_CACHE_HOME").stdout == "hipErrorNoDevice\n"
    assert not list(flake.cache.glob("roots/*"))
    flake.develop("true").succeeded()
    roots = flake.run("nix-store", "--gc", "--print-roots").stdout
    assert str(flake.cache / "roots") in roots


def test_a_warm_hook_starts_no_python(flake):
    hook = flake.shell_env()["shellHook"]

    def starts_python():
        return "internal enter" in flake.run("bash", "-xc", hook).succeeded().stderr

    assert not starts_python()
    shutil.rmtree(flake.cache)
    assert starts_python()
    assert not starts_python()


def test_the_hook_leaves_nothing_behind_under_strict_options(flake):
    hook = flake.shell_env()["shellHook"]
    shutil.rmtree(flake.cache)
    run = flake.run(
        "bash", "-euc", f'before=$-; {hook}\n{hook}\n[[ $- == "$before" ]]; declare -F'
    ).succeeded()
    assert run.stdout == ""


@pytest.mark.parametrize(
    "awkward", [pytest.param(False, marks=pytest.mark.slow), True], ids=["plain", "spaces and non-ASCII"]
)
def test_programs_built_with_no_path_flags_start_with_no_environment(flake, tmp_path, awkward):
    flake.configure(components=["hipblas"])
    if awkward:
        flake.root = flake.root.rename(tmp_path / "my prøject")
        flake.env["XDG_CACHE_HOME"] = str(tmp_path / "my cåche")
    for name, text in {"a.hip": PROGRAM, "host.cpp": HOST, "CMakeLists.txt": CMAKE}.items():
        flake.write(name, text)
    flake.develop("""set -e
        hipcc --offload-arch=gfx1200 host.cpp -lhipblas -o by_hipcc
        clang++ -x hip --offload-arch=gfx1200 a.hip -o by_clang
        g++ -D__HIP_PLATFORM_AMD__ host.cpp -lhipblas -lamdhip64 -o by_gcc
        cmake -B build -G Ninja -DCMAKE_HIP_ARCHITECTURES=gfx1200 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
        cmake --build build
        bare=$(dirname "$(readlink "$ROCM_PATH/llvm/bin/lld")")/clang++
        NIX_LDFLAGS= "$bare" -x hip --offload-arch=gfx1200 a.hip -o by_unwrapped_clang
    """).succeeded()

    # Editors replay these outside the shell.
    entry = next(
        e
        for e in json.loads((flake.root / "build/compile_commands.json").read_text())
        if "a.hip" in e["file"]
    )
    flake.run("env", "-i", "/bin/sh", "-c", entry["command"], cwd=entry["directory"]).succeeded()

    shutil.rmtree(flake.cache)
    for program in ("by_hipcc", "by_clang", "by_gcc", "build/by_cmake", "build/by_cmake_host"):
        assert flake.run("env", "-i", f"./{program}").stdout == "hipErrorNoDevice\n", program
    assert "libamdhip64" in flake.run("env", "-i", "./by_unwrapped_clang").stderr


def test_the_users_python_and_ours_do_not_meet(flake):
    flake.run("/usr/bin/python3", "-m", "venv", "--without-pip", "venv").succeeded()
    flake.write("mine/click.py", "raise SystemExit('the user has another click')")
    flake.configure(rest=target(sources=["none.hip"], prepare="env > seen; command -v python3 >> seen"))
    script = (
        "python3 -c 'import sys; print(sys.prefix)'; python3 -m pydantic; rocmenv --version; rocmenv smoke"
    )
    run = flake.develop(
        script, env={"PATH": f"{flake.root}/venv/bin:{flake.env['PATH']}", "PYTHONPATH": "mine"}
    )
    assert run.stdout.splitlines() == [str(flake.root / "venv"), "rocmenv 0.1.0"]
    assert "No module named pydantic" in run.stderr
    seen = (flake.root / "seen").read_text().splitlines()
    assert seen[-1] == str(flake.root / "venv/bin/python3")
    assert sorted(line for line in seen if line.startswith("PYTHON") and "CACHE" not in line) == [
        "PYTHONPATH=mine"
    ]


def test_a_nested_shell_drops_the_older_overlay(flake):
    old = flake.shell_env(env={"HIPFLAGS": "-DMINE"})
    flake.configure(components=["rocprim"])
    new = flake.shell_env(env=old)
    assert new["ROCM_OVERLAY"] != old["ROCM_OVERLAY"]
    assert not [name for name, value in new.items() if old["ROCM_OVERLAY"] in value]
    assert new["HIPFLAGS"] == "-DMINE"


def test_overrides(flake, tmp_path):
    name = """it's "$(touch pwned)" ${x}"""
    local = fill(tmp_path / name, {"include/rocwmma/mine.hpp": "#define MINE 1\n"})
    flake.configure(components=["rocwmma"], rest=f"[overrides]\nrocWMMA = {json.dumps(f'../{name}')}\n")
    flake.write("sub/a.cpp", "#include <rocwmma/mine.hpp>\n")
    listing = 'for c in g++ clang++; do $c -fsyntax-only a.cpp || exit; done; ls "$ROCM_PATH/include/rocwmma"'
    assert flake.develop(listing, cwd="sub").stdout == "mine.hpp\n"
    fill(local, {"include/rocwmma/new.hpp": ""})
    assert flake.develop(listing, cwd="sub").stdout == "mine.hpp\nnew.hpp\n"
    assert not list(tmp_path.rglob("pwned"))

    elsewhere = ["nix", "develop", f"{flake.root}#rocm-shell", "-c", "bash", "-c", 'echo "[$ROCM_PATH]"']
    lost = flake.run(*elsewhere, cwd="..")
    assert lost.stdout == "[]\n"
    assert "ROCMENV_ROOT" in lost.stderr
    assert "overlays" in flake.run(*elsewhere, cwd="..", env={"ROCMENV_ROOT": flake.root}).stdout
    assert "remove rocwmma from [overrides]" in flake.run("nix", "build", ".#rocm-sdk").stderr


def test_a_collision_names_both_components_and_exports_nothing(flake):
    flake.write("local/include/hip/hip_runtime.h", "// another\n")
    flake.configure(rest='[overrides]\nrocwmma = "local"\n')
    run = flake.develop('echo "[$ROCM_OVERLAY$ROCM_PATH$HIP_PATH]"', env={"ROCM_PATH": "/opt/rocm"})
    assert run.stdout == "[]\n"
    assert "clr and rocwmma supply different files at include/hip/hip_runtime.h" in run.stderr
    assert not list(flake.cache.glob("overlays/*"))
    doctor = flake.develop("rocmenv doctor --json")
    assert "overlay-collision" in doctor.codes
    assert not doctor.json["can_build"]


def test_a_cache_path_that_breaks_the_tools_is_named(flake, tmp_path):
    for character in ':,;$"':
        run = flake.rocmenv("smoke", "--json", env={"XDG_CACHE_HOME": tmp_path / f"a{character}b"})
        assert (run.status, run.codes) == (2, ["cache-unusable"])
        assert repr(character) in run.finding("cache-unusable")["message"]
    inside = flake.develop("rocmenv doctor --json", env={"XDG_CACHE_HOME": tmp_path / "a,b"})
    assert "CMake" in inside.finding("cache-unusable")["message"]


def test_gxx_keeps_march_native(flake):
    compile = "g++ -march=native -fsyntax-only -x c++ /dev/null"
    assert "Skipping" not in flake.develop(compile).succeeded().stderr
    assert "Skipping" in flake.develop(f"NIX_ENFORCE_NO_NATIVE=1 {compile}").stderr
