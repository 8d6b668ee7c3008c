"""Fills a report from the cells of two builds."""

import difflib
from collections.abc import Sequence

from rocmenv.building import judge
from rocmenv.building.cell import Cell
from rocmenv.findings.codes import CODES
from rocmenv.findings.model import Finding, merge
from rocmenv.jobs.diff import failures, pairs, regressions
from rocmenv.jobs.diff.pairs import Pair
from rocmenv.jobs.diff.report import WORST_FIRST, ArchVerdict, Change, DiffReport, Figures, Status, Verdict
from rocmenv.project.config import DiffLimits

# Even as warnings, these leave open whether we have seen all of the code.
_DOUBTS = ("artifact-stale", "command-failed", "value-guessed", "wrong-arch")


class Comparison:
    def __init__(self, report: DiffReport, archs: Sequence[str], limits: DiffLimits) -> None:
        self._report, self._archs, self._limits = report, archs, limits
        self._doubts: dict[str, str] = {}

    def doubt(self, arch: str, reason: str) -> None:
        """Something was not checked, so the arch cannot be called identical."""
        self._doubts.setdefault(arch, reason)

    def add(self, old: Sequence[Cell], new: Sequence[Cell]) -> None:
        before, after = ({(cell.target, cell.arch): cell for cell in cells} for cells in (old, new))
        stubs = []
        for target, arch in dict.fromkeys([*after, *before]):
            stubs.append(self._compare(target, arch, before.get((target, arch)), after.get((target, arch))))
        self._report.findings += judge.stub_warnings(stubs)

    def _compare(self, target: str, arch: str, old: Cell | None, new: Cell | None) -> Cell:
        """Returns a cell with the kernels that were added."""
        report = self._report
        for cell, where in ((new, ""), (old, f" in {report.base}")):
            if cell and (reason := _unchecked(cell)):
                self.doubt(arch, f'"{target}"{where} {reason}')
        differing = pairs.differing(old, new)
        worse: list[regressions.Regression] = []
        for pair in differing:
            own = list(regressions.of(pair, self._limits))
            report.changes.append(_change(target, arch, pair, len(own)))
            worse += own
        emptied = {
            after.kernel.template_name
            for before, after in differing
            if after and after.kernel.empty and not (before and before.kernel.empty)
        }
        found = failures.sort(
            old.findings if old else [], new.findings if new else [], emptied, not new or new.is_built
        )
        report.findings += [*found.new, *regressions.findings(worse, arch)]
        report.findings += [_as_old(f, report.base) for f in found.old if f.severity != "info"]
        report.fixed += found.fixed
        added = [after for before, after in differing if after and not before]
        return Cell(target=target, arch=arch, status="passed", code=added)

    def finish(self) -> DiffReport:
        report = self._report
        report.findings, report.fixed = merge(report.findings), merge(report.fixed)
        failing = {arch for f in report.findings if f.severity == "error" for arch in f.archs}
        changed = {change.arch for change in report.changes}
        for arch in self._archs:
            applies = (arch in failing, arch in self._doubts, arch in changed, True)
            verdict: Verdict = WORST_FIRST[applies.index(True)]
            report.archs.append(ArchVerdict(arch=arch, verdict=verdict, reason=self._doubts.get(arch)))
        report.identical = [each.arch for each in report.archs if each.verdict == "identical"]
        report.archs.sort(key=lambda each: WORST_FIRST.index(each.verdict))
        order = [each.arch for each in report.archs]
        report.changes.sort(key=lambda change: (order.index(change.arch), -change.harm))
        return report


def _unchecked(cell: Cell) -> str | None:
    if not cell.is_built:
        return "did not build"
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


def _change(target: str, arch: str, pair: Pair, harm: int) -> Change:
    old, new = (built.kernel if built else None for built in pair)
    status: Status = "changed" if old and new else "added" if new else "removed"
    was, now = (kernel.listing.splitlines(keepends=True) if kernel else [] for kernel in (old, new))
    return Change(
        target=target,
        arch=arch,
        kernel=pair.latest.kernel.name,
        status=status,
        before=Figures.of(old) if old else None,
        after=Figures.of(new) if new else None,
        isa="".join(difflib.unified_diff(was, now, "before", "after")) if was or now else None,
        template=pair.latest.kernel.template_name,
        harm=harm,
    )
