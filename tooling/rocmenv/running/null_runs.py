"""Builds the host side of targets, runs their tests on each arch's null GPU, and judges the launches."""

import functools
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.binaries.kernel import stem
from rocmenv.building import commands, schedule
from rocmenv.building.cell import Cell
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.findings.model import Finding
from rocmenv.kinds import coverage, host_side
from rocmenv.kinds.host_side import HostSide
from rocmenv.kinds.kind import kind_of_target
from rocmenv.kinds.listing import Listing
from rocmenv.kinds.own_tests import TestsSeen
from rocmenv.kinds.planner import BuildRequest, Planner
from rocmenv.project import files
from rocmenv.project.config import Config
from rocmenv.running import null_gpu, preload
from rocmenv.running.batches import batches
from rocmenv.running.host_lines import HostLines
from rocmenv.running.launch_check import LaunchCheck
from rocmenv.running.linking import Linker
from rocmenv.running.null_gpu import Launch, Recording


class _Programs(NamedTuple):
    side: HostSide
    arch: str
    """The one that they were built for."""
    paths: Sequence[Path] = ()
    """For a target that is linked for its run."""


class Launches(NamedTuple):
    cell: Cell
    checked: list[Launch] | None = None
    """None if the tests were not run."""
    lines: HostLines | None = None


class NullRuns:
    def __init__(self, planner: Planner, config: Config, components: list[str], is_partial: bool) -> None:
        """`is_partial`: only some files were built, and the kernels of the others are passed over."""
        self._planner, self._config, self._components = planner, config, components
        self._is_partial = is_partial
        self._builder = planner.run.builder
        self._built: dict[object, _Programs] = {}
        self._results: list[tuple[Listing, Recording | TestsSeen | Outcome]] = []

    @functools.cached_property
    def _library(self) -> preload.Preloaded:
        return preload.null_gpu(self._builder)

    def build_and_record(
        self, requests: list[BuildRequest], beside: Sequence[PlannedCell] = ()
    ) -> list[Cell]:
        """The cells of the builds. `beside` are built with the first."""
        cells: list[Cell] = []
        for number, batch in enumerate(batches(requests)):
            cells += self._planner.build(batch, () if number else beside)
            self.record([request for request in batch if request.target.run], cells)
        return cells

    def record(self, requests: Sequence[BuildRequest], cells: Sequence[Cell]) -> None:
        """Run each, in the state that its `prepare` has left. `cells` are those that are built so far."""
        waiting = []
        for request in requests:
            listings = self._planner.listings(request.target, request.archs)
            for listing in listings:
                if seen := kind_of_target(request.target).tests_seen(listing):
                    self._results.append((listing, seen))
                elif obstacle := _obstacle(listing, cells):
                    self._results.append((listing, obstacle))
                else:
                    waiting.append((listing, self._programs(listing, host_side.likeness(listing))))
        # The code that a program loads by itself was built for the other arch.
        again = [
            listing
            for (listing, programs), result in zip(waiting, self._run(waiting, cells), strict=True)
            if not self._keep(listing, result, programs.arch == listing.arch)
        ]
        waiting = [(listing, self._programs(listing, listing.arch)) for listing in again]
        self._results += zip(again, self._run(waiting, cells), strict=True)

    def _keep(self, listing: Listing, result: Recording | Outcome, is_own_build: bool) -> bool:
        if is_own_build or not (isinstance(result, Recording) and result.loads_modules):
            self._results.append((listing, result))
            return True
        return False

    def _programs(self, listing: Listing, likeness: object) -> _Programs:
        key = (listing.target.name, likeness)
        if key not in self._built:
            self._built[key] = self._build(listing)
        return self._built[key]

    def _build(self, listing: Listing) -> _Programs:
        target, arch = listing.target, listing.arch
        if not target.runs_its_program:
            with self._planner.run.progress.step(f"building the host code of {target.name}"):
                return _Programs(kind_of_target(target).build_host_side(listing), arch)
        linker = Linker(self._builder, target, listing.root, self._components, host_side.HOST_ONLY)
        programs, steps = linker.build([arch])[arch]
        failure = [finding for step in steps if step.failed for finding in step.findings]
        return _Programs(HostSide(listing.context.tree.changes, failure), arch, list(programs.values()))

    def _run(
        self, waiting: list[tuple[Listing, _Programs]], cells: Sequence[Cell]
    ) -> list[Recording | Outcome]:
        results: list[Recording | Outcome] = [Outcome(programs.side.failure) for _, programs in waiting]

        def run(index: int, library: preload.Preloaded) -> Outcome:
            listing, (side, _, paths) = waiting[index]
            values = commands.placeholders(self._builder, listing.arch)
            values |= {"build": str(side.folder)} if side.folder else {}
            each = [values | {"program": str(path)} for path in paths] or [values]
            calls = [commands.argv_of(listing.target.run or "", one) for one in each]
            kernels = [built.kernel for cell in cells if cell.arch == listing.arch for built in cell.code]
            results[index] = null_gpu.record(library, listing, side, calls, kernels)
            return Outcome()

        ready = [index for index, (_, programs) in enumerate(waiting) if not programs.side.failure]
        with self._planner.run.progress.step("running the tests on the null GPU"):
            schedule.perform(
                [Task(functools.partial(run, i, self._library)) for i in ready], self._builder.jobs
            )
        return results

    def judged(self, cells: Sequence[Cell]) -> list[Launches]:
        """Once all are built: a test may launch another target's kernels."""
        return [self._judge(listing, result, cells) for listing, result in self._results]

    def _judge(
        self, listing: Listing, result: Recording | TestsSeen | Outcome, cells: Sequence[Cell]
    ) -> Launches:
        if isinstance(result, Outcome):
            return Launches(self._cell(listing, result))
        if isinstance(result, TestsSeen):
            checked = [
                Launch(each.kernel, each.grid, (each.threads,), 0, each.times) for each in result.launches
            ]
            outcome, not_launched, lines = result.outcome, result.not_launched, None
        else:
            check = LaunchCheck(listing, result, cells, self._is_left_out)
            doubts = list(check.doubts())[: len(result.unanswered) or 1]
            outcome = Outcome(
                [*check.findings(), *(doubts or check.notes())],
                not_run=("skipped", doubts[0].message) if doubts else None,
            )
            checked, not_launched, lines = check.checked, check.not_launched(), result.lines
        outcome.log_and_rerun = lambda: self._builder.log_and_rerun(
            result.log, _rerun(listing), listing.context.root
        )
        cell = self._cell(listing, outcome)
        cell.launches, cell.not_launched = sum(launch.times for launch in checked), not_launched
        cell.kernels_launched = len({stem(launch.symbol) for launch in checked})
        return Launches(cell, checked, lines)

    def _cell(self, listing: Listing, outcome: Outcome) -> Cell:
        planned = PlannedCell(
            f"{listing.target.name} (run)", listing.arch, [Task(lambda: outcome)], is_run=True
        )
        return self._planner.run.run([planned])[0]

    def _is_left_out(self, name: str) -> bool:
        if self._is_partial:
            return True
        named = self._files.get(name, [])
        return any(coverage.is_excluded(path, self._config) for path in named)

    @functools.cached_property
    def _files(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in files.own(self._config.root):
            found.setdefault(os.path.basename(path), []).append(Path(path))
        return found


def _rerun(listing: Listing) -> str:
    return shlex.join(
        ["rocmenv", "smoke", "--launches", "--target", listing.target.name, "--arch", listing.arch]
    )


def none_to_run() -> Finding:
    fix = "give a target a run command, or `run = true` if its sources have a main"
    return Finding(code="not-checked", message="none of the project's own code was run", fix=fix)


def _obstacle(listing: Listing, cells: Sequence[Cell]) -> Outcome | None:
    if null_gpu.device_of(listing.arch) is None:
        return Outcome(not_run=("skipped", "rocmenv does not know this arch's limits"))
    own = [cell for cell in cells if (cell.target, cell.arch) == (listing.target.name, listing.arch)]
    if any(not cell.is_built or cell.status == "skipped" for cell in own):
        return Outcome(not_run=("skipped", "it was not built"))
    return None
