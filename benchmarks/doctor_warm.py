"""`rocmenv doctor` once its probes are cached, inside the rocm-shell and outside it."""

from functools import partial
from pathlib import Path

from benchmarks.harness import Figure, best_of, inside_shell, make_project, measure

CONFIG = """
archs = ["gfx1036", "gfx1100", "gfx1151", "gfx1200", "gfx1201", "gfx90a"]
components = ["hipblas", "hipblaslt"]
"""


def run(folder: Path) -> list[Figure]:
    root, outside = make_project(folder, CONFIG)
    places = {"inside the shell": inside_shell(root, outside), "outside the shell": outside}
    contenders = {name: partial(measure, ["rocmenv", "doctor"], root, env) for name, env in places.items()}
    for fill_the_cache in contenders.values():
        fill_the_cache()
    costs = best_of(5, contenders)
    return [Figure(f"doctor, warm, {name}", cost.seconds, "s", at_most=1) for name, cost in costs.items()]
