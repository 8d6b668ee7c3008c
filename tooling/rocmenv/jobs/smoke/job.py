"""Plans a smoke run, runs it and reports.

What a run does not use is not imported, since start-up is most of the time of a cached one.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.building import judge
from rocmenv.building.cell import Cell
from rocmenv.building.matrix import Matrix, Options, Row, Watcher, use
from rocmenv.building.targets.kinds import WITH_HOST_CODE
from rocmenv.building.work import PlannedCell
from rocmenv.findings.model import Finding, as_warnings, merge
from rocmenv.jobs.smoke import named_files, selection
from rocmenv.jobs.smoke.named_files import NamedFile
from rocmenv.jobs.smoke.report import SmokeReport
from rocmenv.project import config as config_file
from rocmenv.project import globs
from rocmenv.project.config import Config, Target
from rocmenv.project.kinds import CXX_SUFFIXES
from rocmenv.project.root import working_directory
from rocmenv.shell import staleness
from rocmenv.toolchain import targeted
from rocmenv.toolchain.model import Toolchain

if TYPE_CHECKING:
    from rocmenv.building.probes.probes import Probes
    from rocmenv.project.revisions import Revision


@dataclass(frozen=True)
class Request:
    files: list[str] = field(default_factory=list)
    archs: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    probes: bool = False
    run: bool = False
    emulate: bool = False
    """Only with `run`."""
    changed: str | None = None
    """A revision: only what differs from it is built."""
    options: Options = field(default_factory=Options)


class Chosen(NamedTuple):
    files: list[NamedFile]
    targets: list[Target]
    revision: "Revision | None" = None


def choose(request: Request, config: Config | None) -> Chosen:
    """What to build. It needs no ROCm, so that a mistake costs no wait for one."""
    root = config.root if config else working_directory()
    configured = config.targets if config else []
    files = [named_files.find(name, configured, root) for name in dict.fromkeys(request.files)]
    everything = not (request.files or request.probes)
    targets = config_file.targets_named(config, request.targets) if request.targets or everything else []
    if request.changed is None:
        return Chosen(files, targets)
    if files or request.run or not targets:
        why = (
            "takes no FILE, --run or --emulate"
            if files or request.run
            else "needs a [[target]] in rocmenv.toml"
        )
        raise UserError("usage", f"--changed {why}", "see `rocmenv smoke --help`")
    from rocmenv.project import revisions

    return Chosen(files, targets, revisions.resolve(root, request.changed))


class Job:
    def __init__(self, request: Request, config: Config | None, toolchain: Toolchain) -> None:
        self.request, self.config, self.toolchain = request, config, toolchain
        self.root = config.root if config else working_directory()
        self.archs = request.archs or targeted.default_archs(config, toolchain)
        self._emulator = None
        if request.emulate:
            from rocmenv.building.running import emulator

            self._emulator = emulator.find(toolchain)

    def run(self, chosen: Chosen, watcher: Watcher | None = None) -> SmokeReport:
        try:
            report = use(self.toolchain, self.request.options, lambda m: self._run(m, chosen), watcher)
        except UserError as error:
            if self.config and error.code == "target-invalid":
                raise config_file.placed(error, self.config.path) from None
            raise
        findings = [finding for cell in report.cells for finding in cell.findings]
        findings += judge.stub_warnings(report.cells)
        findings += staleness.misleading(self.toolchain.shell, self.config)
        report.findings = merge(findings + report.findings)
        return report

    def _row(self, target: Target) -> Row:
        return Row(target, targeted.archs_of(target, self.archs, asked=bool(self.request.archs)))

    def _run(self, matrix: Matrix, chosen: Chosen) -> SmokeReport:
        request = self.request
        rows = [row for row in map(self._row, chosen.targets) if row.archs]
        if request.targets and not (rows or chosen.files):
            raise _no_arch_left()
        every_arch = [*self.archs, *(arch for row in rows for arch in row.archs)]
        targeted.require_known(every_arch, self.config, self.toolchain.clang, self.toolchain.env)

        report = SmokeReport(rocm=str(self.toolchain), cells=self._files(matrix, chosen.files))
        stand_in = not (rows or chosen.files or chosen.revision or request.probes)
        probes = self._probes(matrix).cells(self.archs) if request.probes or stand_in else []
        if chosen.revision:
            report.cells += self._changed(matrix, rows, chosen.revision, probes)
            report.changed_since = chosen.revision.name
        elif request.run:
            report.cells += self._build_and_run(matrix, rows, probes, every_arch, report.findings)
        else:
            report.cells += matrix.build(self.root, rows, probes)
        names = {cell.target for cell in probes} - {row.target.name for row in rows}
        report.project_code = any(
            cell.status in ("passed", "failed") or cell.kernels
            for cell in report.cells
            if cell.target not in names and not cell.is_run
        )
        report.cells += selection.left_out(chosen.targets, rows, self.archs, self.config, request.targets)
        if stand_in and not chosen.targets:
            report.findings += selection.unbuilt_sources(self.root)
        report.cells.sort(key=lambda cell: cell.is_run)
        problem = matrix.builder.store.problem
        report.findings += [*matrix.warnings, *as_warnings([Finding.of(problem)] if problem else [])]
        return report

    def _files(self, matrix: Matrix, files: list[NamedFile]) -> list[Cell]:
        """Each as its targets compile it for a GPU, else as they do for the host, else alone."""
        for file in files:
            if selection.is_listed_for_other_archs(file, self._gpu_rows(file), self.root):
                raise _no_arch_left()
        claimed: dict[str, list[Cell]] = {}
        for rows_of in (self._gpu_rows, self._host_rows):
            left = [file for file in files if not claimed.get(file.given)]
            cells = matrix.build(self.root, [row for file in left for row in rows_of(file)])
            claimed |= {file.given: file.claim(cells) for file in left}
        left = [file for file in files if not claimed[file.given]]
        with named_files.blamed(left):
            cells = matrix.build(self.root, [Row(file.alone(), self.archs) for file in left])
        for file in left:
            claimed[file.given] = file.claim_alone(cells)
        return [cell for file in files for cell in claimed[file.given]]

    def _gpu_rows(self, file: NamedFile) -> list[Row]:
        every = [
            self._row(t)._replace(only=frozenset([file.path]), label=file.label(t)) for t in file.targets
        ]
        return [row for row in every if row.archs]

    def _host_rows(self, file: NamedFile) -> list[Row]:
        """They follow the file's GPU rows, which have run `prepare`."""
        return [
            row._replace(target=row.target.model_copy(update={"prepare": None}), host_file=file.path)
            for row in self._gpu_rows(file)
            if file.path.suffix in CXX_SUFFIXES
            and row.target.kind in WITH_HOST_CODE
            and not globs.is_excluded(self.root, file.path, row.target.exclude)
        ]

    def _changed(
        self, matrix: Matrix, rows: list[Row], revision: "Revision", probes: list[PlannedCell]
    ) -> list[Cell]:
        from rocmenv.building import earlier
        from rocmenv.shell import revision as shells

        with earlier.opened(matrix, revision, self.root) as then:
            # Another compiler changes every file.
            if not shells.differs(then.changes.files, revision.top, self.config, then.config):
                rows = [narrowed for row in rows if (narrowed := then.narrowed(matrix, row, set()))]
        return matrix.build(self.root, rows, probes)

    def _probes(self, matrix: Matrix) -> "Probes":
        from rocmenv.building.probes.probes import Probes, components_of

        return Probes(matrix.builder, components_of(self.toolchain, self.config))

    def _build_and_run(
        self,
        matrix: Matrix,
        rows: list[Row],
        probes: list[PlannedCell],
        archs: list[str],
        notes: list[Finding],
    ) -> list[Cell]:
        from rocmenv.jobs.smoke.running import Running

        running = Running(matrix, self._probes(matrix), self.root, self.config, archs, self._emulator)
        cells = running.probes(are_asked_for=self.request.probes) + running.targets(rows, probes)
        notes += running.notes
        return cells


def _no_arch_left() -> UserError:
    return UserError("usage", "the target's archs leave out every arch of this run", "give another --arch")
