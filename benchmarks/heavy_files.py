"""`smoke` on files whose time goes to code generation, against hipcc and ccache, after edits to their header.

A real project needs a rocmenv.toml whose first target is of the kind `sources`.
"""

from pathlib import Path

from benchmarks.harness import Figure, best_of, commit, copy_in, faster, inside_shell, make_project
from benchmarks.shared_header import COMMON, Work, opening_header

CONFIG = """archs = ["gfx1100", "gfx942"]
components = ["hipblas"]
[[target]]
name = "ops"
sources = "*.hip"
"""
SOURCE = """#include "common.hpp"
template <int N> __global__ void kernel(float* v) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 400; i++) sum = sum * v[i * N] + wave_sum(v[i]);
  v[threadIdx.x] = sum;
}
void opNUMBER(float* v) { kernel<NUMBER><<<1, 64>>>(v); kernel<NUMBER + 4><<<1, 64>>>(v); }
"""
EDITS = {
    "a new first line": "// A comment.\n{}",
    "a new helper": "{}\n#ifndef HAS_HELPER\n#define HAS_HELPER\n"
    "static __device__ __forceinline__ int new_helper(int x) {{ return x + 1; }}\n#endif\n",
}


def run(folder: Path, project: Path | None = None) -> list[Figure]:
    root, outside = make_project(folder, (project / "rocmenv.toml").read_text() if project else CONFIG)
    env = inside_shell(root, outside)
    if project:
        copy_in(project, root)
    else:
        (root / "common.hpp").write_text(COMMON)
        for number in "1234":
            (root / f"op{number}.hip").write_text(SOURCE.replace("NUMBER", number))
    commit(root)
    work = Work(folder, root, env)
    hipcc = work.hipcc(work.sources)
    best = best_of(2, {"uncached": lambda: work.rocmenv("smoke", "--no-cache"), "first": work.first_run})
    first, uncached = best["first"], best["uncached"]
    basis = f"{first.cpu_seconds:.1f} against {uncached.cpu_seconds:.1f} CPU seconds"
    figures = [
        faster("first run", first, hipcc),
        Figure(
            "first run", first.cpu_seconds / uncached.cpu_seconds, "x --no-cache", at_most=1.05, basis=basis
        ),
    ]
    work.hipcc(work.sources, "ccache")
    header = opening_header(work.sources[0])
    text = header.read_text()
    for name, edit in EDITS.items():
        header.write_text(edit.format(text))
        figures.append(faster(name, work.rocmenv("smoke"), hipcc, 4))
        figures.append(faster(f"{name}, with ccache", work.hipcc(work.sources, "ccache"), hipcc))
    return figures
