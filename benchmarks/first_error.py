"""How soon `smoke`, with an empty cache, prints an error that was just put in a small file of many."""

import signal
import subprocess
import time
from pathlib import Path

from benchmarks._cmake_project import prepared
from benchmarks.harness import Figure, best_of, on_every_core


def run(folder: Path, project: Path | None = None) -> list[Figure]:
    root, env, configure, compiles = prepared(folder, project)
    file = min(
        (path for path in compiles if "__global__" in path.read_text()), key=lambda p: p.stat().st_size
    )
    hipcc = best_of(3, {"one": lambda: on_every_core([compiles[file]], root, env)})["one"]
    file.write_text(file.read_text() + "\n__global__ void planted(int* out) { *out = undeclared; }\n")
    seconds = min(_first_error(root, env | {"XDG_CACHE_HOME": str(folder / f"new{n}")}) for n in range(3))
    basis = f"{seconds:.1f} s; {file.name} takes {hipcc.seconds:.1f} s, and CMake {configure.seconds:.1f} s"
    ratio = (seconds - configure.seconds) / hipcc.seconds
    return [
        Figure("first error, less the configure step", ratio, "x that file's time", at_most=3, basis=basis)
    ]


def _first_error(root: Path, env: dict[str, str]) -> float:
    started = time.perf_counter()
    with subprocess.Popen(
        ["rocmenv", "smoke"], cwd=root, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as child:
        if not any("undeclared" in line for line in child.stdout or ()):
            raise RuntimeError("the error was never printed")
        seconds = time.perf_counter() - started
        child.send_signal(signal.SIGTERM)
        child.communicate()
    return seconds
