"""`rocmenv scan` on generated projects of a million lines and of many folders, and how the time grows."""

import random
from functools import partial
from pathlib import Path

from benchmarks.harness import Figure, best_of, measure

# Every line is in a file that the HIP build reaches, which is the costly case.
_FUNCTION = """\
/** Reduces one row of tile @. The caller has already staged it in LDS,
 *  so "in" must stay valid until the barrier. */
template <typename T, int Rows>
__device__ inline T reduce_@(const T* __restrict__ in, T* out, const int stride, float scale) {
  const int lane = threadIdx.x % warpSize;  // differs between CDNA and RDNA
  constexpr int kPerThread = (Rows + kWaveSize - 1) / kWaveSize;
  static_assert(kPerThread > 0, "a tile has at least one row");
  T sum = static_cast<T>(0);
#pragma unroll
  for (int row = 0; row < kPerThread; ++row) {
    const size_t at = static_cast<size_t>(blockIdx.x) * stride + row * warpSize + lane;
    sum += in[at] * static_cast<T>(scale) + out[at % stride];
  }

  for (int offset = warpSize / 2; offset > 0; offset /= 2) {
    sum += __shfl_xor(sum, offset);
  }
  if (lane == 0 && blockIdx.y < gridDim.y) {
    out[blockIdx.x * stride + blockIdx.y] = sum;
  }
  __syncthreads();
  return sum;
}

"""
_GUARDED = """\
#ifndef TILE_@
#define TILE_@ 16
#endif
__device__ inline float step_@(float x, Fragment& c) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
#elif defined(HAS_MFMA) && TILE_@ == 16
  c = __builtin_amdgcn_mfma_f32_16x16x4f32(x, x, c, 0, 0, 0);
#else
  asm volatile("v_exp_f32 %0, %0" : "+v"(x));
#endif
  return __shfl_xor_sync(FULL_MASK, x, 1);
}

"""
_COMMON = """\
#pragma once
#include <hip/hip_runtime.h>
#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define HAS_MFMA 1
#endif
#define FULL_MASK 0xffffffffffffffffull
"""
_FAULT = '__global__ void root(float* v) { asm("sqrt.approx.f32 %0, %0;" : "+f"(v[0])); }\n'
_PYTHON = '''\
def launch_@(x, out, block=128):
    """Runs kernel @ over the rows of x."""
    grid = (triton.cdiv(x.numel(), block),)
    return kernel[grid](x, out, x.stride(0), BLOCK=block, name="row @")


'''


def generate(root: Path, lines: int) -> None:
    """Libraries of 40 headers, 30 sources and 10 Python modules, all on top of the first library."""
    chance = random.Random(0)
    written = library = 0

    def write(name: str, text: str) -> None:
        nonlocal written
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        written += text.count("\n")

    def body(name: str, below: int) -> str:
        headers = [
            f"lib{chance.choice((0, library))}/part{chance.randrange(below)}.hpp"
            for _ in range(min(below, 6))
        ]
        parts = [(_FUNCTION if n % 4 else _GUARDED).replace("@", f"{name}_{n}") for n in range(12)]
        return "".join([*(f"#include <{header}>\n" for header in ["lib0/common.hpp", *headers]), *parts])

    write("include/lib0/common.hpp", _COMMON)
    while written < lines:
        for n in range(40):
            guard = f"LIB{library}_PART{n}_HPP"
            text = f"#ifndef {guard}\n#define {guard}\n{body(f'{library}_{n}', n)}#endif\n"
            write(f"include/lib{library}/part{n}.hpp", text)
        for n in range(30):
            write(f"src/lib{library}/kernel{n}.hip", body(f"k{n}", 40) + (_FAULT if n % 10 == 0 else ""))
        for n in range(10):
            source = 'SOURCE = "#include <lib0/common.hpp>"\n' if n == 0 else ""
            write(
                f"python/lib{library}/ops{n}.py",
                source + "".join(_PYTHON.replace("@", str(k)) for k in range(40)),
            )
        write(
            f"src/lib{library}/CMakeLists.txt", f"file(GLOB all *.hip)\nadd_library(lib{library} ${{all}})\n"
        )
        library += 1


def generate_folders(root: Path, files: int) -> None:
    """Each folder has a common.h of its own, which is not beside the source that includes it."""
    for n in range(files // 2):
        (root / f"m{n}/src").mkdir(parents=True)
        (root / f"m{n}/common.h").write_text(f"#pragma once\n#include <hip/hip_runtime.h>\n#define N{n} 1\n")
        kernel = f"__global__ void k(float* o) {{ o[0] = N{n}; }}\n"
        (root / f"m{n}/src/k.hip").write_text('#include "common.h"\n' + kernel)


def many_folders(folder: Path) -> list[Figure]:
    sizes = {"few": 5_000, "many": 20_000}
    for name, files in sizes.items():
        generate_folders(folder / name, files)
    costs = best_of(3, {name: partial(measure, ["rocmenv", "scan"], folder / name) for name in sizes})
    few, many = costs["few"].seconds, costs["many"].seconds
    basis = f"{many:.2f} s / {few:.2f} s"
    return [
        Figure("scan, 20,000 files, a common.h in each folder", many, "s", at_most=15),
        Figure("scan, four times the folders", many / few, "x", at_most=5, basis=basis),
    ]


def run(folder: Path) -> list[Figure]:
    sizes = {"quarter": 250_000, "million": 1_000_000}
    for name, lines in sizes.items():
        generate(folder / name, lines)
    costs = best_of(
        3, {name: partial(measure, ["rocmenv", "scan"], folder / name, status=1) for name in sizes}
    )
    quarter, million = costs["quarter"].seconds, costs["million"].seconds
    return [
        Figure("scan, a million lines, six archs", million, "s", at_most=10),
        Figure(
            "scan, four times the lines",
            million / quarter,
            "x",
            at_most=5,
            basis=f"{million:.2f} s / {quarter:.2f} s",
        ),
        Figure("scan, a million lines, peak memory", costs["million"].peak_mb, "MB"),
        *many_folders(folder),
    ]
