"""What `init` makes of a real configure step's cache and errors."""

import pytest

from rocmenv.jobs.init.cmake_result import Result
from rocmenv.jobs.init.needs import Needs
from rocmenv.project import git
from tests.jobs.init.test_left_out import left_out
from tests.jobs.init.test_trial import FLAGS, tried
from tests.support.overlays import fill
from tests.support.sources import KERNEL, bare, target

START = "cmake_minimum_required(VERSION 3.21)\nproject(p NONE)\n"
BUILD = f"enable_language(HIP)\nadd_library(p OBJECT k.hip)\ntarget_compile_options(p PRIVATE {FLAGS})\n"

CHOICES = """set(P_OFFLOAD none CACHE STRING "")
set_property(CACHE P_OFFLOAD PROPERTY STRINGS none CUDA ROCM)
if(NOT P_OFFLOAD MATCHES ^R)
  return()
endif()
"""
HEADERS = """option(P_BUILD_EXAMPLES "" OFF)
if(NOT P_BUILD_EXAMPLES)
  return()
endif()
"""
PLACE = """set(P_ROCM /opt/rocm CACHE PATH "")
if(NOT EXISTS ${P_ROCM}/bin/hipcc)
  message(FATAL_ERROR "no hipcc")
endif()
"""


@pytest.mark.parametrize(
    ("text", "argument"),
    [
        (CHOICES, "-DP_OFFLOAD=ROCM"),
        (CHOICES.replace("P_", "CUDA_P_"), "-DCUDA_P_OFFLOAD=ROCM"),
        ('option(P_USE_RCCL "" OFF)\n' + HEADERS, "-DP_BUILD_EXAMPLES=ON"),
        (PLACE, "-DP_ROCM={rocm}"),
    ],
    ids=[
        "choices",
        "named after CUDA",
        "headers",
        "place of ROCm",
    ],
)
def test_the_argument_without_which_nothing_is_compiled(shell, text, argument):
    fill(shell.root, {"CMakeLists.txt": START + text + BUILD, "k.hip": bare()})
    run, config = tried(shell)
    first, *_, last = [each["result"] for each in run.json["tried"]]
    assert first in ("0 HIP compiles", "no hipcc")
    assert (config["target"][0]["cmake_args"], last) == ([argument], "passed, with 1 kernel")


@pytest.mark.parametrize("variable", ["MODEL", '"${MODEL}"'])
def test_a_variable_with_no_default_gets_the_value_that_it_is_compared_with(shell, variable):
    text = f'{START}set(words amd rocm)\nif({variable} STREQUAL "CUDA")\n'
    text += f'elseif({variable} STREQUAL "Hip")\n{BUILD}endif()\n'
    fill(shell.root, {"CMakeLists.txt": text, "k.hip": bare()})
    _, config = tried(shell)
    assert config["target"][0]["cmake_args"] == ["-DMODEL=Hip"]


def test_what_a_configure_step_writes_into_the_project_stays_in_the_sandbox(shell):
    step = "configure_file(version.h.in ${CMAKE_SOURCE_DIR}/version.h)\n"
    files = {"CMakeLists.txt": START + step + BUILD, "version.h.in": "// new", "version.h": "#error old"}
    fill(shell.root, files | {"k.hip": bare(before='#include "version.h"')})
    run, _ = tried(shell)
    assert run.json["tried"][-1]["result"] == "passed, with 1 kernel"
    assert (shell.root / "version.h").read_text() == "#error old"


def test_a_project_that_asks_for_a_cmake_of_long_ago(shell):
    fill(shell.root, {"CMakeLists.txt": START.replace("3.21", "2.8") + BUILD, "k.hip": bare()})
    run, config = tried(shell)
    assert config["target"][0]["cmake_args"] == ["-DCMAKE_POLICY_VERSION_MINIMUM=3.5"]
    assert run.json["tried"][-1]["result"] == "passed, with 1 kernel"


def test_an_outer_build_that_fails_is_named_beside_an_inner_one_that_works(shell):
    outer = f"{START}enable_language(HIP)\nadd_library(p a-source-that-is-absent.hip)\n"
    fill(shell.root, {"CMakeLists.txt": outer, "demo/CMakeLists.txt": START + BUILD, "demo/k.hip": bare()})
    run = shell.rocmenv("init", "--arch", "gfx1100").succeeded()
    assert 'cmake = "demo"' in (shell.root / "rocmenv.toml").read_text()
    [note] = [line for line in run.stdout.splitlines() if line.startswith("left out")]
    assert "the build in the top folder" in note
    assert "a-source-that-is-absent.hip" in note


def test_a_package_that_cmake_misses_joins_the_shell(project, source):
    text = f"{START}find_package(nlohmann_json REQUIRED)\n{BUILD}"
    fill(project.root, {"CMakeLists.txt": text.replace("NONE", "CXX"), "k.hip": bare()})
    run, config = tried(project, "--from", source)
    assert config["packages"] == ["nlohmann_json"]
    assert run.json["tried"][-1]["result"] == "passed, with 1 kernel"


@pytest.mark.parametrize(
    ("library", "arguments"), [("device", ["-DCMAKE_CXX_COMPILER=amdclang++"]), ("host", [])]
)
def test_clang_compiles_cxx_that_is_given_the_flags_of_hip(shell, library, arguments):
    host = (
        f"find_package(hip REQUIRED)\nadd_library(h OBJECT h.cpp)\ntarget_link_libraries(h hip::{library})\n"
    )
    text = START.replace("NONE", "CXX") + BUILD + host
    fill(shell.root, {"CMakeLists.txt": text, "k.hip": bare(), "h.cpp": "int h;\n"})
    run, config = tried(shell)
    assert config["target"][0].get("cmake_args", []) == arguments
    assert run.json["tried"][-1]["result"] == "passed, with 1 kernel"


OWN_RULE = f"""separate_arguments(flags UNIX_COMMAND "{FLAGS}")
add_custom_command(OUTPUT own.o COMMAND hipcc ${{flags}} -c ${{CMAKE_SOURCE_DIR}}/own.hip -o own.o)
add_custom_target(own ALL DEPENDS own.o)
"""


def test_hip_that_a_custom_command_compiles_is_captured_and_a_cmake_target_does_not_pass_it(shell):
    files = {"CMakeLists.txt": START + BUILD + OWN_RULE, "k.hip": bare(), "own.hip": bare(name="own")}
    fill(shell.root, files)
    _, config = tried(shell)
    assert "cmake --build" in config["target"][0]["capture"]
    assert (
        shell.rocmenv("smoke", "--json", "--strict").succeeded().cells["project", "gfx1100"]["kernels"] == 2
    )

    shell.configure(rest=target(cmake="."))
    assert shell.rocmenv("smoke", "--json").finding("not-checked")["file"] == "own.hip"
    shell.write("CMakeLists.txt", START + BUILD)
    (shell.root / "own.hip").unlink()
    assert shell.rocmenv("smoke", "--json").succeeded().codes == []


def test_a_captured_project_that_is_told_the_arch_is_recorded_for_each(shell):
    asks = """if(NOT P_ARCH)
  message(FATAL_ERROR "P_ARCH is not defined")
endif()
file(WRITE ${CMAKE_BINARY_DIR}/chosen.h "#ifndef __${P_ARCH}__\\n#define OTHER\\n#endif\\n")
"""
    check = '#include "chosen.h"\n#if defined(OTHER) && defined(__HIP_DEVICE_COMPILE__)\n#error other\n#endif'
    text = START + asks + OWN_RULE.replace(" -c ", " -I. -c ") + "set(USES hip)\n"
    fill(shell.root, {"CMakeLists.txt": text, "own.hip": bare(before=check)})
    _, config = tried(shell, archs="gfx1100,gfx942")
    assert "-DP_ARCH={arch}" in config["target"][0]["capture"]
    assert set(shell.rocmenv("smoke", "--json").statuses.values()) == {"passed"}


def test_an_empty_submodule_is_named_where_no_build_is_found(shell):
    text = f"{START}include(deps/tools/setup.cmake)\n{BUILD}"
    fill(shell.root, {"CMakeLists.txt": text, "k.hip": '#include "made.h"\n', ".gitmodules": ""})
    shell.run("git", "init", "-q").succeeded()
    shell.run("git", "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},deps/tools").succeeded()
    run = shell.rocmenv("init", "--arch", "gfx1100").succeeded()
    assert "left out: deps/tools: run `git submodule update --init`" in run.stdout
    shell.write("deps/tools/setup.cmake", "")
    assert git.empty_submodules(shell.root) == []


def missed(error, cache=""):
    return Result([], cache, f"-- Could NOT find Boost\nCMake Error at a:9 (b):\n  {error}\n", "").missed()


def test_what_an_error_misses_is_needed_and_an_optional_package_is_not():
    linked = 'Target "a" links to:\n\n    {}'
    assert missed(linked.format("roc::hipblaslt")) == [Needs(frozenset(["hipblaslt"]))]
    assert missed(linked.format("other::thing")) == []
    assert missed("A BLAS library was not found") == [Needs(packages=frozenset(["openblasCompat"]))]
    assert missed("The BLAS library is too old") == []
    assert missed("Could NOT find HALF (missing: HALF_INCLUDE_DIRS)") == [Needs(frozenset(["half"]))]


def test_what_pkg_config_misses_is_needed():
    log = "CMake Error at FindPkgConfig.cmake:1 (message):\n  None of the required 'libzstd' found\n"
    assert Result([], "", log, "error").missed() == [Needs(packages=frozenset(["zstd"]))]


def test_a_rocm_library_that_is_absent_from_the_cache_is_worth_a_try():
    assert missed("", "rocblas_DIR:PATH=rocblas_DIR-NOTFOUND\n") == [Needs(frozenset(["rocblas"]))]
    assert missed("", "rocblas_DIR:PATH=/rocm/lib/cmake/rocblas\n") == []


def test_exclude_names_a_source_of_hip_add_library_by_its_path(shell):
    old = "find_package(HIP MODULE REQUIRED)\nhip_add_library(old STATIC legacy/own.hip)\n"
    old = f"set_source_files_properties(legacy/own.hip PROPERTIES HIP_SOURCE_PROPERTY_FORMAT 1)\n{old}"
    text = START.replace("NONE", "CXX") + BUILD + old
    fill(shell.root, {"CMakeLists.txt": text, "k.hip": bare(), "legacy/own.hip": bare(name="own")})
    keys = {"cmake": ".", "cmake_args": ["-DCMAKE_MODULE_PATH={rocm}/lib/cmake/hip"]}
    for exclude, codes in (("other/*", ["not-checked"]), ("legacy/*", [])):
        shell.configure(rest=target(exclude=[exclude], **keys))
        assert shell.rocmenv("smoke", "--json").codes == codes


def test_a_failed_test_of_the_compiler_gives_its_cause(shell):
    text = f"{START}set(CMAKE_EXE_LINKER_FLAGS -lnuma)\n{BUILD}"
    fill(shell.root, {"CMakeLists.txt": text, "k.hip": bare()})
    shell.configure(rest=target(cmake="."))
    finding = shell.rocmenv("smoke", "--json").finding("compile-error")
    assert finding["message"] == "CMake's test of the HIP compiler failed: unable to find library -lnuma"
    assert 'packages = ["numactl"]' in finding["fix"]


def test_a_tool_of_rocm_that_cmake_looks_for_joins_the_shell(project, source):
    text = f"{START}find_program(TRANSLATOR hipify-perl REQUIRED)\n{BUILD}"
    fill(project.root, {"CMakeLists.txt": text, "k.hip": bare()})
    run, config = tried(project, "--from", source)
    assert config["components"] == ["hipify"]
    assert run.json["tried"][-1]["result"] == "passed, with 1 kernel"


@pytest.mark.parametrize(
    ("rest", "components"),
    [
        pytest.param(HEADERS + BUILD, [], marks=pytest.mark.slow),
        (BUILD, []),
        (BUILD + "if(rocprim_FOUND)\n  target_sources(p PRIVATE more.hip)\nendif()\n", ["rocprim"]),
    ],
    ids=["before the first HIP compile", "after it", "it gives another"],
)
def test_an_optional_library_is_kept_only_if_it_gives_more_hip(project, source, rest, components):
    text = START.replace("NONE", "CXX") + "find_package(rocprim QUIET)\n" + rest
    fill(project.root, {"CMakeLists.txt": text, "k.hip": bare(), "more.hip": bare(name="more")})
    _, config = tried(project, "--from", source)
    assert (config["components"], config["target"][0]["cmake"]) == (components, ".")


@pytest.mark.parametrize(
    ("tool", "arguments"), [("${P_ROCM}/bin/hipconfig", ["-DP_ROCM={rocm}"]), ("true", [])]
)
def test_the_usual_install_is_replaced_where_the_build_would_use_it(shell, tool, arguments):
    uses = f'set(P_ROCM /opt/rocm CACHE PATH "")\nadd_custom_target(first COMMAND {tool})\n'
    fill(shell.root, {"CMakeLists.txt": START + uses + BUILD, "k.hip": bare()})
    _, config = tried(shell)
    assert config["target"][0].get("cmake_args", []) == arguments


def test_a_program_of_hip_add_executable_is_captured_to_its_end(shell):
    text = START.replace("NONE", "CXX") + "list(APPEND CMAKE_MODULE_PATH $ENV{ROCM_PATH}/lib/cmake/hip)\n"
    text += "set_source_files_properties(k.hip PROPERTIES HIP_SOURCE_PROPERTY_FORMAT 1)\n"
    text += "find_package(HIP MODULE REQUIRED)\nhip_add_executable(p k.hip)\n"
    fill(shell.root, {"CMakeLists.txt": text, "k.hip": bare() + "int main() {}\n"})
    shell.configure(rest=target(capture="cmake -B b -DCMAKE_HIP_ARCHITECTURES=gfx1100 && cmake --build b"))
    run = shell.rocmenv("smoke", "--json").succeeded()
    assert run.codes == []
    assert {cell["kernels"] for cell in run.cells.values()} == {1}


def test_a_build_that_is_left_out_is_given_the_error_of_its_hip_part(shell):
    text = CHOICES.replace("return()", 'message(FATAL_ERROR "Failed to find nvcc.")')
    text += 'message(FATAL_ERROR "This needs HIP 4")\n'
    fill(shell.root, {"CMakeLists.txt": START + text, "k.hip": KERNEL})
    assert left_out(shell)[0] == "the build in the top folder, which gave: This needs HIP 4"


@pytest.mark.parametrize(
    ("has_kernel", "folder"),
    [(False, "."), (True, "."), (True, "../library")],
    ids=["none", "own", "a library's"],
)
def test_hipcc_is_forced_only_on_cxx_that_has_a_kernel(shell, has_kernel, folder):
    text = START.replace("NONE", "CXX") + "find_package(hip REQUIRED)\nadd_library(p OBJECT h.cpp)\n"
    text += f"target_include_directories(p SYSTEM PRIVATE {shell.root.parent}/library)\n"
    source = '#include <hip/hip_runtime.h>\n#include "h.hpp"\n'
    header = KERNEL if has_kernel else "#ifdef __HIPCC__\n#error never meant for hipcc\n#endif\n"
    fill(shell.root, {"CMakeLists.txt": text, "h.cpp": source})
    fill(shell.root, {f"{folder}/h.hpp": '#include "inner.hpp"\n', f"{folder}/inner.hpp": header})
    said = shell.rocmenv("init", "--arch", "gfx1100").succeeded().stdout
    assert ("-DCMAKE_CXX_COMPILER=hipcc" in (shell.root / "rocmenv.toml").read_text()) == has_kernel
    assert ("info[no-project-code]: the project has no kernel" in said) != has_kernel


def test_a_configure_step_that_rewrites_the_sources_does_so_only_in_the_sandbox(shell):
    script = "git ls-files '*.hip' | xargs -r sed -i s/CUDA_ONLY//"
    step = "execute_process(COMMAND sh port.sh WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})\n"
    source = bare() + "CUDA_ONLY\n"
    fill(shell.root, {"CMakeLists.txt": START + step + BUILD, "port.sh": script, "k.hip": source})
    shell.commit()
    _, config = tried(shell)
    assert "cmake" in config["target"][0]
    assert shell.rocmenv("smoke", "--json").succeeded().cells["project", "gfx1100"]["kernels"] == 1
    assert (shell.root / "k.hip").read_text() == source


def test_the_sources_of_a_back_end_that_fails_to_configure_are_not_built_with_guessed_flags(shell):
    text = START + CHOICES + 'message(FATAL_ERROR "This needs HIP 4")\n'
    fill(shell.root, {"CMakeLists.txt": text, "k.hip": f'#include "configured.h"\n{KERNEL}'})
    assert "target" not in tried(shell)[1]
