"""A smoke report as JUnit XML: a suite for each target, a case for each arch."""

import itertools
from xml.etree import ElementTree

from rocmenv.base.text import printable
from rocmenv.building.cell import Cell
from rocmenv.jobs.smoke.report import SmokeReport


def render(report: SmokeReport) -> bytes:
    every = list(report.cells)
    # An error that is no cell's, such as a source in no target, must fail the report too.
    seen = {error.cause for cell in every for error in cell.findings}
    for error in (f for f in report.findings if f.severity == "error" and f.cause not in seen):
        every += [
            Cell(target=error.code, arch=arch, status="failed", findings=[error])
            for arch in error.archs or ["all"]
        ]
    top = ElementTree.Element("testsuites", _totals("rocmenv smoke", every))
    for target, group in itertools.groupby(every, lambda cell: cell.target):
        cells = list(group)
        suite = ElementTree.SubElement(top, "testsuite", _totals(target, cells))
        suite.extend(map(_case, cells))
    ElementTree.indent(top)
    xml: bytes = ElementTree.tostring(top, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _totals(name: str, cells: list[Cell]) -> dict[str, str]:
    return {
        "name": printable(name),
        "tests": str(len(cells)),
        "failures": str(sum(cell.status == "failed" for cell in cells)),
        "errors": "0",
        "skipped": str(sum(cell.status in ("skipped", "unsupported") for cell in cells)),
        "time": f"{sum(cell.seconds for cell in cells):.3f}",
    }


def _case(cell: Cell) -> ElementTree.Element:
    name = f"{cell.arch} (emulated)" if cell.emulated else cell.arch
    case = ElementTree.Element(
        "testcase", classname=printable(cell.target), name=name, time=f"{cell.seconds:.3f}"
    )
    if cell.status == "failed":
        errors = [finding for finding in cell.findings if finding.severity == "error"]
        failure = ElementTree.SubElement(
            case, "failure", type=errors[0].code, message=printable(errors[0].message)
        )
        lines = [
            line
            for error in errors
            for line in (f"{error.code}: {error.message}", error.place, f"fix: {error.fix}", error.rerun)
        ]
        failure.text = "\n".join(printable(line) for line in lines if line)
    elif cell.status != "passed":
        ElementTree.SubElement(case, "skipped", message=printable(f"{cell.status}: {cell.reason}"))
    return case
