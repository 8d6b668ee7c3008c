"""Targets that have a build of their own."""

import json
import os
import shutil

from tests.support.project import CHECKOUT
from tests.support.sources import BARE_FLAGS, KERNEL, bare, bare_target, target

BARE = " ".join(BARE_FLAGS)
CMAKE = """cmake_minimum_required(VERSION 3.21)
project(demo LANGUAGES HIP CXX)
option(BREAK "" OFF)
add_custom_command(OUTPUT made.h COMMAND touch made.h)
add_library(code a.hip host.cpp made.h)
target_include_directories(code PRIVATE first second ${CMAKE_BINARY_DIR})
target_compile_options(code PRIVATE $<$<COMPILE_LANGUAGE:HIP>:-nogpuinc> $<$<BOOL:${BREAK}>:-DVALUE=?>)
"""


def smoke(project, *arguments, **options):
    return project.rocmenv("smoke", "--json", *arguments, **options)


def test_selection_by_target_arch_and_file(shell):
    shell.write("a.hip", bare("*out = N;"))
    targets = bare_target("all", defines=["N=1"]) + bare_target(
        "some", defines={"N": 2}, archs=["gfx12*", "gfx942"]
    )
    shell.configure(["gfx1100", "gfx1200"], rest=targets)
    assert list(smoke(shell).cells) == [
        ("all", "gfx1100"),
        ("all", "gfx1200"),
        ("some", "gfx1200"),
        ("some", "gfx942"),
    ]
    assert list(smoke(shell, "--target", "some", "--arch", "GFX1100, gfx1201").cells) == [("some", "gfx1201")]
    # A file takes the flags of the target that has it.
    assert smoke(shell, "../a.hip", "--arch", "gfx1100", cwd=shell.write("sub/x", "").parent).statuses == {
        ("../a.hip", "gfx1100"): "passed"
    }

    for arguments, words in (
        (["--target", "al"], '"all"'),
        (["b.hip"], "does not exist"),
        (["--arch", "gxf942"], '"gfx942"'),
        (["--arch", "native"], "GPU"),
    ):
        run = smoke(shell, *arguments)
        assert (run.status, words in run.stderr) == (2, True), run.stderr
    shell.configure(rest=bare_target(sources=["a.hip", "scr/*.hip"]))
    assert smoke(shell).finding("target-invalid")["line"] == 5


def test_a_shell_that_lacks_what_the_config_asks_for_is_said_to_be_stale(shell):
    shell.write("a.hip", bare())
    shell.configure(["gfx942"], rest=bare_target())
    assert smoke(shell).codes == []
    shell.configure(["gfx942"], ["rocprim"], bare_target())
    assert "+ rocprim" in smoke(shell).succeeded().finding("shell-stale")["message"]


def test_prepare_makes_files_and_its_failure_fails_the_target(shell):
    shell.write("template", bare())
    made = bare_target("made", prepare="cp template made.hip")
    shell.configure(rest=made + bare_target("broken", prepare=["sh", "-c", "echo no generator; exit 3"]))
    for cached in (False, True):
        run = smoke(shell)
        assert run.statuses == {("made", "gfx1100"): "passed", ("broken", "gfx1100"): "failed"}
        assert run.cells["made", "gfx1100"]["cached"] == cached
        assert run.finding("command-failed")["excerpt"] == "no generator"


def test_each_arch_and_target_is_built_with_what_its_own_prepare_made(shell):
    shell.write("src/a.hip", bare(before='#include "made.h"'))
    keys = {"sources": ["src/a.hip"], "include_dirs": ["."]}
    only = "printf '#if __HIP_DEVICE_COMPILE__ && !__{arch}__\\n#error\\n#endif\\n' > made.h"
    targets = bare_target("each", prepare=only, **keys)
    targets += bare_target("broken", prepare="echo '#error' > made.h", **keys)
    shell.configure(["gfx1100", "gfx1200"], rest=targets)
    for _ in range(2):
        assert list(smoke(shell).statuses.values()) == ["passed", "passed", "failed", "failed"]


def test_compile_commands(shell):
    shell.write(
        "a.hip",
        bare(
            "*out = A;", "a", "#ifdef __gfx906__\n#ifdef __HIP_DEVICE_COMPILE__\n#error kept\n#endif\n#endif"
        ),
    )
    shell.write(
        "b.cpp", bare("*out = B;", "b", '#include "b.h"\n#ifdef __gfx1200__\n#error not here\n#endif')
    )
    shell.write("inc dir/b.h", "")
    shell.write("build/b.rsp", f'-DB=2 "-I../inc dir" {BARE}')
    entries = [
        {
            "file": "../a.hip",
            "command": f"ccache hipcc {BARE} -DA=1 --offload-arch=gfx906 -MD -MF a.d -o a.o -c ../a.hip",
        },
        {
            "file": "../b.cpp",
            "arguments": ["clang++", "@b.rsp", "-O2", "-x", "hip", "-o", "b.o", "-c", "../b.cpp"],
        },
        {"file": "../host.cpp", "command": "g++ -c ../host.cpp"},
        {"file": "../nvidia.cu", "command": "nvcc -c ../nvidia.cu"},
    ]
    database = [entry | {"directory": str(shell.root / "build")} for entry in entries]
    shell.write("build/compile_commands.json", json.dumps(database))
    shell.configure(["gfx1100", "gfx1200"], rest=target(compile_commands="build"))
    run = smoke(shell)
    assert run.statuses == {("code", "gfx1100"): "passed", ("code", "gfx1200"): "failed"}
    assert (run.cells["code", "gfx1100"]["kernels"], run.finding("compile-error")["file"]) == (2, "b.cpp")
    assert sorted(os.listdir(shell.root / "build")) == ["b.rsp", "compile_commands.json"]

    shell.write("build/CMakeCache.txt", "hip_DIR:PATH=/cache/rocmenv/overlays/older/lib/cmake/hip\n")
    assert smoke(shell, "--arch", "gfx1100").codes == ["cmake-cache-stale"]

    shell.write("build/compile_commands.json", json.dumps(database[2:]))
    assert "no HIP entry" in smoke(shell).finding("target-invalid")["message"]


def test_cmake_builds_hip_objects_only_incrementally_and_never_stale(shell):
    shell.write("CMakeLists.txt", CMAKE)
    shell.write("a.hip", bare("*out = VALUE;", before='#include "made.h"\n#include <value.h>'))
    shell.write("host.cpp", "#error host code is not built\n")
    header = shell.write("second/value.h", "#ifndef VALUE\n#define VALUE 1\n#endif\n")
    good = header.read_text()
    shell.configure(rest=target(cmake="."))

    def verdict():
        cell = smoke(shell).cells["code", "gfx1100"]
        return cell["status"], cell["cached"], cell["kernels"]

    assert [verdict(), verdict()] == [("passed", False, 1), ("passed", True, 1)]
    assert not list(shell.root.rglob("CMakeCache.txt"))

    times = header.stat()
    for text, status in ((good.replace("1", "?"), "failed"), (good, "passed")):
        header.write_text(text)
        os.utime(header, ns=(times.st_atime_ns, times.st_mtime_ns))
        assert verdict()[0] == status
    shadow = shell.write("first/value.h", "#error shadow\n")
    assert verdict()[0] == "failed"
    shadow.unlink()
    assert verdict()[0] == "passed"
    shell.write("CMakeLists.txt", CMAKE.replace("OFF", "ON"))
    assert verdict()[0] == "failed"


def test_cmake_is_not_misled_by_ccache_device_only_headers_or_generators(shell, tmp_path):
    generate = "COMMAND cp ${CMAKE_SOURCE_DIR}/made.in made.h DEPENDS made.in"
    shell.write("CMakeLists.txt", CMAKE.replace("COMMAND touch made.h", generate))
    # No depfile names a header that only the device pass includes.
    shell.write("a.hip", bare(before='#if __gfx1100__\n#include "made.h"\n#include <value.h>\n#endif'))
    for name in ("host.cpp", "second/value.h", "made.in"):
        shell.write(name, "")
    shell.configure(
        rest=target(cmake=".", cmake_targets=["code"], cmake_args=["-DCMAKE_HIP_COMPILER_LAUNCHER=ccache"])
    )
    # ccache otherwise takes no shortcut over files as young as these.
    shell.env |= {"CCACHE_DIR": tmp_path, "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime"}

    def verdict():
        cell = smoke(shell).cells["code", "gfx1100"]
        return cell["status"], cell["cached"]

    assert [verdict(), verdict()] == [("passed", False), ("passed", True)]
    for name, past in (("second/value.h", False), ("made.in", False), ("made.in", True)):
        os.utime(shell.write(name, "#error edited\n"), (1, 1) if past else None)
        assert verdict() == ("failed", False)
        shell.write(name, "")
        assert verdict() == ("passed", False)
    # This time the header changes during the build, after the object was found fresh.
    shell.write("CMakeLists.txt", CMAKE.replace("touch made.h", "touch made.h VERBATIM"))
    assert verdict()[0] == "passed"
    shell.write("CMakeLists.txt", CMAKE.replace("touch made.h", "echo broken > made.h"))
    assert verdict() == ("failed", False)


def test_cmake_with_an_arch_variable_of_its_own_and_relocatable_code(shell):
    own = 'set(MY_ARCHS gfx906 CACHE STRING "")\nset(CMAKE_HIP_ARCHITECTURES ${MY_ARCHS})\n'
    library = "add_library(code a.hip)\ntarget_compile_options(code PRIVATE -fgpu-rdc)\n"
    shell.write(
        "CMakeLists.txt", f"cmake_minimum_required(VERSION 3.21)\n{own}project(demo LANGUAGES HIP)\n{library}"
    )
    shell.write("a.hip", KERNEL)
    shell.configure(
        rest=target("deaf", cmake=".") + target("told", cmake=".", cmake_args=["-DMY_ARCHS={arch}"])
    )
    run = smoke(shell)
    assert run.statuses == {("deaf", "gfx1100"): "failed", ("told", "gfx1100"): "passed"}
    assert "gfx906" in run.finding("wrong-arch")["message"]
    assert run.cells["told", "gfx1100"]["kernels"] == 1


def test_cmake_that_builds_no_hip_or_cannot_configure(shell):
    start = "cmake_minimum_required(VERSION 3.21)\nproject(demo LANGUAGES NONE)\n"
    shell.write("none/CMakeLists.txt", start)
    shell.write("lacks/CMakeLists.txt", start + "find_package(hipblas REQUIRED)\n")
    shell.configure(rest=target("none", cmake="none") + target("lacks", cmake="lacks"))
    assert smoke(shell).codes == ["no-gpu-code", "component-missing"]


def test_the_gemm_example_links_its_fallback_and_its_guard_stops_a_broken_rocwmma(enter):
    shell = enter("rocwmma")
    shutil.copytree(CHECKOUT / "examples/gemm", shell.root, dirs_exist_ok=True)
    run = smoke(shell, "--arch", "gfx1036,gfx1200")
    assert run.statuses == {("gemm", "gfx1036"): "passed", ("gemm", "gfx1200"): "failed"}
    assert "rocwmma" in run.finding("component-broken")["message"]
    (program,) = shell.cache.glob("work/*.build/gemm_check")
    assert shell.run("env", "-i", program).stdout in ("hipErrorNoDevice\n", "hipErrorInvalidDevice\n")


def test_the_gemm_example_with_a_complete_rocwmma(enter, complete_rocwmma):
    shell = enter("rocwmma", rest=f'[overrides]\nrocwmma = "{complete_rocwmma}"\n')
    shutil.copytree(CHECKOUT / "examples/gemm", shell.root, dirs_exist_ok=True)
    assert smoke(shell, "--arch", "gfx1200").succeeded().cells["gemm", "gfx1200"]["kernels"] == 1


def test_commands_are_judged_by_their_artifacts(shell):
    shell.write("a.hip", bare())
    shell.write("Makefile", f"stale.o: a.hip\n\thipcc {BARE} --offload-arch=$(ROCMENV_ARCH) -c a.hip -o $@\n")
    build = f"{{rocm}}/bin/hipcc {BARE} -c a.hip --offload-arch={{arch}} -o {{arch}}.o"
    targets = [
        target("good", command=build, artifacts="{arch}.o"),
        target("stale", command=["make"], artifacts="stale.o"),
        target("host", command="echo 'int x;' | g++ -xc++ -c - -o host.o", artifacts="host.o"),
        target("none", command="true", artifacts="*.so"),
        target("fails", command="exit 4", artifacts="*.o"),
    ]
    shell.configure(["gfx1100", "gfx1200"], rest="".join(targets))
    run = smoke(shell)
    passed = [key for key, status in run.statuses.items() if status == "passed"]
    assert passed == [("good", "gfx1100"), ("good", "gfx1200"), ("stale", "gfx1100")]
    assert run.codes == ["wrong-arch", "no-gpu-code", "no-gpu-code", "command-failed"]
    assert all(finding["rerun"] for finding in run.json["findings"])


def test_bitcode_is_judged_in_archives_from_the_new_driver_and_in_each_of_two_programs(shell):
    shell.write("calls.hip", bare("*out = f();", before="__attribute__((device)) int f();"))
    shell.write("f.hip", "__attribute__((device)) int f() { return 1; }")
    shell.write("hollow.hip", bare(""))
    hipcc = f"hipcc {BARE} -fgpu-rdc --offload-arch={{arch}} -c"
    targets = [
        target("archive", command=f"{hipcc} calls.hip f.hip && ar rc l.a calls.o f.o", artifacts="l.a"),
        target("new", command=f"{hipcc} --offload-new-driver f.hip", artifacts=["calls.o", "f.o"]),
        target("lacking", command="true", artifacts="calls.o"),
        target("two", command=f"{hipcc} hollow.hip", artifacts=["l.a", "hollow.o"]),
        target("mixed", command=f"{hipcc} -fno-gpu-rdc f.hip && ar rc m.a f.o hollow.o", artifacts="m.a"),
        bare_target("ir", ["-emit-llvm"], sources=["hollow.hip"]),
    ]
    shell.configure(rest="".join(targets))
    run = smoke(shell)
    assert list(run.statuses.values()) == ["passed"] * 2 + ["failed"] * 4
    assert [cell["kernels"] for cell in run.cells.values()] == [1, 1, 0, 2, 1, 1]
    assert [f["file"] for f in run.json["findings"] if f["code"] == "empty-kernel"] == [
        "hollow.o",
        "m.a",
        "hollow.hip",
    ]


def test_prepare_runs_once_however_many_files_are_named(shell):
    for name in "ab":
        shell.write(f"{name}.hip", bare(name=name))
    shell.configure(rest=bare_target(prepare="echo ran >> count"))
    shell.rocmenv("smoke", "a.hip", "b.hip").succeeded()
    assert (shell.root / "count").read_text() == "ran\n"


def test_a_file_that_scan_takes_for_a_header_is_one_to_smoke_too(shell):
    shell.write("part.inl", "Undeclared value;\n")
    assert shell.rocmenv("smoke", "part.inl", "--json").codes == ["header-not-standalone"]
