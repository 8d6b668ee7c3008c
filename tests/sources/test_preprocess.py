import pytest

PTX = 'asm("mov.u32 %0, %%laneid;" : "=r"(x));\n'
ALL = ["gfx942", "gfx1100", "gfx1200"]


def verdicts(report):
    return [(finding.severity, finding.archs) for finding in report.findings]


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("#if 0", []),
        ("#if __CUDA_ARCH__ >= 800", []),
        ("#ifdef __HIP_PLATFORM_NVIDIA__", []),
        ("#ifndef __HIP_PLATFORM_AMD__", []),
        ("#if !defined(USE_ROCM) && FAST", []),
        ("#ifdef MYLIB_USE_HIP\n#else", []),
        ("#ifdef MYLIB_HAS_SM80", []),
        ("#if HIP_VERSION < 60000000", []),
        ("#ifndef __HIP_DEVICE_COMPILE__", []),
        ("#if __has_include(<cuda_fp8.h>)", []),
        ("#if FAST\n#elif __HIPCC__\n#else", []),
        ("#ifdef __CUDACC__\n#define NV\n#endif\n#ifdef NV", []),
        ("#define FAST 1\n#undef FAST\n#if FAST", []),
        ("#if defined(__gfx942__) || \\\n defined(__GFX12__) // two", [("error", ["gfx942", "gfx1200"])]),
        ("#ifdef __GFX9__\n#elifdef __GFX11__\n#else", [("error", ["gfx1200"])]),
        ("#if __GFX9__\n#define W 64\n#else\n#define W 32\n#endif\n#if W == 64", [("error", ["gfx942"])]),
        ("#if __has_builtin(__builtin_amdgcn_mfma_f32_4x4x1f32)", [("error", ["gfx942"])]),
        ("/*\n#if 0\n*/\n#if 1", [("error", ALL)]),
        ("#endif\n#else\n#if 1", [("error", ALL)]),
        ("#ifdef FAST", [("warning", ALL)]),
        ("#if FAST\n#else", [("warning", ALL)]),
        ("#ifndef FAST\n#define FAST 1\n#endif\n#if FAST", [("warning", ALL)]),
        ("#if FAST && __gfx1100__", [("warning", ["gfx1100"])]),
    ],
)
def test_conditions(scan, before, expected):
    assert verdicts(scan({"a.hip": f"{before}\n{PTX}#endif\n"})) == expected


def test_generic_targets_features_and_new_archs(scan):
    archs = ["gfx11-generic", "gfx90a:xnack+", "gfx1100", "gfx1250"]
    text = f"#if __GFX11__ && !__gfx1100__ || __gfx90a__ || __GFX12__\n{PTX}#endif\n"
    assert verdicts(scan({"a.hip": text}, archs=archs)) == [("error", [*archs[:2], "gfx1250"])]


def test_macros_pass_through_headers_both_ways(scan):
    report = scan(
        {
            "include/lib/arch.h": "#pragma once\n#ifdef __GFX12__\n#define RDNA4\n#endif\n",
            "include/lib/tile.h": "#if defined(RDNA4) && TILES\n#include <rocwmma/rocwmma.hpp>\n#endif\n",
            "src/a.hip": "#define TILES 0\n#include <lib/arch.h>\n#include <lib/tile.h>\n",
        }
    )
    assert report.components == {}
    again = {"src/b.hip": '#define TILES 1\n#include "lib/arch.h"\n#include "lib/tile.h"\n'}
    assert scan(again).components == {"rocwmma": ["gfx1200"]}


def test_a_header_is_reached_only_by_the_archs_that_include_it(scan):
    files = {
        "a.hip": '#ifdef __GFX11__\n#include "b.h"\n#endif\n',
        "b.h": "#include <hip/hip_fp16.h>\n" + PTX,
    }
    assert verdicts(scan(files)) == [("error", ["gfx1100"])]


def test_headers_that_include_each_other(found):
    files = {
        "a.h": '#pragma once\n#define FAST 1\n#include "b.h"\n',
        "b.h": '#pragma once\n#include "a.h"\n',
        "one.hip": '#include "a.h"\n',
        "two.hip": f'#include "b.h"\n#if FAST\n{PTX}#endif\n',
    }
    assert found(files) == ["error ptx-asm two.hip:3"]


def test_a_lattice_of_includes_is_not_walked_once_for_each_path(found):
    files = {f"h{n}.h": f'#include "h{n + 1}.h"\n' * 2 for n in range(60)}
    assert found(files | {"h60.h": PTX, "a.hip": '#include "h0.h"'}) == ["error ptx-asm h60.h:1"]


def test_a_fault_in_a_macro_counts_where_the_macro_is_used(scan):
    header = {"m.h": f"#define LANE(x) \\\n  {PTX}"}
    assert verdicts(scan(header | {"a.hip": '#include "m.h"\n#ifdef __CUDACC__\nLANE(a)\n#endif'})) == []
    assert verdicts(scan({"a.hip": '#include "m.h"\n#ifdef __GFX9__\nLANE(a)\n#endif'})) == [
        ("error", ALL[:1])
    ]
