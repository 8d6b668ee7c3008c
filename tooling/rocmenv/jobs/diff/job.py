"""`diff REV`: builds what a change can reach, as it was and as it is."""

from dataclasses import dataclass, field
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.building import earlier
from rocmenv.building.cell import Cell
from rocmenv.building.earlier import Compiles, Earlier
from rocmenv.building.matrix import Matrix, Options, Row, Watcher, use
from rocmenv.findings.model import Finding, as_warnings
from rocmenv.jobs.diff import toolchains
from rocmenv.jobs.diff.comparison import Comparison
from rocmenv.jobs.diff.renaming import Renaming
from rocmenv.jobs.diff.report import DiffReport
from rocmenv.project import config as config_file
from rocmenv.project import revisions
from rocmenv.project.config import Config
from rocmenv.shell import resolve, staleness
from rocmenv.toolchain import choice, targeted


@dataclass(frozen=True)
class Request:
    revision: str = "HEAD"
    archs: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    rocm_path: Path | None = None
    base_rocm_path: Path | None = None
    options: Options = field(default_factory=Options)


class Job:
    def __init__(self, request: Request, config: Config | None, user: resolve.User) -> None:
        """What can be wrong without a ROCm is found first, so that a mistake costs no wait for one."""
        if config is None or not config.targets:
            message = "diff compares the targets of rocmenv.toml, and there is none"
            raise UserError("usage", message, "run `rocmenv init`, or name two built files")
        self._request, self._config, self._user = request, config, user
        self._targets = config_file.targets_named(config, request.targets)
        self._revision = revisions.resolve(config.root, request.revision)
        self._base = None
        if request.base_rocm_path:
            from rocmenv.toolchain import discovery

            self._base = discovery.at(request.base_rocm_path, "--base-rocm-path")
        self._toolchain = choice.choose(request.rocm_path, user)
        self._archs = request.archs or targeted.default_archs(config, self._toolchain)

    def run(self, watcher: Watcher | None = None) -> DiffReport:
        try:
            return use(self._toolchain, self._request.options, self._run, watcher)
        except UserError as error:
            if error.code == "target-invalid":
                raise config_file.placed(error, self._config.path) from None
            raise

    def _run(self, matrix: Matrix) -> DiffReport:
        request, config = self._request, self._config
        rows = [Row(t, targeted.archs_of(t, self._archs, asked=bool(request.archs))) for t in self._targets]
        built_for = [arch for row in rows for arch in row.archs]
        archs = list(dict.fromkeys([*self._archs, *built_for]))
        with earlier.opened(matrix, self._revision, config.root) as then:
            sides = toolchains.Sides(self._base or self._toolchain, self._toolchain)
            if not (request.rocm_path or request.base_rocm_path):
                sides = toolchains.of_flakes(then, config, self._toolchain, self._user)
            targeted.require_known(archs, config, sides.new.clang, sides.new.env)
            old, new = matrix.with_toolchain(sides.old), matrix.with_toolchain(sides.new)
            report = DiffReport(base=self._revision.name, commit=self._revision.commit, rocm=str(sides.new))
            report.base_rocm = None if _is_one_rocm(old, new) else str(sides.old)
            comparison = Comparison(report, archs, config.diff)
            comparison.add(*_build(old, new, then, [row for row in rows if row.archs]))
        report.findings += [*new.warnings, *staleness.misleading(sides.new.shell, config)]
        doubt = sides.doubt or next((warning.message for warning in new.warnings), None)
        for arch in archs:
            if reason := doubt if arch in built_for else "no target is built for it":
                comparison.doubt(arch, reason)
        if problem := matrix.builder.store.problem:
            report.findings += as_warnings([Finding.of(problem)])
        return comparison.finish()


def _is_one_rocm(old: Matrix, new: Matrix) -> bool:
    return old.builder.identity.digest == new.builder.identity.digest


def _build(old: Matrix, new: Matrix, then: Earlier, rows: list[Row]) -> tuple[list[Cell], list[Cell]]:
    """The cells of the revision and of the working tree, with what they share left out."""
    today: list[tuple[Row, Compiles]] = []
    commands = []
    for row in rows:
        seen: Compiles = set()
        if narrowed := then.narrowed(old, row, seen, _is_one_rocm(old, new)):
            if row.target.kind == "command":
                commands.append(row)
            else:
                today.append((narrowed, seen))
    after = new.build(then.project, [row for row, _ in today])
    cells = old.build(then.root, [then.counterpart(row, seen) for row, seen in today])
    before = list(map(Renaming(then.top, then.revision.top, then.changes.renamed).cell, cells))
    for row in commands:
        from rocmenv.jobs.diff import commands as in_copies

        before += in_copies.earlier(old, then, row)
        after += in_copies.today(new, then, row)
    return before, after
