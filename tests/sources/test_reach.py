"""Which files count as part of a HIP build."""

import json

import pytest

from rocmenv.sources import survey
from rocmenv.sources.files.scope import Scope
from rocmenv.sources.hip_build import HipBuild

PTX = '__global__ void k() { asm("bar.sync 0;"); }\n'
CUDA = "#include <cuda_runtime.h>\n" + PTX
PORTABLE = "#ifdef __HIPCC__\n#include <hip/hip_runtime.h>\n#else\n#include <cuda_runtime.h>\n#endif\n"
SETUP = "from torch.utils.cpp_extension import CUDAExtension\n"


def hip_sources(project):
    return HipBuild(survey.take(Scope([project.root], ()), None), ["gfx1100"]).hip_sources()


def test_the_cuda_half_is_judged_only_when_named(scan, found):
    files = {
        "gpu.h": PORTABLE,
        "a.hip": '#include "gpu.h"',
        "b.cu": '#include "gpu.h"\n' + CUDA,
        "c.cuh": CUDA,
    }
    report = scan(files, ".")
    assert (report.findings, report.unreached) == ([], 2)
    assert found({}, "b.cu") == ["error cuda-header b.cu:2", "error ptx-asm b.cu:3"]


@pytest.mark.parametrize(
    ("name", "text", "severity"),
    [
        ("k.cu", PORTABLE, "error"),
        ("k.cpp", '#include "gpu.h"\n', "error"),
        ("k.hpp", "#include <hip/hip_runtime.h>\n", "error"),
        ("csrc_rocm/k.cu", "", "error"),
        ("k.cu", '#include "gpu.h"\n', "warning"),
        ("cuda/k.cu", '#include "gpu.h"\n', None),
        ("hopper/k.cu", PORTABLE, None),
        ("k.cpp", '#include "backends.h"\n', None),
        ("k.cpp", "", None),
    ],
)
def test_signs_in_the_file_itself(scan, name, text, severity):
    backends = "#ifdef BACKEND_THREE\n#include <hip/hip_fp16.h>\n#endif\n"
    report = scan({"gpu.h": PORTABLE, "backends.h": backends, name: text + PTX})
    assert [finding.severity for finding in report.findings] == ([severity] if severity else [])


def test_cmake_says_what_is_hip(scan, project):
    top = """
        project(demo CXX)
        if(DEMO_CUDA)
          add_subdirectory(nvidia)
        elseif(NOT (BACKEND STREQUAL "cpu" AND FAST) OR BACKEND STREQUAL "hip")
          add_subdirectory(port)
        endif()
    """
    port = """
        find_package(hipblas REQUIRED)  # find_package(rocfft)
        file(GLOB_RECURSE all ${PROJECT_SOURCE_DIR}/kernels/*.cu)
        list(REMOVE_ITEM all ../kernels/tensor.cu)
        set_source_files_properties(${all} PROPERTIES LANGUAGE HIP)
        target_link_libraries(demo PRIVATE roc::rocsolver hip::device)
    """
    files = {
        "CMakeLists.txt": top,
        "port/CMakeLists.txt": port,
        "nvidia/CMakeLists.txt": "find_package(rccl)",
    }
    report = scan(files | {"kernels/deep/a.cu": PTX, "kernels/tensor.cu": PTX})
    assert [finding.place for finding in report.findings] == ["kernels/deep/a.cu:1"]
    assert list(report.components) == ["hipblas", "rocsolver"]
    assert hip_sources(project) == [project.root / "kernels/deep/a.cu"]


LEAVE = "if(NOT USE_CUDA)\nreturn()\nendif()\n"


@pytest.mark.parametrize(
    ("text", "reached"),
    [
        (f"function(f)\n{LEAVE}endfunction()\n@", True),
        (f"if(USE_HIP)\nmacro(f)\n{LEAVE}endmacro()\nendif()\n@", True),
        (f"function(f)\n{LEAVE}@endfunction()", False),
        (f"function(f)\nendfunction()\n{LEAVE}@", False),
    ],
)
def test_a_cmake_return_ends_only_the_function_that_it_is_in(found, text, reached):
    cmake = "project(p HIP)\n" + text.replace("@", "add_executable(p k.cu)\n")
    expected = ["error cuda-header k.cu:1"] if reached else []
    assert found({"CMakeLists.txt": cmake, "k.cu": "#include <cuda_runtime.h>"}) == expected


def test_an_include_knows_its_archs_better_than_cmake(scan):
    text = "#ifdef __GFX12__\n#include <rocwmma/rocwmma.hpp>\n#endif\n"
    report = scan({"CMakeLists.txt": "find_package(rocwmma)", "a.hip": text})
    assert report.components == {"rocwmma": ["gfx1200"]}


def test_a_makefile_for_hipcc(scan):
    report = scan({"Makefile": "%.o: %.cu\n\thipcc -c $< -lrocblas\n", "a.cu": PTX})
    assert ([f.code for f in report.findings], list(report.components)) == (["ptx-asm"], ["rocblas"])


def test_an_extension_is_judged_as_hipify_leaves_it(scan, project):
    setup = f"""{SETUP}
sources = [os.path.join("csrc", "a.cu")]
if not torch.version.hip:
    sources.append("csrc/b.cu")
CUDAExtension("ops", sources)
"""
    headers = "#include <cublas_v2.h>\n#include <cub/cub.cuh>\n#include <mma.h>\n"
    report = scan({"setup.py": setup, "csrc/a.cu": headers + CUDA, "csrc/b.cu": CUDA})
    assert [f"{f.code} {f.place}" for f in report.findings] == [
        "cuda-header csrc/a.cu:3",
        "ptx-asm csrc/a.cu:5",
    ]
    assert (list(report.components), hip_sources(project)) == (["hipblas", "hipcub"], [])
    assert [f.code for f in scan({}, "csrc/a.cu").findings] == ["cuda-header", "ptx-asm"]


def test_an_extension_for_nvcc_counts_only_until_there_is_a_port(found):
    setup = SETUP + 'if BUILD_CUDA:\n    CUDAExtension("ops", ["a.cu"], flags=["-gencode"])'
    assert found({"nv/setup.py": setup, "nv/a.cu": CUDA}) == ["error ptx-asm nv/a.cu:2"]
    assert found({"setup.py": SETUP + 'CUDAExtension("port", ["b.cu"])', "b.cu": ""}) == []


def test_targets_give_sources_include_dirs_defines_and_archs(scan, project):
    target = 'name = "t"\nsources = "*.cu"\ninclude_dirs = "two"\ndefines = "FAST=2"\narchs = "gfx12*"'
    project.configure(["gfx1100", "gfx1200"], rest=f"[[target]]\n{target}")
    header = f"#if FAST == 2\n{PTX}#endif\n"
    report = scan({"a.cu": "#include <tile.h>", "one/tile.h": header, "two/tile.h": header}, archs=[])
    assert [(f.severity, f.file, f.archs) for f in report.findings] == [("error", "two/tile.h", ["gfx1200"])]


def test_a_cmake_targets_defines(found, project):
    project.configure(rest='[[target]]\nname = "t"\ncmake = "."\ndefines = "FAST"')
    assert found({"a.hip": f"#if FAST\n{PTX}#endif"}) == ["error ptx-asm a.hip:2"]


def test_compile_commands(found, project):
    project.configure(rest='[[target]]\nname = "t"\ncompile_commands = "cc.json"')
    commands = {"a.cu": "clang++ -x hip -D FAST", "b.cu": "nvcc -DFAST"}
    database = [{"directory": ".", "file": name, "command": text} for name, text in commands.items()]
    sources = dict.fromkeys(commands, f"#if FAST\n{PTX}#endif")
    assert found(sources | {"cc.json": "[1"}) == []
    assert found({"cc.json": json.dumps(database)}) == ["error ptx-asm a.cu:2"]


def test_a_backend_stays_off_though_its_switch_is_first_seen_under_an_unknown_condition(found):
    switch = "#pragma once\n#ifdef @\n#define LIB_HAVE_FAST_ATOMICS\n#endif\n"
    files = {
        "a.hip": '#ifdef EARLY\n#include "lib/switch.h"\n#endif\n#include "lib/all.h"\n',
        "lib/all.h": '#include "switch.h"\n#ifdef LIB_HAVE_FAST_ATOMICS\n#include "fast.h"\n#endif\n',
        "lib/fast.h": PTX,
    }
    assert found(files | {"lib/switch.h": switch.replace("@", "__CUDACC__")}) == []
    assert found({"lib/switch.h": switch.replace("@", "__HIPCC__")}) == ["error ptx-asm lib/fast.h:1"]
    assert found({"lib/switch.h": switch.replace("@", "TUNED")}) == ["warning ptx-asm lib/fast.h:1"]


def test_an_include_resolves_to_the_nearest_file_of_its_name(found):
    files = {f"{folder}/common.h": PTX for folder in ("a", "ab", "ab/deep/er", "b")}
    assert found(files | {"ab/src/k.hip": '#include "common.h"'}) == ["error ptx-asm ab/common.h:1"]


def test_a_part_is_scanned_in_the_light_of_the_whole(found):
    files = {"src/a.hip": "#include <lib/a.cuh>\n", "include/lib/a.cuh": PTX, "other/b.hip": PTX}
    assert found(files, "include") == found({}, "src") == ["error ptx-asm include/lib/a.cuh:1"]


def test_host_code_is_no_hip_source(scan, project):
    host = "#include <hip/hip_runtime.h>\n"
    scan({"host.cpp": host, "device.cpp": host + "__global__ void k();", "a.hip": "", "a.h": host})
    assert hip_sources(project) == [project.root / "a.hip", project.root / "device.cpp"]
