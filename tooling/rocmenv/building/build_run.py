"""One run of builds: the way into this package for a job."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, Protocol, TypeVar

from rocmenv.base.errors import UserError
from rocmenv.building import renaming, schedule
from rocmenv.building.builder import Builder, Purpose
from rocmenv.building.cache import identity, store
from rocmenv.building.cell import Cell
from rocmenv.building.work import PlannedCell
from rocmenv.project.sandbox.view import View, original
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
    sandboxed: bool = True
    purpose: Purpose = "build"


class Watcher(Protocol):
    def planned(self, cells: list[tuple[str, str]]) -> None: ...
    def finished(self, cell: Cell) -> None: ...
    def step(self, what: str) -> AbstractContextManager[None]: ...


class BuildRun:
    def __init__(self, builder: Builder, shortcuts: bool, watcher: Watcher | None) -> None:
        self.builder, self.shortcuts, self._watcher = builder, shortcuts, watcher

    def with_toolchain(self, toolchain: Toolchain) -> "BuildRun":
        """The same, for another ROCm."""
        if toolchain is self.builder.toolchain:
            return self
        return BuildRun(self.builder.with_toolchain(toolchain), self.shortcuts, self._watcher)

    def step(self, what: str) -> AbstractContextManager[None]:
        """While something is done that is no task of a cell. `what` is for the user."""
        return self._watcher.step(what) if self._watcher else nullcontext()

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
        return [self._for_the_user(cell, plan.view) for cell, plan in zip(cells, planned, strict=True)]

    def _for_the_user(self, cell: Cell, view: View | None) -> Cell:
        """With the names of their own files, and none of their secrets."""
        if view and view.folder:
            cell = renaming.cell(cell, original, stays=lambda path: original(path) in view.generated)
        hidden = self.builder.store.work.secrets.hidden
        for finding in cell.findings:
            finding.message = hidden(finding.message)
            finding.excerpt = finding.excerpt and hidden(finding.excerpt)
        return cell


def use(
    toolchain: Toolchain, options: Options, work: Callable[[BuildRun], T], watcher: Watcher | None = None
) -> T:
    """Do `work` with the result cache. If its disk fills up, all of it is done again elsewhere."""

    def attempt(problem: UserError | None) -> T:
        with store.opened(options.reuse, toolchain.env, problem) as results:
            jobs = options.jobs or schedule.default_jobs()
            builder = Builder(
                toolchain, results, jobs, options.timeout, options.isa, options.sandboxed, options.purpose
            )
            return work(BuildRun(builder, options.shortcuts, watcher))

    try:
        return attempt(None)
    except store.Full as full:
        return attempt(full.problem())
