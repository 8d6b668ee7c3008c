"""Plans a smoke run, runs it and reports.

What a run does not use is not imported, since start-up is most of the time of a cached one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.building import judge, matrix_use
from rocmenv.building.build_run import Options, use
from rocmenv.building.cell import Cell
from rocmenv.building.progress import Progress, stopped
from rocmenv.building.work import PlannedCell
from rocmenv.findings.model import Finding, as_warnings, merge
from rocmenv.jobs.smoke import named_files, selection, tally
from rocmenv.jobs.smoke.named_files import NamedFile
from rocmenv.jobs.smoke.report import SmokeReport
from rocmenv.kinds import account
from rocmenv.kinds.account import Account, Gaps
from rocmenv.kinds.listing import Listing
from rocmenv.kinds.planner import BuildRequest, Planner
from rocmenv.nix.shell import staleness
from rocmenv.project import config as config_file
from rocmenv.project.config import Config, Target
from rocmenv.project.file_types import CXX_SUFFIXES
from rocmenv.project.root import working_directory
from rocmenv.project.sandbox.tree import Tree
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
    changed: str | None = None
    """A revision: only what differs from it is built."""
    options: Options = field(default_factory=Options)

    @property
    def runs(self) -> bool:
        return self.options.purpose != "build"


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
    if files or request.runs or not targets:
        why = (
            "takes no FILE, --launches, --run or --emulate"
            if files or request.runs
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
        if request.options.purpose == "emulate":
            from rocmenv.running import emulator

            self._emulator = emulator.find(toolchain)

    def run(self, chosen: Chosen, progress: Progress) -> SmokeReport:
        try:
            report = use(
                self.toolchain,
                self.request.options,
                lambda run: self._run(
                    Planner(run, Tree.of(self.root), self.config.exclude if self.config else ()), chosen
                ),
                progress,
            )
        except KeyboardInterrupt:
            return self._so_far(progress)
        except UserError as error:
            if self.config and error.code == "target-invalid":
                raise config_file.placed(error, self.config.path) from None
            raise
        findings = [finding for cell in report.cells for finding in cell.findings]
        # Where the launches were checked, a stub that matters has been launched.
        watched = {cell.target.removesuffix(" (run)") for cell in report.cells if cell.launches}
        watched |= {
            file.label(each) for file in chosen.files for each in file.targets if each.name in watched
        }
        findings += judge.stub_warnings([cell for cell in report.cells if cell.target not in watched])
        findings += matrix_use.gaps(report.cells, self.config.targets if self.config else [])
        findings += staleness.misleading(self.toolchain.shell, self.config)
        report.findings = merge(findings + report.findings)
        return report

    def _so_far(self, progress: Progress) -> SmokeReport:
        """No program can be started now, so it has only what is in words already."""
        cells = progress.cells()
        unfinished = [cell.arch for cell in cells if cell.status != "passed"]
        findings = [finding for cell in cells for finding in cell.findings]
        return SmokeReport(
            rocm=str(self.toolchain),
            cells=cells,
            findings=merge([*findings, stopped(list(dict.fromkeys(unfinished or self.archs)))]),
            project_code=any(progress.files().values()),
            coverage=tally.so_far(progress),
            interrupted=True,
        )

    def _request_for(self, target: Target) -> BuildRequest:
        return BuildRequest(target, targeted.archs_of(target, self.archs, asked=bool(self.request.archs)))

    def _run(self, planner: Planner, chosen: Chosen) -> SmokeReport:
        request = self.request
        requests = [each for each in map(self._request_for, chosen.targets) if each.archs]
        if request.targets and not (requests or chosen.files):
            raise _no_arch_left()
        every_arch = [*self.archs, *(arch for each in requests for arch in each.archs)]
        targeted.require_known(every_arch, self.config, self.toolchain.clang, self.toolchain.env)

        report = SmokeReport(rocm=str(self.toolchain), cells=self._files(planner, chosen.files))
        stand_in = not (requests or chosen.files or chosen.revision or request.probes)
        probes = self._probes(planner).cells(self.archs) if request.probes or stand_in else []
        only_new = None
        if chosen.revision:
            cells, only_new = self._changed(planner, requests, chosen.revision, probes)
            report.cells += cells
            report.changed_since = chosen.revision.name
        elif request.options.purpose == "launches":
            report.cells += self._launches(planner, requests, probes, chosen.files, report)
        elif request.runs:
            report.cells += self._build_and_run(planner, requests, probes, every_arch, report.findings)
        else:
            report.cells += planner.build(requests, probes)
        names = {cell.target for cell in probes} - {each.target.name for each in requests}
        report.project_code = any(
            cell.status in ("passed", "failed") or cell.kernels
            for cell in report.cells
            if cell.target not in names and not cell.is_run
        )
        report.cells += selection.left_out(chosen.targets, requests, self.archs, self.config, request.targets)
        own = [cell for cell in report.cells if cell.target not in names and not cell.is_run]
        self._account(planner, own, only_new, report)
        report.findings += tally.skips([*own, *(cell for cell in report.cells if cell.is_run)])
        report.cells.sort(key=lambda cell: cell.is_run)
        problem = planner.run.builder.store.problem
        report.findings += [*planner.warnings, *as_warnings([Finding.of(problem)] if problem else [])]
        return report

    def _files(self, planner: Planner, files: list[NamedFile]) -> list[Cell]:
        """Each as its targets compile it for a GPU, else as they do for the host, else alone."""
        for file in files:
            if selection.is_listed_for_other_archs(file, self._of_file(file, _for_a_gpu), self.root):
                raise _no_arch_left()
        claimed: dict[str, list[Cell]] = {}
        for select in (_for_a_gpu, _for_the_host):
            left = [file for file in files if not claimed.get(file.given)]
            cells = planner.build([request for file in left for request in self._of_file(file, select)])
            claimed |= {file.given: file.claim(cells) for file in left}
        left = [file for file in files if not claimed[file.given]]
        with named_files.blamed(left):
            cells = planner.build([BuildRequest(file.alone(), self.archs) for file in left])
        for file in left:
            claimed[file.given] = file.claim_alone(cells)
        return [cell for file in files for cell in claimed[file.given]]

    def _of_file(self, file: NamedFile, select: Callable[[Listing, Path], Listing]) -> list[BuildRequest]:
        every = (
            BuildRequest(
                target,
                self._request_for(target).archs,
                lambda listing: select(listing, file.path),
                file.label(target),
                is_optional=True,
            )
            for target in file.targets
        )
        return [request for request in every if request.archs]

    def _changed(
        self, planner: Planner, requests: list[BuildRequest], revision: "Revision", probes: list[PlannedCell]
    ) -> tuple[list[Cell], Callable[[Gaps], Gaps]]:
        """The cells, and what tells the new gaps from those that the revision had."""
        from rocmenv.kinds.earlier import Difference, Earlier

        assert self.config
        then = Earlier(planner.run, revision, self.config)
        earlier = Planner(planner.run, then.tree, then.config.exclude)
        # Another compiler changes every file.
        if not then.had_another_shell():
            differences = [Difference(then, earlier, request) for request in requests]
            requests = [
                each.whole_today() if each.needs_whole else each.today()
                for each in differences
                if not each.is_none
            ]
        return planner.build(requests, probes), lambda gaps: then.new_gaps(earlier, gaps, [])

    def _account(
        self,
        planner: Planner,
        cells: list[Cell],
        only_new: Callable[[Gaps], Gaps] | None,
        report: SmokeReport,
    ) -> None:
        """FILE, --target and --probes answer for what was asked, and --changed for what has changed."""
        request = self.request
        if request.files or request.targets or request.probes:
            report.coverage = tally.of(cells, None, {})
            return
        whole = Account(planner, self.config, self.archs, cells)
        gaps = only_new(whole.gaps()) if only_new else whole.gaps()
        report.coverage = tally.of(cells, None if only_new else whole, gaps)
        # Where a build stopped or was skipped, that is the cause, and has its own finding.
        known = {cell.arch for cell in cells if not cell.is_built and not cell.files}
        known |= {each.arch for each in planner.listed if not each.is_complete}
        told = {str(path) for each in planner.listed for path in each.unlisted}
        gaps = {name: left for name in gaps if (left := [a for a in gaps[name] if a not in known])}
        report.findings += account.findings(
            {name: gaps[name] for name in gaps if name not in told}, self.root
        )
        if not (gaps or cells or only_new):
            report.findings += tally.with_no_target(whole)

    def _probes(self, planner: Planner) -> "Probes":
        from rocmenv.building.probes.probes import Probes, components_of

        return Probes(planner.run.builder, components_of(self.toolchain, self.config))

    def _launches(
        self,
        planner: Planner,
        requests: list[BuildRequest],
        probes: list[PlannedCell],
        files: list[NamedFile],
        report: SmokeReport,
    ) -> list[Cell]:
        """With `files`, which are built, the tests of their targets are held to their kernels alone."""
        from rocmenv.running import null_runs

        of_files = {
            each.target.name: self._request_for(each.target)
            for file in files
            for each in self._of_file(file, _for_a_gpu)
            if each.target.run
            and all(each.target.name != request.target.name for request in requests)
            and any(listing.reaching(file.path).gpu for listing in planner.listings(each.target, each.archs))
        }
        if self.config is None or not (of_files or any(request.target.run for request in requests)):
            report.findings.append(null_runs.none_to_run())
            return planner.build(requests, probes)
        runs = null_runs.NullRuns(planner, self.config, self._probes(planner).names, bool(of_files))
        built = runs.build_and_record(requests, probes)
        runs.record(list(of_files.values()), report.cells)
        return [*built, *(each.cell for each in runs.judged([*report.cells, *built]))]

    def _build_and_run(
        self,
        planner: Planner,
        requests: list[BuildRequest],
        probes: list[PlannedCell],
        archs: list[str],
        notes: list[Finding],
    ) -> list[Cell]:
        from rocmenv.jobs.smoke.running import Running

        running = Running(planner, self._probes(planner), self.config, archs, self._emulator)
        cells = running.probes(are_asked_for=self.request.probes) + running.targets(requests, probes)
        notes += running.notes
        return cells


def _for_a_gpu(listing: Listing, file: Path) -> Listing:
    return listing.reaching(file)


def _for_the_host(listing: Listing, file: Path) -> Listing:
    return listing.of_host_file(file) if file.suffix in CXX_SUFFIXES else listing.only(lambda _: False)


def _no_arch_left() -> UserError:
    return UserError("usage", "the target's archs leave out every arch of this run", "give another --arch")
