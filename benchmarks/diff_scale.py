"""`diff` and a cached `smoke` with no change, on 500 and 2,000 tiny sources for 6 archs, in CPU seconds."""

import json
from functools import partial
from pathlib import Path

from benchmarks.harness import Figure, commit, inside_shell, make_project, measure

ARCHS = ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1151", "gfx1201"]
SIZES = (500, 2000)
# With no header of HIP's, or the first run would take hours.
TARGET = '[[target]]\nname = "many"\nsources = "src/**/*.hip"\nflags = ["-nogpuinc", "-nogpulib"]\n'
HEADER = """#pragma once
struct dim3 { int x; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
"""
SOURCE = '#include "../common.h"\n__attribute__((global)) void kernel_N(int* out) { *out = N; }\n'


def run(folder: Path) -> list[Figure]:
    root, outside = make_project(folder, f"archs = {json.dumps(ARCHS)}\n{TARGET}")
    env = inside_shell(root, outside)
    seconds = {}
    for size in SIZES:
        for number in range(size):
            (root / f"src/{number // 100}").mkdir(parents=True, exist_ok=True)
            (root / f"src/{number // 100}/{number}.hip").write_text(SOURCE.replace("N", str(number)))
        (root / "src/common.h").write_text(HEADER)
        commit(root)
        measure(["rocmenv", "smoke"], root, env)
        for command in ("smoke", "diff"):
            once = partial(measure, ["rocmenv", command], root, env)
            seconds[command, size] = min(once().cpu_seconds for _ in range(3))
    small, large = SIZES
    diff, smoke = seconds["diff", large], seconds["smoke", large]
    return [
        Figure(
            "diff", diff / smoke, "x a cached smoke", at_most=2, basis=f"{diff:.1f} against {smoke:.1f} s"
        ),
        *(
            Figure(
                name, seconds[name, large] / seconds[name, small], "x for 4 times the sources", at_most=4.4
            )
            for name in ("smoke", "diff")
        ),
    ]
