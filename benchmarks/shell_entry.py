"""What entering a warm shell costs: the hook alone, `rocmenv exec`, and `nix develop` for comparison."""

import subprocess
from pathlib import Path

from benchmarks.harness import Cost, Figure, best_of, inside_shell, make_project, measure

TIME_THE_HOOK = 'started=$EPOCHREALTIME; eval "$shellHook"; echo "$started $EPOCHREALTIME"'


def run(folder: Path) -> list[Figure]:
    root, outside = make_project(folder, 'archs = ["gfx1100"]\ncomponents = ["hipblas", "hipblaslt"]\n')
    inside = inside_shell(root, outside)

    def hook() -> Cost:
        times = subprocess.check_output(["bash", "-c", TIME_THE_HOOK], cwd=root, env=inside, text=True)
        started, ended = map(float, times.split())
        return Cost(ended - started, 0, 0)

    best = best_of(
        30,
        {
            "hook": hook,
            "click": lambda: measure(["python3", "-c", "import click"], root, outside),
            "exec": lambda: measure(["rocmenv", "exec", "--", "true"], root, outside),
            "nix": lambda: measure(["nix", "develop", ".#rocm-shell", "-c", "true"], root, outside),
        },
    )
    basis = ", ".join(f"{name} {best[name].seconds * 1000:.0f} ms" for name in ("exec", "click", "nix"))
    return [
        Figure("warm hook", best["hook"].seconds * 1000, "ms", at_most=10),
        Figure(
            "warm exec -- true",
            best["exec"].seconds / best["click"].seconds,
            "x import click",
            2,
            basis=basis,
        ),
    ]
