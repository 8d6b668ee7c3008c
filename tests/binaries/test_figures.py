"""A kernel's figures agree with clang's own remarks and with llvm-objdump, on generated kernels."""

import random
import re
import subprocess

import pytest

from rocmenv.binaries import code_objects
from rocmenv.gpu.catalogue import ARCHS
from tests.support.clang import BARE, DEVICE_ONLY, llvm, llvm_for

pytestmark = pytest.mark.testbed

MATRIX = """
template <class T, int N> using V = T __attribute__((ext_vector_type(N)));
#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define MATRIX(p) *(V<float, 4>*)(p) = __builtin_amdgcn_mfma_f32_16x16x4f32((p)[9], (p)[8], {}, 0, 0, 0)
#elif defined(__gfx1250__) || defined(__gfx1251__) || defined(__gfx12_5_generic__)
#define MATRIX(p) *(V<float, 8>*)(p) = \\
  __builtin_amdgcn_wmma_f32_16x16x32_f16(false, H(16, p), false, H(16, p), 0, {}, false, false)
#elif __has_builtin(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12) && defined(__GFX11__)
#define MATRIX(p) *(V<float, 8>*)(p) = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(H(8, p), H(8, p), {})
#elif defined(__GFX11__)
#define MATRIX(p) *(V<float, 8>*)(p) = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(H(16, p), H(16, p), {})
#elif defined(__gfx1200__) || defined(__gfx1201__)
#define MATRIX(p) *(V<float, 8>*)(p) = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(H(8, p), H(8, p), {})
#else
#define MATRIX(p)
#endif
#define H(n, p) *(V<_Float16, n>*)(p)
"""
REMARKS = {
    "vgprs": r" VGPRs",
    "sgprs": r"TotalSGPRs",
    "scratch_bytes": r"ScratchSize \[bytes/lane\]",
    "occupancy": r"Occupancy \[waves/SIMD\]",
    "vector_spills": r"VGPRs Spill",
    "lds_bytes": r"LDS Size \[bytes/block\]",
}


def kernel(number, seeded, granule):
    threads = seeded.choice([32, 64, 96, 128, 256, 320, 512, 1024])
    floats = seeded.choice([0, 0, 100, 1000, 2500, 5000, 8192, 16000]) // granule * granule
    vector, scalar = seeded.randrange(4, 256 if threads <= 256 else 64), seeded.randrange(10, 100)
    lines = [
        "int lane = __builtin_amdgcn_workitem_id_x();",
        f'asm volatile("" ::: "v{vector}", "s{scalar}");',
    ]
    if floats:
        lines.append(f"static __attribute__((shared)) volatile float s[{floats}]; s[lane] = *p; *p = s[n];")
    if seeded.random() < 0.3:
        lines.append("volatile float local[40]; local[n] = *p; *p = local[lane];")
    lines += [f"MATRIX(p + lane * 64 + {4096 * step});" for step in range(seeded.randrange(4))]
    attributes = f"__attribute__((global, amdgpu_flat_work_group_size(1, {threads})))"
    return f'extern "C" {attributes} void k{number}(float* p, int n) {{ {" ".join(lines)} p[lane] = n; }}\n'


@pytest.mark.parametrize("arch", ARCHS)
def test_the_figures_are_the_compilers(arch, tmp_path):
    seeded, prefix = random.Random(arch), llvm_for(arch)
    # Unlike clang 22, whose rules we follow, clang 23 first rounds LDS up to the unit of allocation.
    granule = 512 if ARCHS[arch].clang > 22 else 1
    (tmp_path / "k.hip").write_text(MATRIX + "".join(kernel(number, seeded, granule) for number in range(24)))
    flags = [*BARE, *DEVICE_ONLY, "-O2", f"--offload-arch={arch}", "-Rpass-analysis=kernel-resource-usage"]
    done = subprocess.run(
        [prefix / "bin/clang++", *flags, "k.hip", "-o", "k.co"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    remarks = {part.split()[0]: part for part in done.stderr.split("Function Name: ")[1:]}
    listings = dict(
        re.findall(
            r"(?s)<(k\d+)>:(.*?)(?=\n\n|\Z)", llvm("llvm-objdump", "-d", tmp_path / "k.co", prefix=prefix)
        )
    )
    (code,) = code_objects.read(tmp_path / "k.co")
    assert len(code.kernels) == 24
    for found in code.kernels:
        said = {
            name: int(re.search(rf"{label}: (\d+)", remarks[found.symbol])[1])
            for name, label in REMARKS.items()
        }
        if re.search(r"AGPRs: [1-9]", remarks[found.symbol]):
            del said["vgprs"]  # The code object counts both kinds of register together.
        if arch.startswith("gfx13"):
            said["occupancy"] = None
        assert {name: getattr(found, name) for name in said} == said, found.symbol
        listed = len(re.findall(r"\bv_(?:mfma|wmma)", listings[found.symbol]))
        assert found.matrix_ops == (None if arch.startswith("gfx13") else listed)
    if arch in ("gfx90a", "gfx942", "gfx1100", "gfx1170", "gfx1201", "gfx1250"):
        assert {found.matrix_ops for found in code.kernels} == {0, 1, 2, 3}
    assert len({found.occupancy for found in code.kernels}) > 2 or arch.startswith("gfx13")
