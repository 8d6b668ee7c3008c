"""Lists and builds targets, in one state of the project."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.building import commands, schedule
from rocmenv.building.build_run import BuildRun
from rocmenv.building.cell import Cell
from rocmenv.building.compiling import Compiler
from rocmenv.building.work import Outcome, PlannedCell, settled
from rocmenv.findings.model import Finding, as_warnings
from rocmenv.kinds import clean, mistakes
from rocmenv.kinds.context import Context
from rocmenv.kinds.kind import kind_of_target
from rocmenv.kinds.listing import Listing
from rocmenv.project import globs
from rocmenv.project.config import Target
from rocmenv.project.root import shown
from rocmenv.project.sandbox.tree import Tree
from rocmenv.project.sandbox.view import View


class BuildRequest(NamedTuple):
    target: Target
    archs: list[str]
    select: Callable[[Listing], Listing] | None = None
    """What of each arch's listing to build. An arch of which it leaves nothing gets no cell."""
    label: str | None = None
    """The name of its cells, if not the target's."""
    is_optional: bool = False
    """It is no fault if the target is invalid or has no GPU code: it may have nothing to do with the job."""


class _Prepared(NamedTuple):
    context: Context
    failure: list[Finding]


class Planner:
    def __init__(
        self, run: BuildRun, tree: Tree, exclude: Sequence[str] = (), is_traced: bool = False
    ) -> None:
        """`exclude` is that at the top of the config."""
        self.run, self.tree, self._exclude = run, tree, exclude
        self.warnings: list[Finding] = []
        """About optional targets that are invalid."""
        self.listed: list[Listing] = []
        """Every listing that it has made, whole."""
        self._compiler = Compiler(run.builder, run.shortcuts)
        self._latest = Context(self._compiler, tree, is_traced)
        self._prepared: dict[str, _Prepared] = {}

    @property
    def view(self) -> View:
        return self._latest.view

    def listings(self, target: Target, archs: list[str]) -> list[Listing]:
        return [listing for group in _groups(target, archs) for listing in self._listed(target, group)]

    def build(self, requests: Sequence[BuildRequest], beside: Sequence[PlannedCell] = ()) -> list[Cell]:
        """The cells of `requests`. `beside` are built with the first."""
        return [
            cell
            for planned in self._batches(requests, list(beside))
            for cell in self.run.run(planned, self.tree)
        ]

    def _batches(
        self, requests: Sequence[BuildRequest], planned: list[PlannedCell]
    ) -> Iterator[list[PlannedCell]]:
        """Cells to build together. What one `prepare` made is built before the next can overwrite it."""
        for request in requests:
            for group in _groups(request.target, request.archs):
                if self._overwrites(request.target, group):
                    yield planned
                    planned = []
                planned += self._plan(request, group)
        yield planned

    def _overwrites(self, target: Target, archs: list[str]) -> bool:
        is_new = target.prepare is not None and _prepare_key(target, archs) not in self._prepared
        return is_new and bool(self._prepared) and not self.tree.is_confined

    def _prepare(self, target: Target, archs: list[str]) -> _Prepared:
        """The state after its `prepare` and all earlier ones. One that targets share runs once."""
        if target.prepare is None:
            latest = _Prepared(self._latest, [])
            return self._prepared.setdefault(target.name, latest) if self.tree.is_confined else latest
        key, builder = _prepare_key(target, archs), self.run.builder
        if key not in self._prepared:
            values = commands.placeholders(
                builder, archs[0] if commands.names_the_arch(target.prepare) else ""
            )
            run = functools.partial(
                commands.run, builder, target.prepare, self.tree.root, builder.timeout(target.timeout), values
            )
            tree, before = self._latest.tree, self._latest
            if tree.is_confined:
                for number, state in enumerate(clean.states(before, tree.changes)):
                    sandbox = before.lasting_sandbox("prepare", key, number, changes=state)
                    made, rerun = run(sandbox)
                    if made.ok:
                        break
                changes = sandbox.changes()
                tree = tree._replace(
                    changes=changes._replace(deleted=changes.deleted - clean.hidden_headers(before, state))
                )
            else:  # What was listed before may have changed.
                made, rerun = run(None)
                self._compiler, self._prepared = Compiler(builder, self.run.shortcuts), {}
            builder.forget_files()
            self._latest = Context(self._compiler, tree, before.is_traced)
            what = f"the prepare command of {target.name}"
            failure = (
                [] if made.ok else commands.failure(builder, "command-failed", what, made, rerun, tree.root)
            )
            self._prepared[key] = _Prepared(self._latest, failure)
        return self._prepared[key]

    def _listed(self, target: Target, archs: list[str]) -> list[Listing]:
        context, failure = self._prepare(target, archs)
        settings = target.model_dump_json()

        def make(arch: str) -> Listing:
            stopped = Listing(target, arch, context, context.view, problems=failure, is_complete=False)
            self.listed.append(listing := stopped if failure else _compiles(target, arch, context))
            return listing

        runs_tests = self.run.builder.purpose == "launches" and target.run
        with self.run.progress.step(
            f"asking {target.name} what it {'launches' if runs_tests else 'compiles'}"
        ):
            return schedule.in_parallel(
                lambda arch: context.once((settings, arch), lambda: make(arch)), archs, self.run.builder.jobs
            )

    def _plan(self, request: BuildRequest, archs: list[str]) -> list[PlannedCell]:
        target, kind = request.target, kind_of_target(request.target)
        if kind.is_opaque and request.select is None:
            context, failure = self._prepare(target, archs)
            cells = [
                PlannedCell(target.name, arch, [settled(Outcome(failure))])
                if failure
                else kind.build_unlisted(target, arch, context)
                for arch in archs
            ]
        else:
            cells = self._of_listings(request, self._listed(target, archs))
        warnings = settled(Outcome(list(mistakes.find(target, self.tree.root))))
        for cell in cells:
            cell.tasks.append(warnings)
            cell.target, cell.is_whole = request.label or target.name, request.select is None
            cell.allow_empty, cell.expect = target.allow_empty, target.expect
        return cells

    def _of_listings(self, request: BuildRequest, listings: list[Listing]) -> list[PlannedCell]:
        invalid = next((listing.invalid for listing in listings if listing.invalid), None)
        if invalid and not request.is_optional:
            raise invalid
        if invalid and not any(listing.gpu for listing in listings):
            self.warnings += as_warnings([Finding.of(invalid)])
        listings = list(map(request.select, listings)) if request.select else listings
        with_compiles = [listing for listing in listings if listing.gpu]
        built = kind_of_target(request.target).build(with_compiles) if with_compiles else []
        cells, planned = {cell.arch: cell for cell in built}, []
        for listing in listings:
            problems = [f for f in listing.problems if not (request.is_optional and f.code == "no-gpu-code")]
            problems += [] if request.is_optional else self._unchecked(listing)
            outcome = Outcome(
                problems, not_run=("skipped", listing.skipped) if listing.skipped else None, is_build=False
            )
            if listing.gpu or outcome.failed or outcome.not_run:
                cell = cells.get(listing.arch) or PlannedCell(request.target.name, listing.arch, [])
                cell.tasks.append(settled(outcome))
                cell.view = listing.view
                cell.files = list(dict.fromkeys(str(each.file) for each in listing.gpu))
                planned.append(cell)
        return planned

    def _unchecked(self, listing: Listing) -> list[Finding]:
        found, name = [], listing.target.name
        if not listing.is_complete and (listing.gpu or listing.left_out):
            message = f"the build of {name} stopped part way, so it may have more to compile"
            found.append(
                Finding(
                    code="not-checked", message=message, fix="fix what stopped it, which the warning names"
                )
            )
        if unlisted := [
            path for path in listing.unlisted if not globs.is_excluded(self.tree.root, path, self._exclude)
        ]:
            message = f"{name} compiles HIP by custom commands, which a cmake target cannot follow"
            fix = 'use capture = "cmake -B out && cmake --build out" instead, or add them to exclude'
            found.append(
                Finding(
                    code="not-checked",
                    message=message,
                    fix=fix,
                    file=shown(unlisted[0]),
                    also=list(map(shown, unlisted[1:])),
                )
            )
        return found


def _compiles(target: Target, arch: str, context: Context) -> Listing:
    try:
        return kind_of_target(target).compiles(target, arch, context)
    except UserError as error:
        if error.code != "target-invalid":
            raise
        return Listing(target, arch, context, context.view, is_complete=False, invalid=error)


def _groups(target: Target, archs: list[str]) -> list[list[str]]:
    """The archs that one run of its `prepare` serves."""
    return [[arch] for arch in archs] if commands.names_the_arch(target.prepare) else [archs]


def _prepare_key(target: Target, archs: list[str]) -> str:
    return repr([target.prepare, commands.names_the_arch(target.prepare) and archs[0]])
