"""`smoke` on one small file for 8 archs against one fat `hipcc -c`, and on 200 files for 4 archs."""

import itertools
import json
from pathlib import Path

from benchmarks.harness import CHECKOUT, Cost, Figure, best_of, inside_shell, make_project, measure

ARCHS = ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201"]
FILES = 200
KERNEL = """#include <hip/hip_runtime.h>
#include "scale.hpp"
__global__ void scale_N(float* v) { v[threadIdx.x] *= kScale + N; }
"""


def run(folder: Path) -> list[Figure]:
    target = f'[[target]]\nname = "many"\nsources = ["many/*.hip"]\narchs = {json.dumps(ARCHS[:4])}\n'
    root, outside = make_project(folder, f"archs = {json.dumps(ARCHS)}\n{target}")
    env = inside_shell(root, outside)
    source = (CHECKOUT / "examples/hello/saxpy.hip").read_text()
    (root / "one.hip").write_text(source)
    (root / "many").mkdir()
    (root / "many/scale.hpp").write_text("constexpr float kScale = 2;\n")
    for number in range(FILES):
        (root / f"many/{number}.hip").write_text(KERNEL.replace("N", str(number)))
    serial = itertools.count()

    def smoke(*arguments: str, **variables: str) -> Cost:
        return measure(["rocmenv", "smoke", *arguments], root, env | variables)

    def edited() -> Cost:
        (root / "one.hip").write_text(source.replace("a * x[i]", f"a * x[i] + {next(serial)}"))
        return smoke("one.hip")

    fat = ["hipcc", "-c", "one.hip", "-o", "one.o", *(f"--offload-arch={arch}" for arch in ARCHS)]
    passes = [f"--offload-arch={arch} --cuda-device-only -o {arch}.o" for arch in ARCHS]
    (root / "passes").write_text("\n".join([*passes, "--cuda-host-only -o host.o"]))
    bare = ["xargs", "-a", "passes", "-L1", "-P2", "clang++", "-x", "hip", "-O3", "-c", "one.hip"]
    smoke("one.hip")
    smoke("--target", "many")
    best = best_of(
        5,
        {
            "hipcc": lambda: measure(fat, root, env),
            "the bare compiler calls, two at a time": lambda: measure(bare, root, env),
            "no cache": lambda: smoke("one.hip", "--no-cache"),
            "first run, filling the cache": lambda: smoke(
                "one.hip", XDG_CACHE_HOME=str(folder / f"new{next(serial)}")
            ),
            "after an edit": edited,
            "nothing changed": lambda: smoke("one.hip"),
            "many": lambda: smoke("--target", "many"),
        },
    )
    hipcc, one, many = best.pop("hipcc"), best["nothing changed"], best.pop("many")
    targets = {"no cache": 1.5, "after an edit": 4, "nothing changed": 20}
    figures = [
        Figure(
            name,
            hipcc.seconds / cost.seconds,
            "x faster",
            at_least=targets.get(name),
            basis=f"{cost.seconds:.2f} s against {hipcc.seconds:.2f} s",
        )
        for name, cost in best.items()
    ]
    name = f"{FILES} files x 4 archs, nothing changed"
    return [
        *figures,
        Figure(
            name, many.seconds / one.seconds, "x one file's time", at_most=3, basis=f"{many.seconds:.2f} s"
        ),
        Figure(name, many.peak_mb / one.peak_mb, "x one file's memory", basis=f"{many.peak_mb:.0f} MB"),
    ]
