"""Fills a report from the cells of two builds."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rocmenv.building import judge, matrix_use
from rocmenv.building.cell import Cell
from rocmenv.findings.codes import CODES
from rocmenv.findings.model import Finding, merge
from rocmenv.jobs.diff import details, failures, pairs, regressions
from rocmenv.jobs.diff.report import (
    WORST_FIRST,
    ArchVerdict,
    Change,
    DiffReport,
    LaunchChange,
    OtherChange,
    Verdict,
)
from rocmenv.project.config import DiffLimits, Target
from rocmenv.project.root import shown

if TYPE_CHECKING:
    from rocmenv.running.null_runs import Launches

# Even as warnings, these leave open whether we have seen all of the code.
_DOUBTS = ("artifact-stale", "command-failed")
_OF_THE_TESTS = ("test-not-run", "test-failed")


class Comparison:
    def __init__(self, report: DiffReport, archs: Sequence[str], limits: DiffLimits) -> None:
        self._report, self._archs, self._limits = report, archs, limits
        self._differing: list[details.Differing] = []
        self._spilling: dict[int, Finding] = {}
        self._doubts: dict[str, str] = {}

    def doubt(self, arch: str, reason: str, fix: str = "`rocmenv smoke` shows more of why") -> None:
        """Something was not checked, so the arch cannot be called identical, and that fails."""
        self.unchecked(Finding(code="not-checked", message=reason, fix=fix, archs=[arch]))

    def unchecked(self, finding: Finding) -> None:
        self._report.findings.append(finding)
        for arch in finding.archs:
            self.excuse(arch, finding.message)

    def excuse(self, arch: str, reason: str) -> None:
        """As `doubt`, where it is not for the change to answer for that, or another finding does."""
        self._doubts.setdefault(arch, reason)

    def add_errors(self, old: Sequence[Cell], new: Sequence[Cell]) -> None:
        """Those of whole builds, whose kernels have been compared already."""
        for cell in new:
            before = [finding for each in old if each.arch == cell.arch for finding in each.findings]
            found = failures.sort(before, cell.findings, set(), cell.is_built)
            self._report.findings += [finding for finding in found.new if finding.severity == "error"]

    def add(self, old: Sequence[Cell], new: Sequence[Cell]) -> None:
        before, after = ({(cell.target, cell.arch): cell for cell in cells} for cells in (old, new))
        stubs = []
        for target, arch in dict.fromkeys([*after, *before]):
            stubs.append(self._compare(target, arch, before.get((target, arch)), after.get((target, arch))))
        self._report.findings += judge.stub_warnings(stubs)

    def add_gaps(self, old: Sequence[Cell], new: Sequence[Cell], targets: Sequence[Target]) -> None:
        known = {(gap.cause, *gap.archs) for gap in matrix_use.gaps(old, targets)}
        self._report.findings += [
            g for g in matrix_use.gaps(new, targets) if (g.cause, *g.archs) not in known
        ]

    def add_launches(self, old: "Launches | None", new: "Launches") -> None:
        from rocmenv.jobs.diff import launches

        report, cell = self._report, new.cell
        before, after = (
            [f for f in c.findings if f.code not in ("not-checked", *_OF_THE_TESTS)]
            for c in (old.cell if old else cell, cell)
        )
        found = failures.sort(before if old else [], after, set(), cell.status != "skipped")
        report.findings += [*found.new, *(_as_old(finding, report.base) for finding in found.old)]
        report.findings += [finding for finding in cell.findings if finding.code in _OF_THE_TESTS]
        report.fixed += found.fixed
        doubts = [finding for finding in cell.findings if finding.code == "not-checked"]
        for doubt in doubts:
            self.unchecked(doubt)
        if cell.reason and not doubts:
            self.excuse(cell.arch, f"the launches of {cell.target} were not checked: {cell.reason}")
        elif old and (old.checked is None or any(f.code == "not-checked" for f in old.cell.findings)):
            self.excuse(cell.arch, f"the launches of {cell.target} in {report.base} were not all seen")
        elif stopped := _not_run(cell) - _not_run(old and old.cell):
            self.doubt(
                cell.arch,
                f"{min(stopped)} does not run to the end, which is new",
                "`rocmenv smoke --launches -v` says why",
            )
        elif stopped := _not_run(cell):
            self.excuse(
                cell.arch, f"{min(stopped)} does not run to the end, so not all its launches were compared"
            )
        elif any(not launch.grid for launch in new.checked or ()):
            self.doubt(
                cell.arch, f"{cell.target} makes too many different launches to compare", "split its tests"
            )
        if new.checked is not None and (old is None or old.checked is not None):
            report.launch_changes = [*(report.launch_changes or ()), *launches.changes(old, new)]

    def _compare(self, target: str, arch: str, old: Cell | None, new: Cell | None) -> Cell:
        """Returns a cell with the kernels that were added."""
        report = self._report
        for cell, where in ((new, ""), (old, f" in {report.base}")):
            if cell and not cell.is_built:
                self.excuse(arch, f'"{target}"{where} did not build')
            elif cell and (reason := _unchecked(cell)):
                # What the revision alone could not check hides no fault of today's.
                (self.doubt if cell is new else self.excuse)(arch, f'"{target}"{where} {reason}')
        differing = pairs.differing(old, new)
        # With other values they may differ. Where one does with these, that is known already.
        if new and new.guessed and not differing:
            what = new.guessed[0] + (f" and {len(new.guessed) - 1} more" if new.guessed[1:] else "")
            reason = f'"{target}" was not wholly checked: the types or sizes of {what} are guesses'
            fix = "use --launches with a `run` that launches it, or give its signature and constants"
            self.doubt(arch, reason, fix)
        report.other_changes += [
            OtherChange(target=target, arch=arch, file=shown(file)) for file in pairs.other_files(old, new)
        ]
        harms = [list(regressions.of(pair, self._limits)) for pair in differing]
        worse = list(regressions.findings([each for harm in harms for each in harm], arch))
        self._spilling |= {id(pair): f for pair, f in worse if f.code == "spill-regression"}
        self._differing += [
            details.Differing(target, arch, pair, len(harm), id(pair) in self._spilling)
            for pair, harm in zip(differing, harms, strict=True)
        ]
        emptied = {
            after.kernel.template_name
            for before, after in differing
            if after and after.kernel.empty and not (before and before.kernel.empty)
        }
        found = failures.sort(
            old.findings if old else [], new.findings if new else [], emptied, not new or new.is_built
        )
        report.findings += [*found.new, *(finding for _, finding in worse)]
        report.findings += [_as_old(f, report.base) for f in found.old if f.severity != "info"]
        report.fixed += found.fixed
        if (
            new
            and old
            and len(new.failed_files) > len(old.failed_files)
            and not any(f.severity == "error" for f in found.new)
        ):
            self.doubt(arch, f'more files of "{target}" fail than in {report.base}')
        added = [after for before, after in differing if after and not before]
        return Cell(target=target, arch=arch, status="passed", code=added)

    def finish(self, isa: str | None, jobs: int) -> DiffReport:
        """`isa` is a glob for the kernels to list."""
        report = self._report
        report.changes = details.changes(self._differing, isa, jobs)
        for each, change in zip(self._differing, report.changes, strict=True):
            if each.shows_spills and change.spill_lines:
                finding = self._spilling[id(each.pair)]
                finding.fix = f"{regressions.spill_places(change.spill_lines)}: {finding.fix}"
        report.findings, report.fixed = merge(report.findings), merge(report.fixed)
        failing = {
            arch
            for f in report.findings
            if f.severity == "error" and f.code != "not-checked"
            for arch in f.archs
        }
        changes: list[Change | OtherChange | LaunchChange] = [*report.changes, *report.other_changes]
        changed = {change.arch for change in (*changes, *(report.launch_changes or ()))}
        for arch in self._archs:
            applies = (arch in failing, arch in self._doubts, arch in changed, True)
            verdict: Verdict = WORST_FIRST[applies.index(True)]
            report.archs.append(ArchVerdict(arch=arch, verdict=verdict, reason=self._doubts.get(arch)))
        report.identical = [each.arch for each in report.archs if each.verdict == "identical"]
        report.archs.sort(key=lambda each: WORST_FIRST.index(each.verdict))
        order = [each.arch for each in report.archs]
        report.changes.sort(key=lambda change: (order.index(change.arch), -change.harm))
        return report


def _not_run(cell: Cell | None) -> set[str]:
    return set(cell.tests.not_run) if cell and cell.tests else set()


def _unchecked(cell: Cell) -> str | None:
    if cell.reason:
        return f"was not checked: {cell.reason}"
    for finding in cell.findings:
        is_doubt = CODES[finding.code].means_unchecked or finding.code in _DOUBTS
        if is_doubt and finding.code != "unoptimised":
            return f"was not wholly checked: {finding.message}"
    return None


def _as_old(finding: Finding, base: str) -> Finding:
    message = f"{finding.message} ({base} has this {finding.severity} too)"
    return finding.model_copy(update={"severity": "info", "message": message})
