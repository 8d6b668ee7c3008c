"""`command` targets. Both sides are built in turn in one folder, so that no path tells their code apart."""

from pathlib import Path
from typing import Any

from rocmenv.base import cache
from rocmenv.building.cache import identity
from rocmenv.building.cell import Built, Cell
from rocmenv.building.code import Code
from rocmenv.building.earlier import Earlier
from rocmenv.building.matrix import Matrix, Row
from rocmenv.findings.model import Finding
from rocmenv.jobs.diff.renaming import Renaming
from rocmenv.project import copies


def today(matrix: Matrix, then: Earlier, row: Row) -> list[Cell]:
    top = then.revision.top
    return list(map(Renaming(_place(matrix, then), top, {}).cell, _build(matrix, then, top, row)))


def earlier(matrix: Matrix, then: Earlier, row: Row) -> list[Cell]:
    builder, place = matrix.builder, _place(matrix, then)
    cells = []
    for arch in row.archs:
        target = then.target(row.target)
        key = identity.digest(
            "command", builder.identity.digest, builder.isa, place, then.top, target.model_dump(), arch
        )
        if known := builder.store.recall(key):
            cells.append(_restored(known))
            continue
        for cell in _build(matrix, then, then.top, then.row(row)._replace(archs=[arch])):
            if cell.is_built:
                builder.store.remember(key, _stored(cell))
            cells.append(cell)
    return list(map(Renaming(place, then.revision.top, then.changes.renamed).cell, cells))


def _place(matrix: Matrix, then: Earlier) -> Path:
    with cache.explained():
        return matrix.builder.store.build_folder(identity.digest("commands", then.project)) / "tree"


def _build(matrix: Matrix, then: Earlier, top: Path, row: Row) -> list[Cell]:
    place, cells = _place(matrix, then), []
    root = place / then.project.relative_to(then.revision.top)
    with cache.locked(place.parent):
        # One arch at a time, in a fresh copy: no product of another build can pass for this one's.
        for arch in row.archs:
            with cache.explained():
                cache.remove(place)
                copies.make(top, place)
                root.mkdir(parents=True, exist_ok=True)
            matrix.builder.forget_files()
            cells += matrix.build(root, [row._replace(archs=[arch])])
        cache.remove(place)
    return cells


def _stored(cell: Cell) -> dict[str, Any]:
    findings = [finding.model_dump() | {"subject": finding.subject} for finding in cell.findings]
    return {
        "cell": cell.model_dump(),
        "findings": findings,
        "kernels": Code(cell.arch, [built.kernel for built in cell.code]).stored(),
        "places": [[built.file, built.may_be_hollow] for built in cell.code],
    }


def _restored(stored: dict[str, Any]) -> Cell:
    kernels = zip(Code.restored(stored["kernels"]).kernels, stored["places"], strict=True)
    return Cell(
        **stored["cell"],
        findings=[Finding.model_validate(finding) for finding in stored["findings"]],
        code=[Built(file, kernel, may_be_hollow) for kernel, (file, may_be_hollow) in kernels],
    )
