"""Runs the tasks of all cells on a bounded number of cores."""

import itertools
import math
import os
import queue
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from rocmenv.base import process
from rocmenv.building.cell import Cell
from rocmenv.building.judge import judge
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.findings.model import Finding

T = TypeVar("T")
U = TypeVar("U")
# A compile that includes rocWMMA or rocPRIM peaks near this.
_BYTES_PER_JOB = 1 << 30


def default_jobs(sysroot: Path = Path("/")) -> int:
    """As many as the cores and the free memory allow, within the limits of a container."""

    def number(name: str, pattern: str) -> list[int]:
        try:
            found = re.search(pattern, (sysroot / name).read_text())
        except OSError:
            return []
        return [int(group) for group in found.groups()] if found else []

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if quota := number("sys/fs/cgroup/cpu.max", r"^(\d+) ([1-9]\d*)"):
        cores = min(cores, math.ceil(quota[0] / quota[1]))
    memory = [kib * 1024 for kib in number("proc/meminfo", r"MemAvailable:\s*(\d+)")]
    memory += number("sys/fs/cgroup/memory.max", r"^(\d+)")
    # One more than the cores, or they would idle between jobs and beside the last one.
    wanted = cores + 1 if cores > 1 else 1
    return max(1, min([wanted, *(free // _BYTES_PER_JOB for free in memory)]))


class Watcher:
    """Is told of each task and each cell, from any thread."""

    def started(self, task: Task) -> None: ...
    def ended(self, task: Task, outcome: Outcome, cells: list[PlannedCell]) -> None: ...
    def finished(self, planned: PlannedCell, cell: Cell) -> None: ...


def tasks_of(cells: list[PlannedCell]) -> list[Task]:
    """A target's first file for every arch, then its second."""
    found: list[Task] = []
    for _, of_target in itertools.groupby(cells, lambda cell: cell.target):
        found += filter(None, itertools.chain(*itertools.zip_longest(*(cell.tasks for cell in of_target))))
    return list(dict.fromkeys(found))


class _Run:
    def __init__(self, cells: list[PlannedCell], jobs: int, order: list[Task], watcher: Watcher) -> None:
        self.users: dict[Task, list[PlannedCell]] = {task: [] for task in order}
        for cell in cells:
            for task in cell.tasks:
                self.users[task].append(cell)
        self.watcher = watcher
        self.pending: Iterator[Task] = iter(order)
        self.outcomes: dict[PlannedCell, dict[Task, Outcome]] = {cell: {} for cell in cells}
        self.done: queue.SimpleQueue[tuple[PlannedCell, Cell] | BaseException] = queue.SimpleQueue()
        self.cores = threading.Semaphore(jobs)
        self.taking = threading.Lock()
        self.recording = threading.Lock()

    def work(self) -> None:
        try:
            while task := self._take():
                try:
                    self._perform(task)
                finally:
                    self.cores.release(task.cores)
        except BaseException as error:
            self.done.put(error)

    def _take(self) -> Task | None:
        with self.taking:
            task = next(self.pending, None)
            for _ in range(task.cores if task else 0):
                self.cores.acquire()
            return task

    def _perform(self, task: Task) -> None:
        self.watcher.started(task)
        started = time.monotonic()
        outcome = task.run()
        outcome.seconds = time.monotonic() - started
        self.watcher.ended(task, outcome, self.users[task])
        for cell in self.users[task]:
            with self.recording:
                self.outcomes[cell][task] = outcome
                if len(self.outcomes[cell]) < len(cell.tasks):
                    continue
                outcomes = self.outcomes.pop(cell)
            self.done.put((cell, judge(cell, cell.conclude([outcomes[each] for each in cell.tasks]))))


def run(
    cells: list[PlannedCell],
    jobs: int,
    order: list[Task] | None = None,
    watcher: Watcher | None = None,
) -> list[Cell]:
    """The judged cells, in the order planned. `order` has all their tasks, as they are to start."""
    for model in (Finding, Cell):  # Otherwise built at first use, which threads would race for.
        model.model_rebuild()
    state = _Run(cells, jobs, order or tasks_of(cells), watcher or Watcher())
    workers = [threading.Thread(target=state.work, daemon=True) for _ in range(min(jobs, len(state.users)))]
    judged: dict[PlannedCell, Cell] = {}
    try:
        for worker in workers:
            worker.start()
        while len(judged) < len(cells):
            try:
                # A Ctrl-C that comes as the wait begins, or to another thread, does not end the wait.
                event = state.done.get(timeout=0.1)
            except queue.Empty:
                continue
            if isinstance(event, BaseException):
                raise event
            judged[event[0]] = event[1]
            state.watcher.finished(*event)
    except BaseException as error:
        state.pending = iter(())
        if isinstance(error, Exception):
            for worker in workers:
                worker.join()
        else:
            process.stop_all()
        raise
    return [judged[cell] for cell in cells]


def perform(tasks: list[Task], jobs: int) -> dict[Task, Outcome]:
    """The outcomes of tasks that prepare for cells, and are not judged themselves."""
    tasks = list(dict.fromkeys(tasks))
    found: dict[Task, Outcome] = {}

    def keep(outcomes: list[Outcome]) -> list[Outcome]:
        found.update(zip(tasks, outcomes, strict=True))
        return []

    if tasks:
        run([PlannedCell("", "", tasks, conclude=keep)], jobs)
    return found


def in_parallel(work: Callable[[T], U], items: Iterable[T], jobs: int) -> list[U]:
    """For work that is no task of a cell."""
    with ThreadPoolExecutor(jobs) as pool:
        try:
            return list(pool.map(work, items))
        except (KeyboardInterrupt, SystemExit):
            process.stop_all()
            raise
