"""What `smoke` reports."""

from pydantic import Field

from rocmenv.building.cell import Cell
from rocmenv.findings.model import Model, Report


class Coverage(Model):
    sources: int = 0
    built: int = 0
    """For every arch."""
    failed: list[str] = Field(default_factory=list)
    excluded: list[str] = Field(default_factory=list)
    not_checked: list[str] = Field(default_factory=list)
    """Files, and kernels as "file:name"."""


class SmokeReport(Report):
    rocm: str
    cells: list[Cell]
    project_code: bool = False
    """Whether any of the project's own code was built."""
    coverage: Coverage = Field(default_factory=Coverage)
    changed_since: str | None = None
    interrupted: bool = False

    def has_skips(self) -> bool:
        return super().has_skips() or any(cell.status == "skipped" for cell in self.cells)
