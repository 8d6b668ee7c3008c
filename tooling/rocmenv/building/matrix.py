"""Builds targets for their archs: the way into this package for a job."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from rocmenv.building import commands, schedule
from rocmenv.building.builder import Builder
from rocmenv.building.cache import store
from rocmenv.building.cell import Cell
from rocmenv.building.compiling import Compiler
from rocmenv.building.targets import kinds
from rocmenv.building.targets.order import Order
from rocmenv.building.work import Outcome, PlannedCell, settled
from rocmenv.project.config import Target
from rocmenv.toolchain.model import Toolchain


class Options(NamedTuple):
    jobs: int = 0
    """0 for as many as the machine allows."""
    reuse: bool = True
    shortcuts: bool = True
    timeout: float | None = None


class Row(NamedTuple):
    target: Target
    archs: list[str]
    only: frozenset[Path] | None = None


class Watcher(Protocol):
    def planned(self, cells: list[tuple[str, str]]) -> None: ...
    def finished(self, cell: Cell) -> None: ...


class Matrix:
    def __init__(self, builder: Builder, shortcuts: bool, watcher: Watcher | None) -> None:
        self.builder, self._shortcuts, self._watcher = builder, shortcuts, watcher

    def build(self, root: Path, rows: Sequence[Row], beside: Sequence[PlannedCell] = ()) -> list[Cell]:
        """The cells of `rows`, whose paths are relative to `root`. `beside` are built with the first."""
        return [cell for planned in self._batches(root, rows, list(beside)) for cell in self.run(planned)]

    def run(self, planned: list[PlannedCell]) -> list[Cell]:
        if self._watcher is None or not planned:
            return schedule.run(planned, self.builder.jobs)
        self._watcher.planned([(cell.target, cell.arch) for cell in planned])
        return schedule.run(planned, self.builder.jobs, self._watcher.finished)

    def _batches(
        self, root: Path, rows: Sequence[Row], planned: list[PlannedCell]
    ) -> Iterator[list[PlannedCell]]:
        """Cells to build together. What one `prepare` made is built before the next can overwrite it."""
        compiler = Compiler(self.builder, self._shortcuts)
        prepared: tuple[object, ...] | None = None
        for target, archs, only in rows:
            for_each_arch = "{arch}" in str(target.prepare)
            groups = [[arch] for arch in archs] if for_each_arch else [archs]
            for group in groups:
                arch = group[0] if for_each_arch else ""
                if target.prepare is not None and prepared != (target.prepare, arch):
                    if prepared:
                        yield planned
                        compiler, planned = Compiler(self.builder, self._shortcuts), []
                    failure = self._prepare(target, root, arch)
                    prepared = (target.prepare, arch) if failure is None else (failure,)
                    if failure is not None:
                        planned += [PlannedCell(target.name, each, [settled(failure)]) for each in group]
                        continue
                planned += kinds.plan(Order(compiler, target, root, group, only))
        yield planned

    def _prepare(self, target: Target, root: Path, arch: str) -> Outcome | None:
        """Run the target's `prepare`. Returns its failure, if it fails."""
        builder = self.builder
        values = commands.placeholders(builder, arch)
        made, rerun = commands.run(
            builder, target.prepare or "", root, builder.timeout(target.timeout), values
        )
        builder.forget_files()
        if made.ok:
            return None
        what = f"the prepare command of {target.name}"
        return Outcome(commands.failure(builder, "command-failed", what, made, rerun, root))


@contextlib.contextmanager
def opened(toolchain: Toolchain, options: Options, watcher: Watcher | None = None) -> Iterator[Matrix]:
    with store.opened(options.reuse) as results:
        builder = Builder(toolchain, results, options.jobs or schedule.default_jobs(), options.timeout)
        yield Matrix(builder, options.shortcuts, watcher)
