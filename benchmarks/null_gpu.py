"""`smoke --launches`, once built, against the same program's host work with its GPU calls taken out."""

from functools import partial
from pathlib import Path

from benchmarks.harness import Figure, best_of, inside_shell, make_project, measure

CONFIG = 'archs = ["gfx1100"]\n[[target]]\nname = "tests"\nsources = "tests.hip"\nrun = true\n'
# As a test suite does: for each case a reference on the host, then two copies and a few launches.
SOURCE = """#include <hip/hip_runtime.h>
#include <cmath>
#include <vector>
__global__ void scale(float* v, int n) { if (threadIdx.x < n) v[blockIdx.x * 256 + threadIdx.x] *= 2; }
int main() {
  double total = 0;
  for (int test = 0; test < 2500; test++) {
    std::vector<float> in(65536 + test), out(in.size());
    for (int pass = 0; pass < 12; pass++)
      for (size_t i = 0; i < in.size(); i++) total += in[i] = std::sin(float(i + pass + test));
#ifndef HOST_WORK_ONLY
    float* v;
    size_t bytes = in.size() * sizeof(float);
    if (hipMalloc(&v, bytes) || hipMemcpy(v, in.data(), bytes, hipMemcpyDefault)) return 2;
    for (int step = 0; step < 4; step++) scale<<<1 + test, 256>>>(v, in.size());
    if (hipMemcpy(out.data(), v, bytes, hipMemcpyDefault) || hipFree(v)) return 2;
#endif
  }
  return total == 1;
}
"""


def run(folder: Path) -> list[Figure]:
    root, outside = make_project(folder, CONFIG)
    env = inside_shell(root, outside)
    (root / "tests.hip").write_text(SOURCE)
    measure(["hipcc", "-DHOST_WORK_ONLY", "tests.hip", "-o", folder / "host"], root, env)
    launches = partial(measure, ["rocmenv", "smoke", "--launches"], root, env)
    launches()
    best = best_of(2, {"launches": launches, "host": partial(measure, [folder / "host"], root, env)})
    ours, host = best["launches"].seconds, best["host"].seconds
    basis = f"{ours:.1f} s against {host:.1f} s"
    return [Figure("10,000 launches", ours / host, "x the host work", at_most=1.2, basis=basis)]
