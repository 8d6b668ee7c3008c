"""Plans a smoke run, runs it and reports.

What a run does not use is not imported, since start-up is most of the time of a cached one.
"""

import importlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from rocmenv.base.errors import UserError
from rocmenv.building import commands, schedule
from rocmenv.building.builder import Builder
from rocmenv.building.cache import store
from rocmenv.building.cache.witness import Files
from rocmenv.building.compiling import Compiler
from rocmenv.building.targets import files
from rocmenv.building.work import Outcome, PlannedCell, settled
from rocmenv.findings.model import Finding, as_warnings, merge
from rocmenv.jobs.smoke import selection
from rocmenv.jobs.smoke.report import Cell, SmokeReport
from rocmenv.project import config as config_file
from rocmenv.project.config import Config, Target
from rocmenv.project.root import working_directory
from rocmenv.shell import staleness
from rocmenv.toolchain.model import Toolchain
from rocmenv.toolchain.targeted import require_known

if TYPE_CHECKING:
    from rocmenv.building.probes.probes import Probes

Planner = Callable[[Compiler, Target, Path, list[str]], list[PlannedCell]]


@dataclass(frozen=True)
class Request:
    files: list[str] = field(default_factory=list)
    archs: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    probes: bool = False
    run: bool = False
    jobs: int = 0
    reuse: bool = True
    shortcuts: bool = True
    timeout: float | None = None


class Watcher(Protocol):
    def planned(self, cells: list[tuple[str, str]]) -> None: ...
    def finished(self, cell: Cell) -> None: ...


def chosen_targets(request: Request, config: Config | None) -> list[tuple[Target, list[Path] | None]]:
    """Each target to build, with its files if the command line named them. Needs no ROCm."""
    root = config.root if config else working_directory()
    configured = config.targets if config else []
    given = [files.target_for(name, configured, root) for name in dict.fromkeys(request.files)]
    everything = not (request.files or request.probes)
    named = selection.targets_named(config, request.targets) if request.targets or everything else []
    return [*((target, [path]) for target, path in given), *((target, None) for target in named)]


class Job:
    def __init__(self, request: Request, config: Config | None, toolchain: Toolchain) -> None:
        self.request, self.config, self.toolchain = request, config, toolchain
        self.root = config.root if config else working_directory()
        self.archs = request.archs or selection.default_archs(config, toolchain)
        self.jobs = request.jobs or schedule.default_jobs()

    def run(
        self, chosen: list[tuple[Target, list[Path] | None]], watcher: Watcher | None = None
    ) -> SmokeReport:
        asked = bool(self.request.archs)
        matrix = [(target, paths, selection.archs_of(target, self.archs, asked)) for target, paths in chosen]
        matrix = [row for row in matrix if row[2]]
        if not matrix and (self.request.targets or self.request.files):
            raise UserError(
                "usage", "the target's archs leave out every arch of this run", "give another --arch"
            )
        every_arch = [*self.archs, *(arch for row in matrix for arch in row[2])]
        require_known(every_arch, self.config, self.toolchain.clang, self.toolchain.env)

        with store.opened(self.request.reuse) as results:
            builder = Builder(self.toolchain, results, self.jobs, self.request.timeout)
            batches = self._batches(builder, matrix)
            cells = [cell for planned in batches for cell in self._schedule(planned, watcher)]
            report = SmokeReport(rocm=str(self.toolchain), cells=cells)
            if self.request.run:
                self._run_on_gpus(builder, [row[0] for row in matrix], report, watcher)

        findings = [finding for cell in report.cells for finding in cell.findings]
        findings += staleness.lacking(self.toolchain.shell, self.config)
        if results.problem:
            findings += as_warnings([Finding.of(results.problem)])
        report.findings = merge(findings + report.findings)
        return report

    def _batches(
        self, builder: Builder, matrix: list[tuple[Target, list[Path] | None, list[str]]]
    ) -> Iterator[list[PlannedCell]]:
        """Cells to build together. What one `prepare` made is built before the next can overwrite it."""
        compiler, prepared = Compiler(builder, self.request.shortcuts), False
        planned = self._probes(builder).cells(self.archs) if self.request.probes or not matrix else []
        for target, paths, archs in matrix:
            for group in [[arch] for arch in archs] if "{arch}" in str(target.prepare) else [archs]:
                if target.prepare is not None and prepared:
                    yield planned
                    compiler, planned = Compiler(builder, self.request.shortcuts), []
                prepared |= target.prepare is not None
                planned += self._prepare(builder, target, group) or self._plan(compiler, target, paths, group)
        yield planned

    def _probes(self, builder: Builder) -> "Probes":
        from rocmenv.building.probes.probes import Probes, components_of

        return Probes(builder, components_of(self.toolchain, self.config))

    def _run_on_gpus(
        self, builder: Builder, targets: list[Target], report: SmokeReport, watcher: Watcher | None
    ) -> None:
        from rocmenv.building.running import runs as running

        probes = self._probes(builder)
        devices = running.find_devices(probes, self.archs[0])
        gates = [
            running.target_cell(builder, target, self.root, cell, devices)
            for target in targets
            for cell in report.cells
            if target.run and cell.target == target.name
        ]
        for planned in (running.probe_cells(probes, self.archs, devices), gates):
            report.cells += self._schedule(planned, watcher)
        if not devices.archs:
            message = f"nothing was run: {devices.why_none}"
            fix = "`rocmenv doctor` says whether a GPU is in reach"
            report.findings.append(Finding(code="run-skipped", severity="info", message=message, fix=fix))

    def _schedule(self, planned: list[PlannedCell], watcher: Watcher | None) -> list[Cell]:
        if watcher is None:
            return schedule.run(planned, self.jobs)
        watcher.planned([(cell.target, cell.arch) for cell in planned])
        return schedule.run(planned, self.jobs, watcher.finished)

    def _prepare(self, builder: Builder, target: Target, archs: list[str]) -> list[PlannedCell]:
        """Run `prepare` for `archs`, which is one if it has {arch}. Returns failed cells if it fails."""
        if target.prepare is None:
            return []
        values = commands.placeholders(builder, archs[0] if "{arch}" in str(target.prepare) else "")
        made, rerun = commands.run(
            builder, target.prepare, self.root, builder.timeout(target.timeout), values
        )
        # A file is cached only if it is older than the run, by the kernel's coarse clock.
        time.sleep(0.02)
        builder.files = Files()
        builder.store.forget_files()
        if made.ok:
            return []
        what = f"the prepare command of {target.name}"
        failed = settled(Outcome(commands.failure(builder, "command-failed", what, made, rerun, self.root)))
        return [PlannedCell(target.name, arch, [failed]) for arch in archs]

    def _plan(
        self, compiler: Compiler, target: Target, paths: list[Path] | None, archs: list[str]
    ) -> list[PlannedCell]:
        try:
            if target.kind in ("sources", "headers"):
                return files.plan(compiler, target, self.root, archs, paths)
            planner: Planner = importlib.import_module(f"rocmenv.building.targets.{target.kind}").plan
            return planner(compiler, target, self.root, archs)
        except UserError as error:
            raise config_file.placed(error, self.config.path) if self.config else error from None
