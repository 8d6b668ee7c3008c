"""What a run has done so far. Its workers write here, and a display reads, each from its own thread."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rocmenv.building.cell import Cell
from rocmenv.building.work import Task
from rocmenv.findings.model import Finding, merge

STOPPED = "the run was interrupted"
Grid = dict[tuple[str, str], Cell | None]
"""By target and arch. None for what has not ended."""


class State(NamedTuple):
    grid: Grid
    files: int
    files_done: int
    seconds_left: float | None
    compiling: list[str]
    """The user's files."""
    doing: list[str]
    """All else, in words."""


class Progress:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._grid: Grid = {}
        self._waiting: dict[Task, float] = {}
        self._running: dict[Task, float] = {}
        self._left: Counter[str] = Counter()
        self._steps: list[str] = []
        self.failed_files: frozenset[str] = frozenset()
        self._errors: list[tuple[str, Finding]] = []
        self._since, self._weight_done = time.monotonic(), 0.0

    def planned(self, cells: Sequence[tuple[str, str]], weights: Mapping[Task, float]) -> None:
        """A task's weight is in proportion to the time that it is thought to take."""
        with self._lock:
            self._grid |= dict.fromkeys(cells)
            self._waiting = dict(weights)
            self._left.update(task.file for task in weights if task.file)
            self._since, self._weight_done = time.monotonic(), 0.0

    def started(self, task: Task) -> None:
        with self._lock:
            self._running[task] = self._waiting.pop(task)

    def ended(self, task: Task, was_cached: bool, has_failed: bool) -> None:
        with self._lock:
            weight = self._running.pop(task)
            self._weight_done += 0 if was_cached else weight
            if task.file:
                self._left[task.file] -= 1
                self.failed_files |= {task.file} if has_failed else frozenset()

    def found(self, target: str, errors: Sequence[Finding]) -> None:
        with self._lock:
            self._errors += [(target, error) for error in errors]

    def finished(self, cell: Cell) -> None:
        with self._lock:
            self._grid[cell.target, cell.arch] = cell

    @contextlib.contextmanager
    def step(self, what: str) -> Iterator[None]:
        """While something is done that is no task of a cell. `what` is for the user."""
        with self._lock:
            self._steps.append(what)
        try:
            yield
        finally:
            with self._lock:
                self._steps.remove(what)

    def errors(self, after: int = 0) -> list[Finding]:
        """In the order found."""
        with self._lock:
            return [error for _, error in self._errors[after:]]

    def state(self) -> State:
        with self._lock:
            running = list(self._running)
            # What is running is taken to be half done.
            half = sum(self._running.values()) / 2
            left, done = sum(self._waiting.values()) + half, self._weight_done + half
            is_known = self._weight_done and any(self._left.values())
            return State(
                dict(self._grid),
                len(self._left),
                sum(not tasks for tasks in self._left.values()),
                (time.monotonic() - self._since) * left / done if is_known else None,
                list(dict.fromkeys(task.file for task in running if task.file)),
                list(dict.fromkeys([*self._steps, *(task.label for task in running if task.label)])),
            )

    def files(self) -> dict[str, bool]:
        """Each with whether all its passes have ended."""
        with self._lock:
            return {file: not tasks for file, tasks in self._left.items()}

    def cells(self) -> list[Cell]:
        """For a run that was stopped: those that had not ended are failed, or not checked."""
        with self._lock:
            grid, errors = dict(self._grid), list(self._errors)

        def unfinished(target: str, arch: str) -> Cell:
            own = merge(error for its, error in errors if its == target and arch in error.archs)
            if own:
                return Cell(target=target, arch=arch, status="failed", findings=own)
            return Cell(target=target, arch=arch, status="skipped", reason=STOPPED)

        return [cell or unfinished(*key) for key, cell in grid.items()]


def stopped(archs: Sequence[str]) -> Finding:
    fix = "run it again: what was built is in the cache"
    return Finding(code="not-checked", message=STOPPED, fix=fix, archs=list(archs), subject=STOPPED)
