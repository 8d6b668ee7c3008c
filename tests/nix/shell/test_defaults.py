"""What the shell's tools do when they are told nothing."""

import json
import shutil
import sys

import pytest

from tests.support.overlays import fill
from tests.support.project import CASES
from tests.support.sources import BARE_FLAGS, CMAKE_LISTS, KERNEL, bare, target

FLAGS = " ".join(BARE_FLAGS)
AS_CXX = f"""cmake_minimum_required(VERSION 3.21)
project(p CXX)
find_package(hip REQUIRED)
add_library(code OBJECT a.cpp)
target_link_libraries(code hip::device)
target_compile_options(code PRIVATE {FLAGS})
"""


def built_archs(shell, pattern):
    (file,) = shell.root.glob(pattern)
    return sorted(entry["arch"] for entry in shell.rocmenv("inspect", file, "--json").json["code_objects"])


@pytest.mark.parametrize("case", ["make-hipflags-clobbered", "make-hipcxx-clobbered"])
def test_a_makefile_builds_for_the_arch_that_it_names(shell, case):
    shutil.copytree(CASES / "projects" / case, shell.root, dirs_exist_ok=True)
    shell.run("make").succeeded()
    assert built_archs(shell, "k.o") == ["gfx942"]


def test_make_is_plain_make_and_a_makefile_keeps_its_defaults(shell):
    defaults = (
        "HIPCXX ?= hipcc\nHIPFLAGS ?= -O1\nSIZE ?= 1024\nX := $(shell echo read >> reads)\ninclude empty.mk\n"
    )
    fill(shell.root, {"Makefile": defaults + "all:\n\t@echo $(HIPCXX) $(HIPFLAGS) $(SIZE)\n", "empty.mk": ""})
    assert shell.run("make").stdout == "hipcc -O1 1024\n"
    assert (shell.root / "reads").read_text() == "read\n"
    assert shell.run("make", env={"HIPFLAGS": "-DMINE"}).stdout == "hipcc -DMINE 1024\n"


@pytest.mark.parametrize(
    ("lists", "command"),
    [
        ("", f"hipcc {FLAGS} -c a.hip -o a.hip.o"),
        ("", f"clang++ {FLAGS} -c a.hip -o a.hip.o"),
        (CMAKE_LISTS, "cmake -B b -G Ninja && cmake --build b"),
        (AS_CXX, "cmake -B b -G Ninja -DCMAKE_CXX_COMPILER=amdclang++ && cmake --build b"),
    ],
    ids=["hipcc", "clang++", "CMake's HIP language", "hip::device"],
)
def test_with_no_arch_named_a_build_is_for_the_configs(flake, lists, command):
    fill(flake.root, {"a.hip": bare(), "a.cpp": bare(), "CMakeLists.txt": lists})
    flake.configure(["gfx1200", "gfx942"])
    flake.env = flake.shell_env()
    flake.run("sh", "-c", command).succeeded()
    assert built_archs(flake, "**/a.*.o") == ["gfx1200", "gfx942"]
    assert "wrong-arch" not in flake.rocmenv("doctor", "--json").codes
    flake.run("sh", "-c", f"rm -rf b; {command}", env={"ROCM_TARGET_LST": None}).succeeded()
    assert built_archs(flake, "**/a.*.o") == ["gfx906"]
    assert ("wrong-arch" in flake.rocmenv("doctor", "--json").codes) == (lists == CMAKE_LISTS)


@pytest.mark.parametrize("compiler", ["hipcc", "clang++"])
def test_the_default_gives_way_to_any_other_word_on_the_arch(shell, compiler):
    fill(shell.root, {"a.hip": bare(), "named": "-O2\n--offload-arch=gfx950", "plain": "-O2"})
    shell.env["ROCM_TARGET_LST"] = str(shell.write("archs", "gfx90a:xnack+\ngfx942\n"))
    for word, archs in (
        ("--offload-arch=gfx950", ["gfx950"]),
        ("@named", ["gfx950"]),
        ("@plain", ["gfx90a:xnack+", "gfx942"]),
    ):
        shell.run(compiler, *BARE_FLAGS, "-c", "a.hip", word).succeeded()
        assert built_archs(shell, "a.o") == archs
    shell.run(compiler, *BARE_FLAGS, "-S", "--cuda-device-only", "a.hip", "-o", "a.s").succeeded()
    assert "gfx90a" in (shell.root / "a.s").read_text()


def test_plain_cxx_is_not_troubled_by_the_default(shell):
    shell.write("host.cpp", "int x;")
    shell.run("clang++", "-Werror", "-MD", "-MT", "made.hip", "-c", "host.cpp").succeeded()


def test_the_default_does_not_hide_a_build_that_takes_no_arch_from_smoke(shell):
    shell.write("a.hip", bare())
    shell.configure(rest=target(command=f"hipcc {FLAGS} -c a.hip", artifacts=["a.o"]))
    assert shell.rocmenv("smoke", "--json").codes == ["wrong-arch"]


def test_doctor_tells_how_to_open_a_library_by_its_bare_name(shell):
    shell.configure()
    (check,) = [
        each for each in shell.rocmenv("doctor", "--json").json["checks"] if each["id"] == "library-names"
    ]
    program = f"{sys.executable} -c 'import ctypes; ctypes.CDLL(\"libamdhip64.so\")' 2>/dev/null"
    assert shell.run("sh", "-c", program).status != 0
    shell.run("sh", "-c", f"{check['summary'].rpartition('prefix ')[2]} {program}").succeeded()


@pytest.mark.parametrize("known_from", ["nothing", "cmake", "hipcc"])
def test_clangd_needs_no_set_up(shell, known_from):
    name = "a.cpp" if known_from == "hipcc" else "a.hip"
    sound = f"#include <vector>\n{KERNEL}void start(float* out) {{ fill<<<1, 64>>>(out); }}\n"
    shell.write(name, sound)
    if known_from == "cmake":
        shell.write("CMakeLists.txt", CMAKE_LISTS.rpartition("target_compile")[0])
        shell.run("cmake", "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON").succeeded()
    elif known_from == "hipcc":
        entry = {"directory": str(shell.root), "file": name, "command": f"hipcc -c {name}"}
        shell.write("compile_commands.json", json.dumps([entry]))
    check = [f"--check={name}", "--check-locations=false"]
    shell.run("clangd", *check).succeeded()
    if known_from == "cmake":  # An editor's own, outside the shell.
        shell.run("env", "-i", "PATH=/usr/bin", "clangd-22", *check).succeeded()
    shell.write(name, sound.replace("threadIdx", "threadIndex"))
    assert "undeclared identifier 'threadIndex'" in shell.run("clangd", *check).stderr


@pytest.mark.parametrize("compiler", [None, "clang", "amdclang"])
def test_clangd_reads_c_as_c(shell, compiler):
    shell.write("a.c", "#include <stdlib.h>\nvoid f(void) { int* new = malloc(4); free(new); }\n")
    if compiler:
        entry = {"directory": str(shell.root), "file": "a.c", "command": f"{compiler} -std=c11 -c a.c"}
        shell.write("compile_commands.json", json.dumps([entry]))
    shell.run("clangd", "--check=a.c", "--check-locations=false").succeeded()


@pytest.mark.parametrize("compiler", ["hipcc", "clang++"])
def test_ccache_sees_an_edit_to_a_header(shell, tmp_path, compiler):
    # It otherwise takes no shortcut over files as young as these.
    env = {"CCACHE_DIR": tmp_path / "ccache", "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime"}
    shell.write("a.hip", bare("*out = VALUE;", before='#include "value.h"'))
    objects = []
    for value in (1, 1, 2):
        shell.write("value.h", f"#define VALUE {value}\n")
        shell.run(
            "ccache", compiler, *BARE_FLAGS, "--offload-arch=gfx942", "-c", "a.hip", env=env
        ).succeeded()
        objects.append((shell.root / "a.o").read_bytes())
    assert objects[0] == objects[1] != objects[2]
    assert "direct_cache_hit\t1" in shell.run("ccache", "--print-stats", env=env).stdout
