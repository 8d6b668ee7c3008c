"""A first `smoke` of a whole CMake project, against CMake's own HIP compiles on every core."""

from pathlib import Path

from benchmarks._cmake_project import prepared
from benchmarks.harness import Figure, faster, measure, on_every_core
from rocmenv.project import config


def run(folder: Path, project: Path | None = None) -> list[Figure]:
    root, env, configure, compiles = prepared(folder, project)
    name = config.load(root / "rocmenv.toml").targets[0].name
    plain = on_every_core(list(compiles.values()), root, env)
    plain = plain._replace(seconds=plain.seconds + configure.seconds)
    first, again = (measure(["rocmenv", "smoke", "--target", name], root, env) for _ in range(2))
    return [
        faster(f"{len(compiles)} compiles, first run", first, plain),
        faster("nothing changed", again, plain),
    ]
