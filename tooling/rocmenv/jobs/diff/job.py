"""`diff REV` and `diff A..B`: builds what a change can reach, as it was and as it is."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.building.build_run import BuildRun, Options, use
from rocmenv.building.progress import Progress, stopped
from rocmenv.findings.model import Finding, as_warnings, merge
from rocmenv.jobs.diff import toolchains
from rocmenv.jobs.diff.comparison import Comparison
from rocmenv.jobs.diff.report import ArchVerdict, DiffReport
from rocmenv.jobs.diff.sides import Sides, is_one_rocm
from rocmenv.kinds.earlier import Earlier
from rocmenv.kinds.planner import BuildRequest
from rocmenv.kinds.snapshot import Snapshot
from rocmenv.nix.shell import resolve, staleness
from rocmenv.project import config as config_file
from rocmenv.project import revisions
from rocmenv.project.config import Config
from rocmenv.project.root import shown
from rocmenv.toolchain import choice, targeted


@dataclass(frozen=True)
class Request:
    revision: str = "HEAD"
    archs: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    rocm_path: Path | None = None
    base_rocm_path: Path | None = None
    options: Options = field(default_factory=Options)
    paths: list[str] = field(default_factory=list)


class Job:
    def __init__(self, request: Request, config: Config | None, user: resolve.User) -> None:
        """What can be wrong without a ROCm is found first, so that a mistake costs no wait for one."""
        if config is None or not config.targets:
            message = "diff compares the targets of rocmenv.toml, and there is none"
            fix = (
                "check out a revision that has one"
                if ".." in request.revision.rstrip(".")
                else "run `rocmenv init`"
            )
            raise UserError("usage", message, f"{fix}, or name two built files")
        self._request, self._config, self._user = request, config, user
        self._revision, self._tip = revisions.resolve_range(config.root, request.revision)
        if self._tip is None:
            config_file.targets_named(config, request.targets)
        self._base = None
        if request.base_rocm_path:
            from rocmenv.toolchain import discovery

            self._base = discovery.at(request.base_rocm_path, "--base-rocm-path")
        self._toolchain = choice.choose(request.rocm_path, user)
        self._archs = request.archs or targeted.default_archs(config, self._toolchain)

    def run(self, progress: Progress) -> DiffReport:
        try:
            return use(self._toolchain, self._request.options, self._run, progress)
        except KeyboardInterrupt:
            return self._so_far(progress)
        except UserError as error:
            if error.code == "target-invalid":
                raise config_file.placed(error, self._config.path) from None
            raise

    def _so_far(self, progress: Progress) -> DiffReport:
        """Nothing has been compared, so it is not known which of the errors are new."""
        doubt, report = stopped(self._archs), self._report()
        report.archs = [
            ArchVerdict(arch=arch, verdict="unchecked", reason=doubt.message) for arch in self._archs
        ]
        report.findings, report.interrupted = merge([*progress.errors(), doubt]), True
        return report

    def _report(self) -> DiffReport:
        base, tip = self._revision, self._tip
        return DiffReport(
            base=base.name,
            commit=base.commit,
            tip=tip.name if tip else None,
            tip_commit=tip.commit if tip else None,
            paths=self._request.paths,
        )

    def _run(self, run: BuildRun) -> DiffReport:
        request = self._request
        later = Snapshot(run, self._tip, self._config) if self._tip else None
        then = Earlier(run, self._revision, self._config, later)
        config = then.today
        if not config.targets:
            raise UserError(
                "usage", f"the rocmenv.toml of {request.revision} has no target", "name another revision"
            )
        self._archs = request.archs or targeted.default_archs(config, self._toolchain)
        wanted = [
            BuildRequest(t, targeted.archs_of(t, self._archs, asked=bool(request.archs)))
            for t in config_file.targets_named(config, request.targets)
        ]
        built_for = [arch for each in wanted for arch in each.archs]
        archs = list(dict.fromkeys([*self._archs, *built_for]))
        rocms = toolchains.Rocms(self._base or self._toolchain, self._toolchain)
        if not (request.rocm_path or request.base_rocm_path):
            rocms = toolchains.of_flakes(then, self._toolchain, self._user, run.builder.store.work)
        targeted.require_known(archs, config, rocms.new.clang, rocms.new.env)
        old, new = run.with_toolchain(rocms.old), run.with_toolchain(rocms.new)
        report = self._report()
        report.rocm = str(rocms.new)
        report.base_rocm = None if is_one_rocm(old, new) else str(rocms.old)
        comparison = Comparison(report, archs, config.diff)
        paths = [Path(os.path.abspath(name)) for name in request.paths]
        sides, wanted = Sides(then, old, new, comparison, paths), [each for each in wanted if each.archs]
        report.host_changed = list(map(shown, sides.compare(wanted, archs, not request.targets)))
        if request.options.purpose == "launches":
            report.launch_changes = []
            sides.compare_launches(wanted)
        report.findings += staleness.misleading(
            self._toolchain.shell if later else rocms.new.shell, self._config
        )
        for arch in archs:
            if arch not in built_for:
                comparison.excuse(arch, "no target is built for it")
            elif rocms.doubt:
                comparison.doubt(arch, rocms.doubt)
        if problem := run.builder.store.problem:
            report.findings += as_warnings([Finding.of(problem)])
        with run.progress.step("reading the kernels that differ"):
            return comparison.finish(request.options.isa, run.builder.jobs)
