"""`inspect` on the real librocblas: about a gigabyte of code objects, once unpacked."""

from pathlib import Path

from benchmarks.harness import Figure, inside_shell, make_project, measure


def run(folder: Path) -> list[Figure]:
    root, outside = make_project(folder, 'archs = ["gfx1100"]\ncomponents = ["rocblas"]\n')
    env = inside_shell(root, outside)
    library = Path(env["ROCM_PATH"]) / "lib/librocblas.so"
    basis = f"a file of {library.stat().st_size / 1e6:.0f} MB"
    figures = []
    for name, flags in (("summary", []), ("--json", ["--json"]), ("-v", ["-v"])):
        cost = measure(["rocmenv", "inspect", library, *flags], root, env)
        figures.append(Figure(f"librocblas, {name}", cost.seconds, "s", at_most=15, basis=basis))
        figures.append(Figure(f"librocblas, {name}, memory", cost.peak_mb, "MB", at_most=500))
    return figures
