"""What `smoke` reports."""

from rocmenv.building.cell import Cell
from rocmenv.findings.model import Report


class SmokeReport(Report):
    rocm: str
    cells: list[Cell]
    project_code: bool = False
    """Whether any of the project's own code was built."""
    changed_since: str | None = None

    def has_skips(self) -> bool:
        return super().has_skips() or any(cell.status == "skipped" for cell in self.cells)
