"""`smoke` and `diff` on sources that open with a header of their own, against `hipcc -c` on every core.

A real project needs a rocmenv.toml whose first target is of the kind `sources`.
"""

import itertools
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from benchmarks.harness import Cost, Figure, best_of, inside_shell, make_project, measure
from rocmenv.project import config, flags, globs

CONFIG = """archs = ["gfx1100", "gfx942"]
components = ["hipblas"]
[[target]]
name = "ops"
sources = "ops/*.hip"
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
TARGETS = {"first run": 3, "shared header edited, to no effect": 8, "second checkout": 8}


def run(folder: Path, project: Path | None = None) -> list[Figure]:
    root, outside = make_project(folder, (project / "rocmenv.toml").read_text() if project else CONFIG)
    env = inside_shell(root, outside)
    if project:
        ignore = shutil.ignore_patterns(".git", "flake.*")
        shutil.copytree(project, root, dirs_exist_ok=True, ignore=ignore)
    else:
        _write_project(root / "ops")
    settings = config.load(root / "rocmenv.toml")
    target = settings.targets[0]
    sources = globs.expand(root, target.sources or [], target.exclude)
    edited, header = sources[-1], _opening_header(sources[-1])
    (root / ".gitignore").write_text(".benchmark-stderr\ncalls\n")
    for arguments in (["add", "-A"], ["-c", "user.name=a", "-c", "user.email=a@invalid", "commit", "-qm."]):
        subprocess.run(["git", *arguments], cwd=root, check=True)
    serial, texts = itertools.count(), {path: path.read_text() for path in (edited, header)}

    def rocmenv(*arguments: str | Path, cwd: Path = root, **variables: str) -> Cost:
        return measure(["rocmenv", *arguments], cwd, env | variables)

    def hipcc(files: list[Path]) -> Cost:
        (root / "calls").write_text("".join(f"{shlex.quote(str(file))}\n" for file in files))
        words = [*flags.of_target(target, root), *(f"--offload-arch={arch}" for arch in settings.archs)]
        each = ["xargs", "-a", "calls", "-L1", f"-P{len(os.sched_getaffinity(0))}"]
        return measure([*each, "hipcc", "-x", "hip", *words, "-o", os.devnull, "-c"], root, env)

    def after_edit(path: Path, addition: str, *arguments: str | Path) -> Cost:
        path.write_text(texts[path] + addition.replace("NUMBER", str(next(serial))))
        cost = rocmenv(*arguments)
        path.write_text(texts[path])
        rocmenv("smoke")
        return cost

    def second_checkout() -> Cost:
        return rocmenv("smoke", cwd=shutil.copytree(root, folder / f"checkout{next(serial)}"))

    kernel = "__global__ void added(int* out) { *out = NUMBER; }\n"
    no_effect = "// NUMBER\n#ifdef __gfx803__\nint old_NUMBER;\n#endif\n"
    rocmenv("smoke")
    after_edit(edited, kernel, "diff")
    best = best_of(
        2,
        {
            "hipcc": lambda: hipcc(sources),
            "first run": lambda: rocmenv("smoke", XDG_CACHE_HOME=str(folder / f"cache{next(serial)}")),
            "shared header edited, to no effect": lambda: after_edit(header, no_effect, "smoke"),
            "second checkout": second_checkout,
        },
    )
    one = best_of(
        5,
        {
            "hipcc": lambda: hipcc([edited]),
            "smoke": lambda: after_edit(edited, kernel, "smoke"),
            "smoke FILE": lambda: after_edit(edited, kernel, "smoke", edited),
            "diff": lambda: after_edit(edited, kernel, "diff"),
        },
    )
    return [
        *(_faster(name, best[name], best["hipcc"], least) for name, least in TARGETS.items()),
        _faster(f"{edited.name} edited, against hipcc on it alone", one["smoke"], one["hipcc"], 4),
        Figure(
            "diff after that edit",
            one["diff"].seconds / one["smoke FILE"].seconds,
            "x the time of smoke FILE",
            at_most=1.3,
            basis=f"{one['diff'].seconds:.2f} s against {one['smoke FILE'].seconds:.2f} s",
        ),
    ]


def _faster(name: str, ours: Cost, hipcc: Cost, least: float) -> Figure:
    basis = f"{ours.seconds:.2f} s against {hipcc.seconds:.2f} s"
    return Figure(name, hipcc.seconds / ours.seconds, "x faster", at_least=least, basis=basis)


def _write_project(folder: Path) -> None:
    folder.mkdir()
    (folder / "common.hpp").write_text(COMMON)
    for number in map(str, range(1, 13)):
        (folder / f"op{number}.hpp").write_text(HEADER.replace("NUMBER", number))
        (folder / f"op{number}.hip").write_text(SOURCE.replace("NUMBER", number))


def _opening_header(file: Path) -> Path:
    """The last of the chain of first includes that lie beside it."""
    first = re.search(r'#include "([^"]+)"', file.read_text())
    return _opening_header(file.parent / first[1]) if first and (file.parent / first[1]).is_file() else file
