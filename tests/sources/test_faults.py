import pytest

from tests.support.scanning import ARRAY_BOUNDS, BOUND_MACROS


def kernel(body, before=""):
    return {"a.hip": f"{before}\n__global__ void k(int* v) {{\n{body}\n}}\n"}


def codes(report):
    return [f"{finding.severity} {finding.code}" for finding in report.findings]


@pytest.mark.parametrize(
    "statement",
    [
        'asm volatile("cp.async.commit_group;");',
        '__asm__ __volatile__ ("bar.sync 0;" ::: "memory");',
        'asm("{\\n\\t.reg .pred p;\\n\\t"\n "setp.ne.b32 p, %1, 0;\\n}" : "=r"(a) : "r"(b));',
        'asm volatile(\n // why\n "@p ld.global.nc.v4.u32 {%0}, [%1];" : "=r"(a) : "l"(p));',
        'asm(R"(\n  lop3.b32 %0, %1, %2, %3, 0xea;\n)" : "=r"(a));',
        'asm volatile("trap;");',
        'asm volatile("s_wait:\\n ld.acquire.gpu.u32 %0, [%1];");',
        'asm volatile("griddepcontrol.wait;");',
    ],
)
def test_ptx_is_one_finding_for_each_site(scan, statement):
    assert codes(scan(kernel(f"{statement}\n{statement}"))) == ["error ptx-asm"] * 2


@pytest.mark.parametrize(
    "statement",
    [
        'asm volatile("v_add_f32 %0, %1, %2 ; add.f32" : "=v"(a) : "v"(b), "s"(c));',
        'asm volatile("s_waitcnt lgkmcnt(0)" ::: "memory");',
        'asm volatile("; bar.sync in PTX\\n s_barrier");',
        'asm volatile("" : "+r"(a));',
        'asm volatile("rdtsc" : "=a"(low), "=d"(high));',
        'asm volatile("mov.m.x m0, x0, 0xFF\\n fence.i\\n vle8.v v1, (a0)");',
        'asm("fmla v0.4s, v1.4s, v2.4s\\n b.ne 1b");',
        'asm("vadd.f32 q0, q0, q1");',
        'float load(int) __asm("llvm.amdgcn.raw.buffer.load.f32");',
        'disasm("mov.u32 %0, 1;");',
        '// asm("mov.u32 %0, 1;");',
        'auto text = R"x(asm("mov.u32 %0, 1;"))x";',
    ],
)
def test_other_assembly_is_not_ptx(scan, statement):
    assert codes(scan(kernel(statement))) == []


@pytest.mark.parametrize(
    ("before", "body", "faulty"),
    [
        ("", "__ballot_sync(0xFFFFFFFFu, 1);", True),
        ("", "__syncwarp(~0u);", True),
        ("", "__any_sync(-1, 1);", True),
        ("", "__shfl_sync(uint32_t(-1), 1, 0);", True),
        ("", "__shfl_sync(static_cast<unsigned>(m), 1, 0);", True),
        ("#define ALL 0xffffffff\n#define FULL (ALL)", "__shfl_down_sync(FULL, 1, 1);", True),
        ("constexpr unsigned kAll = 0xffffffff;", "__shfl_up_sync(kAll, 1, 1);", True),
        ("", "unsigned mask = __activemask();\n__all_sync(mask, 1);", True),
        ("", "auto mask = 0xffffffffu;\n__all_sync(mask, 1);", True),
        ("", "__ballot_sync(0xffffffffull, 1);", False),
        ("", "__ballot_sync(0xffffffffffffffff, 1);", False),
        ("", "__ballot_sync(~0UL, 1); __syncwarp();", False),
        ("", "__ballot_sync(__activemask(), 1);", False),
        ("", "__ballot_sync(uint64_t(0xffffffff), 1);", False),
        ("", "__ballot_sync((unsigned long long)0xffffffff, 1);", False),
        ("", "auto mask = __activemask();\n__all_sync(mask, 1);", False),
        ("void f(int mask);", "unsigned long long mask = 1;\n__all_sync(mask, 1);", False),
        ("", "__all_sync(elsewhere, 1);", False),
        ("#if __HIPCC__\n#define M ~0ull\n#else\n#define M ~0u\n#endif", "__any_sync(M, 1);", False),
        ("#define __shfl_sync(m, v, l) __shfl(v, l)", "__shfl_sync(0xffffffff, 1, 0);", False),
        ("__device__ int __any_sync(unsigned mask, int p);", "__any_sync(0xffffffff, 1);", False),
    ],
)
def test_masks(scan, before, body, faulty):
    lost_lanes = ["warning warp-mask"] if body.startswith("unsigned mask = __activemask") else []
    assert codes(scan(kernel(body, before))) == (["error warp-mask", *lost_lanes] if faulty else [])


@pytest.mark.parametrize(
    ("before", "body", "faulty"),
    [
        ("", "unsigned m = __ballot(1);", True),
        ("", "auto m = (uint32_t)__ballot(1);", True),
        ("", "unsigned long long m = __ballot(1);", False),
        ("", "int n = __ballot(1) != 0;", False),
        ("", "unsigned high = (unsigned)(__ballot(1) >> 32);", False),
        ("", "auto m = 1u << __lane_id();", True),
        ("", "auto m = 1ull << __lane_id();", False),
        ("#define LANES warpSize", "int l = threadIdx.x % LANES; auto m = 1 << l;", True),
        ("constexpr int BITS = 32;", "int l = threadIdx.x % BITS; auto m = 1 << l;", False),
    ],
)
def test_a_lane_mask_in_32_bits(scan, before, body, faulty):
    assert codes(scan(kernel(body, before))) == (["warning warp-mask"] if faulty else [])


def test_a_mask_from_another_header(found):
    files = kernel("__any_sync(kFullMask, 1);", '#include "m.h"')
    assert found(files | {"m.h": "constexpr uint32_t kFullMask = ~0u;"}) == ["error warp-mask a.hip:3"]


@pytest.mark.parametrize(
    ("before", "body", "faulty"),
    [
        ("", "__shared__ float tile[4 * warpSize];", True),
        ("", "static_assert(256 % warpSize == 0);", True),
        ("", "if constexpr (warpSize == 64) {}", True),
        ("", "Reduce<float, warpSize> r;", True),
        ("", "v[0] = __AMDGCN_WAVEFRONT_SIZE;", True),
        ("#define WARP_SIZE warpSize", "constexpr int n = 256 / WARP_SIZE;", True),
        ("#define WARP_SIZE warpSize", "const int n = 256 / WARP_SIZE;", False),
        ("", "for (int i = 0; i < warpSize; ++i) v[i] = i<warpSize ? 1 : 2;", False),
        ("", "if constexpr (A) v[0] = warpSize;", False),
        ("", "constexpr int n = Traits::warpSize; v[0] = props.warpSize;", False),
        ("template <int warpSize>", "constexpr int n = warpSize / 2;", False),
    ],
)
def test_warp_size_as_a_constant(scan, before, body, faulty):
    assert codes(scan(kernel(body, before))) == (["error wave-size"] if faulty else [])


@pytest.mark.parametrize(("text", "faulty"), ARRAY_BOUNDS)
def test_warp_size_as_an_array_bound(found, text, faulty):
    files = {"m.h": BOUND_MACROS, "a.hip": f'#include "m.h"\n{text}'}
    assert found(files) == (["error wave-size a.hip:2"] if faulty else [])


@pytest.mark.parametrize(
    ("text", "archs"),
    [
        ("#define WARP_SIZE 32", ["gfx942"]),
        ("static constexpr int kWavefrontSize = 64;", ["gfx1100", "gfx1200"]),
        ("int lane = threadIdx.x & 31; x = __shfl(x, lane);", ["gfx942"]),
        ("int lane = threadIdx.x & 31; x = __shfl(x, lane, 32);", None),
        ("int lane = threadIdx.x % 32; out[lane] = 0;", None),
        ("#ifdef __GFX9__\n#define WARP_SIZE 64\n#else\n#define WARP_SIZE 32\n#endif", None),
        ("constexpr int kMaxWarpSize = 64, kWarps = 32;", None),
    ],
)
def test_a_literal_wave_size_warns_where_it_differs(scan, text, archs):
    found = [(f.severity, f.code, f.archs) for f in scan({"a.hip": text}).findings]
    assert found == ([("warning", "wave-size", archs)] if archs else [])
    assert scan({}, archs=["gfx1100" if archs == ["gfx942"] else "gfx942"]).findings == []


MFMA = "c = __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0);"
HELPER = f"namespace n {{ __device__ inline void step(T t = {{}}) {{ {MFMA} }} }}"


@pytest.mark.parametrize(
    ("before", "body", "expected"),
    [
        ("", MFMA, ["error"]),
        ("template <int N>", MFMA, ["error"]),
        ("", f"#ifdef __gfx942__\n{MFMA}\n#endif", []),
        ("", f"if constexpr (kRdna) {{ f(); }} else {{ {MFMA} }}", ["warning"]),
        (f"template <class T> __device__ void step(T t = {{}}) {{ {MFMA} }}", "step(1);", ["warning"]),
        (HELPER, "n::step();", ["error"]),
        (HELPER, "#ifdef __GFX9__\nstep();\n#endif", []),
        (HELPER, "if constexpr (kCdna) step();", ["warning"]),
    ],
)
def test_a_builtin_breaks_only_where_code_is_made_for_it(scan, before, body, expected):
    findings = scan(kernel(body, before)).findings
    assert [finding.severity for finding in findings] == expected
    assert all((f.code, f.archs) == ("builtin-arch", ["gfx1100", "gfx1200"]) for f in findings)


def test_cuda_headers(scan, project):
    report = scan({"a.hip": '#include <cuda_fp8.h>\n#include "math_constants.h"\n', "vendors/cuda_fp8.h": ""})
    assert codes(report) == ["error cuda-header"] * 2
    assert "hip/hip_fp8.h" in report.findings[0].fix
    project.configure(rest="cuda_compat = true")
    assert codes(scan({"compat/cuda_fp8.h": "#include <hip/hip_fp8.h>"})) == []


def test_components_and_the_archs_that_they_lack(scan):
    files = {"a.hip": "#include <rocwmma/rocwmma.hpp>\n#include <hipblas/hipblas.h>\n"}
    report = scan(files, archs=["gfx1031", "gfx1100"])
    assert report.components == {"hipblas": ["gfx1031", "gfx1100"], "rocwmma": ["gfx1031", "gfx1100"]}
    assert codes(report) == ["error component-arch", "warning component-arch"]
    assert [finding.archs for finding in report.findings] == [["gfx1031"]] * 2


def test_a_project_does_not_need_itself(scan):
    files = {"include/rocwmma/rocwmma.hpp": "", "a.hip": "#include <rocwmma/generated.hpp>"}
    report = scan(files, archs=["gfx1030"])
    assert (report.components, report.findings) == ({}, [])


@pytest.mark.parametrize("include", ['#include "s.h"\n', "#include <s.h>\n"])
def test_programs_may_each_have_a_header_with_the_same_guard(found, include):
    headers = {f"{name}/s.h": f"#ifndef S_H\n#define S_H\nint {name};\n#endif\n" for name in "ab"}
    assert found(headers | {"a/k.hip": include, "b/k.hip": include}) == []
    assert found({"a/k.hip": include + '#include "../b/s.h"'}) == ["error guard-collision a/s.h:1"]


def test_a_shared_guard_is_an_error_where_the_headers_meet(found):
    headers = {f"{name}/s.h": f"#ifndef S_H\n#define S_H\nint {name};\n#endif\n" for name in "ab"}
    apart = {"one.hip": '#include "a/s.h"', "two.hip": '#include "b/s.h"'}
    assert found(headers | apart) == ["warning guard-collision a/s.h:1"]
    assert found({"k.hip": '#include "a/s.h"\n#include "b/s.h"'}) == ["error guard-collision a/s.h:1"]
    assert found({"b/s.h": "// rocmenv: ignore[guard-collision]\n" + headers["b/s.h"]}) == []
