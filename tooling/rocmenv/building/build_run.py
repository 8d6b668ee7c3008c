"""One run of builds: the way into this package for a job."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from rocmenv.base.errors import UserError
from rocmenv.building import renaming, schedule
from rocmenv.building.builder import Builder, Purpose
from rocmenv.building.cache import identity, store
from rocmenv.building.cell import Cell
from rocmenv.building.judge import judge
from rocmenv.building.order import History
from rocmenv.building.progress import Progress
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.project.sandbox.tree import Tree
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


class BuildRun:
    def __init__(self, builder: Builder, shortcuts: bool, progress: Progress) -> None:
        self.builder, self.shortcuts, self.progress = builder, shortcuts, progress

    def with_toolchain(self, toolchain: Toolchain) -> "BuildRun":
        """The same, for another ROCm."""
        if toolchain is self.builder.toolchain:
            return self
        return BuildRun(self.builder.with_toolchain(toolchain), self.shortcuts, self.progress)

    def run(self, planned: list[PlannedCell], tree: Tree | None = None) -> list[Cell]:
        """`tree` is the state of the project whose files they compile."""
        if not planned:
            return []
        results, key = self.builder.store, identity.digest("history", planned[-1].target)
        history, tasks = History(results.recall(key)), schedule.tasks_of(planned)
        tasks = history.ordered(tasks, tree.top if tree and len(tasks) > self.builder.jobs else None)
        self.progress.planned(
            [(cell.target, cell.arch) for cell in planned], {task: history.seconds(task) for task in tasks}
        )
        reporter = _Reporter(self, history, tells_errors=not (tree and tree.is_base))
        try:
            schedule.run(planned, self.builder.jobs, tasks, reporter)
        finally:
            if history.has_grown:
                results.remember(key, history.stored())
        return [reporter.cells[cell] for cell in planned]


class _Reporter(schedule.Watcher):
    def __init__(self, run: BuildRun, history: History, tells_errors: bool) -> None:
        self._progress, self._history, self._tells_errors = run.progress, history, tells_errors
        self._hidden = run.builder.store.work.secrets.hidden
        self.cells: dict[PlannedCell, Cell] = {}

    def started(self, task: Task) -> None:
        self._progress.started(task)

    def ended(self, task: Task, outcome: Outcome, cells: list[PlannedCell]) -> None:
        has_failed = outcome.failed
        for planned in cells if task.file and (has_failed or not outcome.cached) else ():
            alone = judge(dataclasses.replace(planned, is_whole=False), [outcome])
            has_failed |= self._tell(self._for_the_user(alone, planned.view))
        self._history.note(task, outcome, has_failed)
        self._progress.ended(task, outcome.cached, has_failed)

    def finished(self, planned: PlannedCell, cell: Cell) -> None:
        self.cells[planned] = cell = self._for_the_user(cell, planned.view)
        self._tell(cell)
        self._progress.finished(cell)

    def _tell(self, cell: Cell) -> bool:
        errors = [f for f in cell.findings if f.severity == "error" and f.code != "not-checked"]
        if self._tells_errors:
            self._progress.found(cell.target, errors)
        return bool(errors)

    def _for_the_user(self, cell: Cell, view: View | None) -> Cell:
        """With the names of their own files, and none of their secrets."""
        if view and view.folder:
            cell = renaming.cell(cell, original, stays=lambda path: original(path) in view.generated)
        for finding in cell.findings:
            finding.message = self._hidden(finding.message)
            finding.excerpt = finding.excerpt and self._hidden(finding.excerpt)
        return cell


def use(
    toolchain: Toolchain, options: Options, work: Callable[[BuildRun], T], progress: Progress | None = None
) -> T:
    """Do `work` with the result cache. If its disk fills up, all of it is done again elsewhere."""

    def attempt(problem: UserError | None) -> T:
        with store.opened(options.reuse, toolchain.env, problem) as results:
            jobs = options.jobs or schedule.default_jobs()
            builder = Builder(
                toolchain, results, jobs, options.timeout, options.isa, options.sandboxed, options.purpose
            )
            return work(BuildRun(builder, options.shortcuts, progress or Progress()))

    try:
        return attempt(None)
    except store.Full as full:
        return attempt(full.problem())
