"""Merging 50,000 files against `cp -rs`, and how the time grows. rocmenv's start-up is included."""

import itertools
import json
import shutil
from pathlib import Path

from benchmarks.harness import Cost, Figure, best_of, measure

FILES, COMPONENTS, PER_FOLDER = 50_000, 10, 25


def _manifest(folder: Path, files: int) -> tuple[Path, list[Path]]:
    # As long as store paths: a link's cost depends on whether its target fits in the inode.
    prefixes = [folder / f"{number:032}-component-7.2.3" for number in range(COMPONENTS)]
    for index in range(files):
        owner = index * COMPONENTS // files
        path = prefixes[owner] / f"include/component{owner}/part{index // PER_FOLDER}/header{index}.hpp"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    for name in ("bin/hipcc", "bin/hipconfig", "llvm/bin/clang", "llvm/bin/clang++"):
        (prefixes[0] / name).parent.mkdir(parents=True, exist_ok=True)
        (prefixes[0] / name).touch()
    components = [{"name": path.name, "version": "7.2.3", "paths": [str(path)]} for path in prefixes]
    fields = {"format": 1, "shell": "/bin/sh", "host_libraries": "/lib", "cuda_compat": None}
    manifest = folder / f"{files:032}-rocmenv-manifest.json"
    manifest.write_text(json.dumps(fields | {"components": components}))
    return manifest, prefixes


def run(folder: Path) -> list[Figure]:
    (full, prefixes), (double, _) = _manifest(folder / "full", FILES), _manifest(folder / "double", 2 * FILES)
    serial = itertools.count()

    def into_new_folder(*argv: str | Path) -> Cost:
        destination = folder / f"out{next(serial)}"
        cost = measure([*argv, destination], folder)
        shutil.rmtree(destination)
        return cost

    copy = ["sh", "-c", 'for to; do :; done; mkdir "$to" && exec cp -rs "$@"', "cp"]
    best = best_of(
        5,
        {
            "cp": lambda: into_new_folder(*copy, *(f"{prefix}/." for prefix in prefixes)),
            "full": lambda: into_new_folder("rocmenv", "internal", "merge", full),
            "double": lambda: into_new_folder("rocmenv", "internal", "merge", double),
        },
    )
    cp, one, two = (best[name].seconds for name in ("cp", "full", "double"))
    return [
        Figure(
            f"{FILES:,} files", one / cp, "x cp -rs", at_most=1.5, basis=f"{one:.2f} s against {cp:.2f} s"
        ),
        Figure("twice the files", two / one, "x the time", at_most=2.2, basis=f"{two:.2f} s"),
    ]
