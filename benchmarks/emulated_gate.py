"""`smoke --emulate` on examples/gate, once it is built. It needs ROCMENV_TEST_EMULATOR."""

import os
import shutil
from functools import partial
from pathlib import Path

from benchmarks.harness import CHECKOUT, Figure, best_of, inside_shell, make_project, measure

GATE = CHECKOUT / "examples/gate"


def run(folder: Path) -> list[Figure]:
    prefix = os.environ.get("ROCMENV_TEST_EMULATOR")
    if not prefix:
        print("  not run: ROCMENV_TEST_EMULATOR is not set")
        return []
    root, outside = make_project(folder, (GATE / "rocmenv.toml").read_text())
    shutil.copytree(GATE, root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("flake.*"))
    env = inside_shell(root, outside)
    env["PATH"] += f"{os.pathsep}{prefix}/bin"
    emulate = partial(measure, ["rocmenv", "smoke", "--emulate", "--target", "sum"], root, env)
    first = emulate()
    again = best_of(3, {"again": emulate})["again"]
    basis = f"the first run, which builds, took {first.seconds:.1f} s"
    return [Figure("two probes and a test, on three archs", again.seconds, "s", at_most=10, basis=basis)]
