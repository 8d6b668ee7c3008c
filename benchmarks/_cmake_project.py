"""A project with one `cmake` target, and its compiles as CMake itself would run them."""

import json
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Cost, commit, copy_in, inside_shell, make_project, measure
from benchmarks.shared_header import CMAKE, COMMON, HEADER, SOURCE
from rocmenv.project import config

CONFIG = 'archs = ["gfx1100"]\ncomponents = ["hipblas"]\n[[target]]\nname = "ops"\ncmake = "."\n'


class CMakeProject(NamedTuple):
    root: Path
    env: dict[str, str]
    configure: Cost
    compiles: dict[Path, str]
    """Each HIP source, with a line for the shell."""


def prepared(folder: Path, project: Path | None) -> CMakeProject:
    """With no `project`, forty small files."""
    root, outside = make_project(folder, (project / "rocmenv.toml").read_text() if project else CONFIG)
    env = inside_shell(root, outside)
    if project:
        copy_in(project, root)
    else:
        (root / "CMakeLists.txt").write_text(CMAKE)
        (root / "common.hpp").write_text(COMMON)
        for number in map(str, range(1, 41)):
            (root / f"op{number}.hpp").write_text(HEADER.replace("NUMBER", number))
            (root / f"op{number}.hip").write_text(SOURCE.replace("NUMBER", number))
    commit(root)
    settings, build = config.load(root / "rocmenv.toml"), folder / "build"
    target = settings.targets[0]
    options = [f"-DCMAKE_HIP_ARCHITECTURES={';'.join(settings.archs)}", "-DCMAKE_BUILD_TYPE=Release"]
    options += ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *target.cmake_args]
    configure = measure(["cmake", "-GNinja", "-S", target.cmake or ".", "-B", build, *options], root, env)
    entries = json.loads((build / "compile_commands.json").read_text())
    compiles = {
        Path(entry["file"]): f"cd {entry['directory']} && {entry['command']}"
        for entry in entries
        if "--offload-arch" in entry["command"]
    }
    return CMakeProject(root, env, configure, compiles)
