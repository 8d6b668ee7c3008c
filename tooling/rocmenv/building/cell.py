"""The verdict on one target for one arch."""

from typing import Literal

from pydantic import Field

from rocmenv.findings.model import Finding, Model

Status = Literal["passed", "failed", "unsupported", "skipped"]


class Cell(Model):
    target: str
    arch: str
    status: Status
    kernels: int = 0
    cached: bool = False
    seconds: float = 0
    reason: str | None = None
    """Why it is unsupported or was skipped."""
    log: str | None = None
    rerun: str | None = None
    host_only: bool = Field(default=False, exclude=True)
    """A probe that is linked and started, and has no kernel of its own."""
    findings: list[Finding] = Field(default_factory=list, exclude=True)
    """Its share of the report's findings."""
