"""`smoke` and `diff` on sources that open with a header of their own, against `hipcc -c` on every core.

A real project needs a rocmenv.toml whose first target is of the kind `sources`. Any others must
build the same files.
"""

import itertools
import re
import shlex
import shutil
from pathlib import Path

from benchmarks.harness import (
    Cost,
    Figure,
    best_of,
    commit,
    copy_in,
    faster,
    inside_shell,
    make_project,
    measure,
    on_every_core,
)
from rocmenv.project import config, flags, globs

CONFIG = """archs = ["gfx1100", "gfx942"]
components = ["hipblas"]
[[target]]
name = "ops"
sources = "ops/*.hip"
[[target]]
name = "capture"
capture = "hipcc -c ops/*.hip"
[[target]]
name = "cmake"
cmake = "ops"
"""
CMAKE = """cmake_minimum_required(VERSION 3.21)
project(ops LANGUAGES HIP)
file(GLOB sources *.hip)
add_library(ops OBJECT ${sources})
"""
COMMON = """#pragma once
#include <hip/hip_runtime.h>
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hipblas/hipblas.h>
#include <algorithm>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

struct Context {
  std::mutex lock;
  std::unordered_map<std::string, std::vector<float>> pools;
  hipStream_t stream;
};

__device__ inline float wave_sum(float x) {
  for (int offset = warpSize / 2; offset; offset /= 2) x += __shfl_xor(x, offset);
  return x;
}
"""
HEADER = '#include "common.hpp"\nvoid opNUMBER(Context& context, float* v, __half* h, int n);\n'
SOURCE = """#include "opNUMBER.hpp"
template <class T, int Block> static __global__ void kernel(T* v, int n) {
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += Block) sum += expf(float(v[blockIdx.x * n + i]) * NUMBER);
  v[blockIdx.x * n + threadIdx.x] = T(wave_sum(sum));
}
void opNUMBER(Context& context, float* v, __half* h, int n) {
  kernel<float, 256><<<n, 256, 0, context.stream>>>(v, n);
  kernel<float, 1024><<<n, 1024, 0, context.stream>>>(v, n);
  kernel<__half, 256><<<n, 256, 0, context.stream>>>(h, n);
}
"""
ADDED_KERNEL = "__global__ void added(int* out) { *out = NUMBER; }\n"
NO_EFFECT = "// NUMBER\n#ifdef __gfx803__\nint old_NUMBER;\n#endif\n"


class Work:
    """The commands that are timed. Each returns its cost."""

    def __init__(self, folder: Path, root: Path, env: dict[str, str]) -> None:
        self._folder, self._root, self._env = folder, root, env
        self._serial = itertools.count()
        self.config = config.load(root / "rocmenv.toml")
        self.target = self.config.targets[0]
        self.sources = globs.expand(root, self.target.sources or [], self.target.exclude)

    def hipcc(self, files: list[Path], *launcher: str) -> Cost:
        words = [
            *flags.of_target(self.target, self._root),
            *(f"--offload-arch={a}" for a in self.config.archs),
        ]
        command = [*launcher, "hipcc", "-x", "hip", *words, "-c"]
        calls = [shlex.join([*command, str(file), "-o", f"{self._folder}/{file.name}.o"]) for file in files]
        return on_every_core(calls, self._root, self._env | {"CCACHE_DIR": str(self._folder / "ccache")})

    def rocmenv(self, *arguments: str | Path) -> Cost:
        return measure(["rocmenv", *arguments, "--target", self.target.name], self._root, self._env)

    def first_run(self) -> Cost:
        """The runs after it use the cache that it fills."""
        self._env["XDG_CACHE_HOME"] = str(self._folder / f"cache{next(self._serial)}")
        return self.rocmenv("smoke")

    def after_edit(self, path: Path, addition: str, *arguments: str | Path) -> Cost:
        text = path.read_text()
        path.write_text(text + addition.replace("NUMBER", str(next(self._serial))))
        cost = self.rocmenv(*arguments)
        path.write_text(text)
        return cost

    def second_checkout(self) -> Cost:
        copy = shutil.copytree(self._root, self._folder / f"checkout{next(self._serial)}")
        return measure(["rocmenv", "smoke", "--target", self.target.name], copy, self._env)


def run(folder: Path, project: Path | None = None) -> list[Figure]:
    root, outside = make_project(folder, (project / "rocmenv.toml").read_text() if project else CONFIG)
    env = inside_shell(root, outside)
    if project:
        copy_in(project, root)
    else:
        _write_project(root / "ops")
    commit(root)
    work = Work(folder, root, env)
    whole = best_of(2, {"hipcc": lambda: work.hipcc(work.sources)})["hipcc"]
    alone = best_of(3, {"hipcc": lambda: work.hipcc(work.sources[-1:])})["hipcc"]
    figures = []
    for target in work.config.targets:
        work.target = target
        figures += _figures(work, whole, alone)
    return figures


def _figures(work: Work, whole: Cost, alone: Cost) -> list[Figure]:
    edited, kind = work.sources[-1], work.target.kind
    first = best_of(2, {"first": work.first_run})["first"]
    work.after_edit(edited, ADDED_KERNEL, "diff")
    best = best_of(
        3,
        {
            "checkout": work.second_checkout,
            "smoke": lambda: work.after_edit(edited, ADDED_KERNEL, "smoke"),
            "smoke FILE": lambda: work.after_edit(edited, ADDED_KERNEL, "smoke", edited),
            "diff": lambda: work.after_edit(edited, ADDED_KERNEL, "diff"),
        },
    )
    best |= best_of(3, {"header": lambda: work.after_edit(opening_header(edited), NO_EFFECT, "smoke")})
    diff, file = best["diff"].seconds, best["smoke FILE"].seconds
    return [
        faster(f"{kind}: first run", first, whole, 3),
        faster(f"{kind}: shared header edited, to no effect", best["header"], whole, 8),
        faster(f"{kind}: second checkout", best["checkout"], whole, 8),
        faster(f"{kind}: one file edited, against hipcc on it alone", best["smoke"], alone, 4),
        Figure(
            f"{kind}: diff after that edit",
            diff / file,
            "x the time of smoke FILE",
            at_most=1.3,
            basis=f"{diff:.2f} s against {file:.2f} s",
        ),
    ]


def _write_project(folder: Path) -> None:
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(CMAKE)
    (folder / "common.hpp").write_text(COMMON)
    for number in map(str, range(1, 13)):
        (folder / f"op{number}.hpp").write_text(HEADER.replace("NUMBER", number))
        (folder / f"op{number}.hip").write_text(SOURCE.replace("NUMBER", number))


def opening_header(file: Path) -> Path:
    """The last of the chain of first includes that lie beside it."""
    first = re.search(r'#include "([^"]+)"', file.read_text())
    return opening_header(file.parent / first[1]) if first and (file.parent / first[1]).is_file() else file
