"""`diff OLD NEW`: two built files, with no ROCm."""

from collections.abc import Sequence
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.binaries import code_objects, host_code
from rocmenv.building import code, judge, schedule
from rocmenv.building.cell import Cell
from rocmenv.building.code import Code
from rocmenv.building.work import Outcome, PlannedCell
from rocmenv.findings.model import Finding
from rocmenv.gpu import archs as arch_names
from rocmenv.jobs.diff.comparison import Comparison
from rocmenv.jobs.diff.report import DiffReport
from rocmenv.project.config import DiffLimits


def compare(old: Path, new: Path, asked: Sequence[str], isa: str | None, limits: DiffLimits) -> DiffReport:
    before, after = _read(old, isa), _read(new, isa)
    present = sorted({each.arch for each in (*before, *after)}, key=arch_names.sort_key)
    archs = [arch for arch in present if not asked or any(arch_names.serves(arch, a) for a in asked)]
    absent = [a for a in asked if not any(arch_names.serves(arch, a) for arch in present)]
    report = DiffReport(base=str(old))
    comparison = Comparison(report, [*archs, *absent], limits)
    for arch in absent:
        comparison.doubt(arch, "neither file has code for it")
    for arch in archs:
        if any(each.bitcode for each in (*before, *after) if each.arch == arch):
            comparison.doubt(arch, "it holds bitcode, which cannot be compared until it is linked")
        if all(each.arch != arch for each in after):
            message, fix = f"{new} has lost all its code for this arch", "build it for the same archs"
            report.findings.append(Finding(code="wrong-arch", message=message, fix=fix, archs=[arch]))
    comparison.add(_cells(before, old, str(new), archs), _cells(after, new, str(new), archs))
    if _host_code(old) != _host_code(new):
        report.host_changed = [str(new)]
    return comparison.finish(isa, schedule.default_jobs())


def _host_code(path: Path) -> str | None:
    """None for GPU code alone."""
    with code_objects.explained(path):
        return host_code.digest(path) if code.launched(path) else None


def _read(path: Path, isa: str | None) -> list[Code]:
    if not path.exists():
        fix = "name two built files, or one revision to compare the working tree with"
        raise UserError("io-error", f"there is no file {path}", fix)
    codes = code.read(path)
    if not codes:
        raise UserError("no-gpu-code", f"{path} holds no AMD GPU code", "name two files that hipcc built")
    return code.with_listings(codes, path, isa, None) if isa else codes


def _cells(codes: list[Code], path: Path, name: str, archs: list[str]) -> list[Cell]:
    launched, parts = code.launched(path), {each.part for each in codes}
    cells = []
    for arch in archs:
        own = [each for each in codes if each.arch == arch]
        # A library may build some of its sources for fewer archs.
        has_all = {each.part for each in own if not each.bitcode} == parts
        outcome = Outcome(code=[(name, own)], launched=[(name, launched)] if has_all else [])
        cells.append(judge.judge(PlannedCell(name, arch, []), [outcome]))
    return cells
