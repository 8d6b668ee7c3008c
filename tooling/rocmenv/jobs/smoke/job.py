"""Plans a smoke run, runs it and reports.

What a run does not use is not imported, since start-up is most of the time of a cached one.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rocmenv.base.errors import UserError
from rocmenv.building.matrix import Matrix, Options, Row, Watcher, opened
from rocmenv.building.targets import files
from rocmenv.findings.model import Finding, as_warnings, merge
from rocmenv.jobs.smoke import selection
from rocmenv.jobs.smoke.report import SmokeReport
from rocmenv.project import config as config_file
from rocmenv.project.config import Config, Target
from rocmenv.project.root import working_directory
from rocmenv.shell import staleness
from rocmenv.toolchain.model import Toolchain
from rocmenv.toolchain.targeted import require_known

if TYPE_CHECKING:
    from rocmenv.building.probes.probes import Probes


@dataclass(frozen=True)
class Request:
    files: list[str] = field(default_factory=list)
    archs: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    probes: bool = False
    run: bool = False
    options: Options = field(default_factory=Options)


Chosen = list[tuple[Target, frozenset[Path] | None]]


def chosen_targets(request: Request, config: Config | None) -> Chosen:
    """Each target to build, with its files if the command line named them. Needs no ROCm."""
    root = config.root if config else working_directory()
    configured = config.targets if config else []
    given = [files.target_for(name, configured, root) for name in dict.fromkeys(request.files)]
    everything = not (request.files or request.probes)
    named = selection.targets_named(config, request.targets) if request.targets or everything else []
    return [*((target, frozenset([path])) for target, path in given), *((target, None) for target in named)]


class Job:
    def __init__(self, request: Request, config: Config | None, toolchain: Toolchain) -> None:
        self.request, self.config, self.toolchain = request, config, toolchain
        self.root = config.root if config else working_directory()
        self.archs = request.archs or selection.default_archs(config, toolchain)

    def run(self, chosen: Chosen, watcher: Watcher | None = None) -> SmokeReport:
        asked = bool(self.request.archs)
        rows = [Row(target, selection.archs_of(target, self.archs, asked), only) for target, only in chosen]
        rows = [row for row in rows if row.archs]
        if not rows and (self.request.targets or self.request.files):
            raise UserError(
                "usage", "the target's archs leave out every arch of this run", "give another --arch"
            )
        every_arch = [*self.archs, *(arch for row in rows for arch in row.archs)]
        require_known(every_arch, self.config, self.toolchain.clang, self.toolchain.env)

        with opened(self.toolchain, self.request.options, watcher) as matrix:
            probes = self._probes(matrix).cells(self.archs) if self.request.probes or not rows else []
            try:
                cells = matrix.build(self.root, rows, probes)
            except UserError as error:
                if self.config and error.code == "target-invalid":
                    raise config_file.placed(error, self.config.path) from None
                raise
            report = SmokeReport(rocm=str(self.toolchain), cells=cells)
            if self.request.run:
                self._run_on_gpus(matrix, [row.target for row in rows], report)

        findings = [finding for cell in report.cells for finding in cell.findings]
        findings += staleness.lacking(self.toolchain.shell, self.config)
        if problem := matrix.builder.store.problem:
            findings += as_warnings([Finding.of(problem)])
        report.findings = merge(findings + report.findings)
        return report

    def _probes(self, matrix: Matrix) -> "Probes":
        from rocmenv.building.probes.probes import Probes, components_of

        return Probes(matrix.builder, components_of(self.toolchain, self.config))

    def _run_on_gpus(self, matrix: Matrix, targets: list[Target], report: SmokeReport) -> None:
        from rocmenv.building.running import devices, runs

        probes = self._probes(matrix)
        found = devices.find(probes, self.archs[0])
        gates = [
            runs.target_cell(matrix.builder, target, self.root, cell, found)
            for target in targets
            for cell in report.cells
            if target.run and cell.target == target.name
        ]
        for planned in (runs.probe_cells(probes, self.archs, found), gates):
            report.cells += matrix.run(planned)
        if not found.archs:
            report.findings.append(
                Finding(
                    code="run-skipped",
                    severity="info",
                    message=f"nothing was run: {found.why_none}",
                    fix="`rocmenv doctor` says whether a GPU is in reach",
                    subject=found.why_none,
                )
            )
