"""Builds targets for their archs: the way into this package for a job."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from rocmenv.base.errors import UserError
from rocmenv.building import commands, schedule
from rocmenv.building.builder import Builder
from rocmenv.building.cache import identity, store
from rocmenv.building.cell import Cell
from rocmenv.building.compiling import Compiler
from rocmenv.building.targets import kinds
from rocmenv.building.targets.order import Keeps, Order
from rocmenv.building.work import Outcome, PlannedCell, settled
from rocmenv.findings.model import Finding, as_warnings
from rocmenv.project.config import Target
from rocmenv.toolchain.model import Toolchain

T = TypeVar("T")


class Options(NamedTuple):
    jobs: int = 0
    """0 for as many as the machine allows."""
    reuse: bool = True
    shortcuts: bool = True
    timeout: float | None = None
    isa: str | None = None
    """A glob for the kernels whose disassembly is wanted."""


class Row(NamedTuple):
    target: Target
    archs: list[str]
    only: frozenset[Path] | None = None
    keeps: Keeps | None = None
    exported_from: Path | None = None
    label: str | None = None
    """The name of its cells, if not the target's."""
    links: bool = True
    host_file: Path | None = None


class Watcher(Protocol):
    def planned(self, cells: list[tuple[str, str]]) -> None: ...
    def finished(self, cell: Cell) -> None: ...


class Matrix:
    def __init__(self, builder: Builder, shortcuts: bool, watcher: Watcher | None) -> None:
        self.builder, self._shortcuts, self._watcher = builder, shortcuts, watcher
        self.warnings: list[Finding] = []
        """About targets that could not be asked whether they build a file."""

    def with_toolchain(self, toolchain: Toolchain) -> "Matrix":
        """The same, for another ROCm."""
        if toolchain is self.builder.toolchain:
            return self
        return Matrix(self.builder.with_toolchain(toolchain), self._shortcuts, self._watcher)

    def build(self, root: Path, rows: Sequence[Row], beside: Sequence[PlannedCell] = ()) -> list[Cell]:
        """The cells of `rows`, whose paths are relative to `root`. `beside` are built with the first."""
        return [cell for planned in self._batches(root, rows, list(beside)) for cell in self.run(planned)]

    def survey(self, root: Path, row: Row) -> None:
        """Plan `row`, for its `keeps` to see, and build nothing."""
        for _ in self._batches(root, [row], []):
            pass

    def run(self, planned: list[PlannedCell]) -> list[Cell]:
        if not planned:
            return []
        if self._watcher:
            self._watcher.planned([(cell.target, cell.arch) for cell in planned])
        finished = self._watcher.finished if self._watcher else lambda _: None
        results, key = self.builder.store, identity.digest("seconds", planned[-1].target)
        before: dict[str, float] = results.recall(key) or {}
        seconds = dict(before)
        cells = schedule.run(planned, self.builder.jobs, finished, seconds)
        if seconds != before:
            results.remember(key, seconds)
        return cells

    def _batches(
        self, root: Path, rows: Sequence[Row], planned: list[PlannedCell]
    ) -> Iterator[list[PlannedCell]]:
        """Cells to build together. What one `prepare` made is built before the next can overwrite it."""
        compiler = Compiler(self.builder, self._shortcuts)
        prepared: tuple[object, ...] | None = None
        for row in rows:
            target, archs = row.target, row.archs
            for_each_arch = commands.names_the_arch(target.prepare)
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
                        planned += [
                            PlannedCell(row.label or target.name, each, [settled(failure)]) for each in group
                        ]
                        continue
                order = Order(compiler, target, root, group, row.only, row.keeps, row.exported_from)
                planned += self._plan(order._replace(links=row.links, host_file=row.host_file), row.label)
        yield planned

    def _plan(self, order: Order, label: str | None) -> list[PlannedCell]:
        try:
            cells = kinds.plan(order)
        except UserError as error:
            # An earlier revision may lack the target's files, and a file may have nothing to do with it.
            if error.code != "target-invalid" or (order.only is None and order.exported_from is None):
                raise
            self.warnings += as_warnings([Finding.of(error)]) if order.exported_from is None else []
            return []
        for cell in cells:
            cell.target = label or cell.target
        return cells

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


def use(
    toolchain: Toolchain, options: Options, work: Callable[[Matrix], T], watcher: Watcher | None = None
) -> T:
    """Do `work` with the result cache. If its disk fills up, all of it is done again elsewhere."""

    def attempt(problem: UserError | None) -> T:
        with store.opened(options.reuse, problem) as results:
            jobs = options.jobs or schedule.default_jobs()
            builder = Builder(toolchain, results, jobs, options.timeout, options.isa)
            return work(Matrix(builder, options.shortcuts, watcher))

    try:
        return attempt(None)
    except store.Full as full:
        return attempt(full.problem())
