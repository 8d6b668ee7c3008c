"""Runs the tasks of all cells on a bounded number of cores."""

import itertools
import math
import os
import queue
import re
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rocmenv.base import process
from rocmenv.building.cell import Cell
from rocmenv.building.judge import judge
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.findings.model import Finding

# A compile that includes rocWMMA or rocPRIM peaks near this.
_BYTES_PER_JOB = 1 << 30
_BYTES_PER_SECOND = 10_000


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


class _Run:
    def __init__(self, cells: list[PlannedCell], jobs: int, seconds: dict[str, float]) -> None:
        self.users: dict[Task, list[PlannedCell]] = {}
        # A target's first file for every arch, then its second: each arch's shared prefix is
        # then preprocessed by a different worker.
        for _, of_target in itertools.groupby(cells, lambda cell: cell.target):
            rows = [[(task, cell) for task in cell.tasks] for cell in of_target]
            for task, cell in filter(None, itertools.chain(*itertools.zip_longest(*rows))):
                self.users.setdefault(task, []).append(cell)
        self.seconds = seconds
        self.pending: Iterator[Task] = iter(sorted(self.users, key=self._longest_first))
        self.outcomes: dict[PlannedCell, dict[Task, Outcome]] = {cell: {} for cell in cells}
        self.done: queue.SimpleQueue[tuple[PlannedCell, Cell] | BaseException] = queue.SimpleQueue()
        self.cores = threading.Semaphore(jobs)
        self.taking = threading.Lock()
        self.recording = threading.Lock()

    def _longest_first(self, task: Task) -> float:
        """A task with no name is a whole build, and keeps its place at the front."""
        return -self.seconds.get(task.name, task.size / _BYTES_PER_SECOND) if task.name else -math.inf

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
        started = time.monotonic()
        outcome = task.run()
        outcome.seconds = time.monotonic() - started
        if task.name and not outcome.cached:
            self.seconds[task.name] = round(outcome.seconds, 2)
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
    on_cell: Callable[[Cell], None] = lambda _: None,
    seconds: dict[str, float] | None = None,
) -> list[Cell]:
    """The judged cells, in the order planned. `on_cell` sees each as it ends.

    `seconds` has the time of each named task, from earlier runs, and gets this run's.
    """
    for model in (Finding, Cell):  # Otherwise built at first use, which threads would race for.
        model.model_rebuild()
    state = _Run(cells, jobs, {} if seconds is None else seconds)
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
            on_cell(event[1])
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
