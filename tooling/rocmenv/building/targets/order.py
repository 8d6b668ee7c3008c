"""What the planner of a target kind is given."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rocmenv.building.builder import Builder
from rocmenv.building.compiling import Compiler
from rocmenv.project.config import Target

Keeps = Callable[[str, str | None], bool]
"""Given an arch and the fingerprint of a compile."""


class Order(NamedTuple):
    compiler: Compiler
    target: Target
    root: Path
    archs: list[str]
    only: frozenset[Path] | None = None
    """If given, only what these files reach is planned: no cell at all, if that is nothing."""
    keeps: Keeps | None = None
    """If given, only the compiles that it accepts are planned."""
    exported_from: Path | None = None
    """Where `root` is an earlier revision: the project's own root. That revision never changes."""
    links: bool = True
    """False to leave relocatable code as bitcode, which spares the other files and shows no kernels."""
    host_file: Path | None = None
    """If given, only this file is planned, and only if the build compiles it as plain C++."""

    @property
    def is_whole(self) -> bool:
        return self.only is None and self.keeps is None

    @property
    def builder(self) -> Builder:
        return self.compiler.builder

    @property
    def timeout(self) -> float:
        return self.builder.timeout(self.target.timeout)

    def is_host_file(self, path: Path) -> bool:
        return self.host_file is not None and path.resolve() == self.host_file.resolve()
