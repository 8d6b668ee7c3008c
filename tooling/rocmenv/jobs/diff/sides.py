"""Builds what differs between a revision and the working tree, and hands it to the comparison."""

import re
from pathlib import Path

from rocmenv.building import renaming
from rocmenv.building.build_run import BuildRun
from rocmenv.building.cell import Cell
from rocmenv.findings.model import Finding
from rocmenv.jobs.diff import host, uncovered
from rocmenv.jobs.diff.comparison import Comparison
from rocmenv.kinds import account, coverage
from rocmenv.kinds.account import Account
from rocmenv.kinds.earlier import Difference, Earlier
from rocmenv.kinds.kind import kind_of_target
from rocmenv.kinds.listing import Listing
from rocmenv.kinds.planner import BuildRequest, Planner
from rocmenv.project import revisions
from rocmenv.project.config import Config
from rocmenv.project.root import shown


def is_one_rocm(old: BuildRun, new: BuildRun) -> bool:
    return old.builder.identity.digest == new.builder.identity.digest


class Sides:
    def __init__(
        self, then: Earlier, old: BuildRun, new: BuildRun, comparison: Comparison, paths: list[Path]
    ) -> None:
        """With `paths`, only the sources that read those are compared."""
        self._then, self._comparison, self._is_one_rocm = then, comparison, is_one_rocm(old, new)
        self._earlier = Planner(old, then.tree, then.config.exclude)
        self._today = Planner(new, then.tree_today, then.today.exclude)
        self._paths, self._chosen = paths, set[str]()

    def compare(self, requests: list[BuildRequest], archs: list[str], has_all_targets: bool) -> list[Path]:
        """Returns the files in which host code has changed."""
        then, comparison, root = self._then, self._comparison, self._then.tree.root
        differences = [
            Difference(then, self._earlier, each, self._is_one_rocm, self._paths) for each in requests
        ]
        differences = [each for each in differences if not each.is_none]
        after = self._today.build([each.today() for each in differences])
        self._chosen = {file for each in differences for file, _ in each.chosen}
        for path in self._paths:
            if not any(path in each.found for each in differences):
                comparison.unchecked(_unread(path, archs))
        for path in revisions.absent_submodules(then.revision, then.later.revision if then.later else None):
            is_removed = not (then.later or path.exists())
            if not (is_removed or coverage.is_excluded(path, then.today)):
                comparison.unchecked(_not_checked_out(path, archs))
        gone = then.dropped(archs) if has_all_targets and not self._paths else []
        before = self._build_earlier([*(each.earlier() for each in differences), *gone])
        comparison.add(before, after)
        comparison.add_gaps(before, after, then.today.targets)
        for each in (each for each in differences if each.needs_whole):
            whole = self._today.build([each.whole_today()])
            if any(cell.status == "failed" for cell in whole):
                comparison.add_errors(self._build_earlier([each.whole_earlier()]), whole)
        for listing in [*self._earlier.listed, *(self._today.listed if then.later else ())]:
            if listing.doubt and then.changed:
                comparison.doubt(listing.arch, listing.doubt)
        asked = [path for path in then.changed if self._is_asked(str(path))]
        own = set(coverage.own_files(root, self._today.view if then.later else None)) if asked else set()
        changed = [path for path in asked if path in own]
        if has_all_targets:
            self._account(archs, changed, before, after)
        gone_files = [path for path in asked if not then.file_today(path) and path.is_relative_to(root)]
        listed = self._earlier.listed, self._today.listed
        found = host.changed(then, [*changed, *gone_files], before, after, *listed)
        return sorted(path for path in found if self._is_asked(str(path)))

    def _is_asked(self, name: str) -> bool:
        """`name` is that of a file, or of a kernel as "file:name"."""
        file = Path(re.sub(r"(?<=\.py):.*", "", name))
        return not self._paths or str(file) in self._chosen or any(map(file.is_relative_to, self._paths))

    def _narrowed(self, listing: Listing) -> Listing:
        names = self._then.renamed if listing.context.tree.is_base else {}
        return listing.only(lambda each: names.get(str(each.file), str(each.file)) in self._chosen)

    def compare_launches(self, requests: list[BuildRequest]) -> None:
        """Once `compare` is done. Unchanged files are built too, as any kernel may be launched."""
        from rocmenv.building.probes.probes import components_of
        from rocmenv.running.null_runs import Launches, NullRuns, none_to_run

        then = self._then
        if self._paths:
            requests = [request._replace(select=self._narrowed) for request in requests]
        if not any(request.target.run for request in requests):
            archs = list(dict.fromkeys(arch for request in requests for arch in request.archs))
            self._comparison.unchecked(none_to_run().model_copy(update={"archs": archs}))
            return

        def launches(planner: Planner, config: Config, wanted: list[BuildRequest]) -> list[Launches]:
            components = components_of(planner.run.builder.toolchain, config)
            runs = NullRuns(planner, config, components, any(request.select for request in wanted))
            return runs.judged(runs.build_and_record(wanted))

        earlier = [
            request._replace(
                target=target.model_copy(
                    update={"name": request.target.name, "run": target.run or request.target.run}
                ),
                archs=then.archs(target, request.target, request.archs),
                is_optional=True,
            )
            for request in requests
            if (target := then.target(request.target))
        ]
        after = launches(self._today, then.today, requests)
        before = {(e.cell.target, e.cell.arch): e for e in launches(self._earlier, then.config, earlier)}
        for each in after:
            self._comparison.add_launches(before.get((each.cell.target, each.cell.arch)), each)

    def _build_earlier(self, requests: list[BuildRequest]) -> list[Cell]:
        renamed = self._then.renamed
        return [
            renaming.cell(cell, lambda path: renamed.get(path, path))
            for cell in self._earlier.build(requests)
        ]

    def _account(self, archs: list[str], changed: list[Path], before: list[Cell], after: list[Cell]) -> None:
        then = self._then
        if not then.changed:
            return
        today = Account(self._today, then.today, archs, after)
        # Where a build stopped, that is the cause, and has its own finding.
        listed = [arch for arch in archs if all(each.is_complete for each in today.listings(arch))]
        gaps = {
            name: [arch for arch in its if arch in listed]
            for name, its in today.gaps().items()
            if self._is_asked(name)
        }
        for finding in account.findings(then.new_gaps(self._earlier, gaps, before), then.tree.root):
            self._comparison.unchecked(finding)
        has_opaque = any(kind_of_target(target).is_opaque for target in then.today.targets)
        for arch in listed:
            unseen = uncovered.in_no_artifact(changed, today, arch, after) if has_opaque else []
            for reason in (*uncovered.reasons(changed, today, arch, has_opaque), *unseen):
                self._comparison.doubt(arch, reason, "have a source of a target use it, or add it to exclude")


def _unread(path: Path, archs: list[str]) -> Finding:
    message = f"no GPU source of a target is or includes {shown(path)}"
    return Finding(
        code="not-checked", message=message, fix="name a source, a header or a folder", archs=archs
    )


def _not_checked_out(path: Path, archs: list[str]) -> Finding:
    message = f"the submodule {shown(path)} has changed, and is not checked out"
    fix = "run `git submodule update --init` on a revision that has it, or add it to exclude"
    return Finding(code="not-checked", message=message, fix=fix, archs=archs)
