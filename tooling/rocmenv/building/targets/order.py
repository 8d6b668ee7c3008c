"""What the planner of a target kind is given."""

from pathlib import Path
from typing import NamedTuple

from rocmenv.building.builder import Builder
from rocmenv.building.compiling import Compiler
from rocmenv.project.config import Target


class Order(NamedTuple):
    compiler: Compiler
    target: Target
    root: Path
    archs: list[str]
    only: frozenset[Path] | None = None
    """If given, only what these files reach is planned: no cell at all, if that is nothing."""

    @property
    def builder(self) -> Builder:
        return self.compiler.builder

    @property
    def timeout(self) -> float:
        return self.builder.timeout(self.target.timeout)
