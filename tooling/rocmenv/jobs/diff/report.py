"""What `diff` reports."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field, SkipValidation

from rocmenv.binaries.kernel import CLASSES, Kernel
from rocmenv.findings.model import Finding, Model, Report
from rocmenv.jobs.diff.listings import Row

Status = Literal["changed", "added", "removed"]
Verdict = Literal["regressed", "unchecked", "changed", "identical"]
WORST_FIRST: tuple[Verdict, ...] = ("regressed", "unchecked", "changed", "identical")


@dataclass(slots=True, frozen=True)
class Figures:
    vgprs: int
    sgprs: int
    spills: int
    scratch_bytes: int
    lds_bytes: int
    occupancy: int | None
    matrix_ops: int | None
    code_bytes: int
    empty: bool
    stub: bool
    instructions: dict[str, int]
    """By class. Empty for an arch that cannot be decoded."""

    @classmethod
    def of(cls, kernel: Kernel) -> "Figures":
        figures = {name: getattr(kernel, name) for name in cls.__dataclass_fields__ if name != "instructions"}
        return cls(**figures, instructions=dict(zip(CLASSES, kernel.mix, strict=False)))


class Change(Model):
    target: str
    arch: str
    kernel: str
    status: Status
    before: Figures | None
    after: Figures | None
    file: str | None = None
    line: int | None = None
    spill_lines: dict[str, int] = Field(default_factory=dict)
    """Where it has a spill-regression or was listed: "file:line", and its loads and stores of scratch."""
    isa: str | None = None
    """How its disassembly changed, where that was asked for."""
    rows: SkipValidation[list[Row]] = Field(default_factory=list, exclude=True)
    """The same, side by side."""
    short_name: str = Field(exclude=True)
    template: str = Field(exclude=True)
    harm: int = Field(exclude=True)
    """Its number of regressions, by which the worst come first."""


@dataclass(slots=True, frozen=True)
class LaunchSizes:
    grid: tuple[int, ...]
    block: tuple[int, ...]
    lds_bytes: int
    times: int


class LaunchChange(Model):
    """The launches of one kernel that only one side's tests make."""

    target: str
    arch: str
    kernel: str
    short_name: str = Field(exclude=True)
    before: list[LaunchSizes]
    after: list[LaunchSizes]
    file: str | None
    line: int | None


class OtherChange(Model):
    """To GPU code or data that no kernel is seen to use."""

    target: str
    arch: str
    file: str


class ArchVerdict(Model):
    arch: str
    verdict: Verdict
    reason: str | None = None
    """What was not checked, if anything."""


class DiffReport(Report):
    base: str
    """The revision or the file that is compared with."""
    commit: str | None = None
    tip: str | None = None
    """The revision that is compared with it, if that is not the working tree."""
    tip_commit: str | None = None
    paths: list[str] = Field(default_factory=list)
    """If any: only the sources that read these were compared."""
    rocm: str | None = None
    base_rocm: str | None = None
    """Given where it is another one."""
    archs: list[ArchVerdict] = Field(default_factory=list)
    identical: list[str] = Field(default_factory=list)
    changes: list[Change] = Field(default_factory=list)
    other_changes: list[OtherChange] = Field(default_factory=list)
    launch_changes: list[LaunchChange] | None = None
    """None unless they were asked for."""
    host_changed: list[str] = Field(default_factory=list)
    fixed: list[Finding] = Field(default_factory=list)
    interrupted: bool = False

    def has_skips(self) -> bool:
        return any(each.reason for each in self.archs)
