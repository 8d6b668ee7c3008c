"""The verdict on one target for one arch."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field, InstanceOf, SkipValidation

from rocmenv.binaries.kernel import Kernel
from rocmenv.building.origin import Origin
from rocmenv.findings.model import Finding, Model

Status = Literal["passed", "failed", "unsupported", "skipped"]


class Built(NamedTuple):
    file: str
    kernel: InstanceOf[Kernel]
    may_be_hollow: bool
    """It is ROCm's own, or `allow_empty` covers it. Known only for one that is empty or a stub."""
    origin: InstanceOf[Origin] | None = None

    def place(self) -> dict[str, Any]:
        """The fields of a finding about it."""
        return (self.origin or Origin(self.file)).place(self.kernel.bare_name)


class BuiltIn(NamedTuple):
    """Where a build has put its programs, for the target's `run`."""

    folder: Path
    root: Path | None
    """A view of the project, if it has put some there."""


class TestCounts(Model):
    passed: int
    """Where no kernel was executed: those that ran to their end."""
    failed: int
    not_run: dict[str, str]
    """Each with its reason."""


class Cell(Model):
    target: str
    arch: str
    status: Status
    kernels: int = 0
    """Those that are no stubs."""
    stubs: int = 0
    emulated: bool = False
    """It is a run whose GPU is an emulator's."""
    launches: int | None = None
    """For a run whose launches were recorded: how many were checked."""
    kernels_launched: int | None = None
    not_launched: list[str] | None = None
    """The target's kernels, but for stubs, that no test launched."""
    tests: TestCounts | None = None
    """For a `triton` target that pytest has run."""
    cached: bool = False
    seconds: float = 0
    reason: str | None = None
    """Why it is unsupported or was skipped."""
    log: str | None = None
    rerun: str | None = None
    host_only: bool = Field(default=False, exclude=True)
    """A probe that is linked and started, and has no kernel of its own."""
    is_run: bool = Field(default=False, exclude=True)
    is_built: bool = Field(default=True, exclude=True)
    """Every compile succeeded, whatever is wrong with the code that came out."""
    built_in: BuiltIn | None = Field(default=None, exclude=True)
    guessed: list[str] = Field(default_factory=list, exclude=True)
    """The kernels that were built with a guessed type or value."""
    files: list[str] = Field(default_factory=list, exclude=True)
    failed_files: list[str] = Field(default_factory=list, exclude=True)
    skipped_kernels: list[str] = Field(default_factory=list, exclude=True)
    rest: list[tuple[str, str]] = Field(default_factory=list, exclude=True)
    """For each file: a digest of the GPU code and data that none of its kernels leads to."""
    registered: SkipValidation[set[str]] = Field(default_factory=set, exclude=True)
    """The symbols of the kernels that its host code may launch."""
    host: dict[str, str] = Field(default_factory=dict, exclude=True)
    """For each file: a digest of its host code."""
    findings: list[Finding] = Field(default_factory=list, exclude=True)
    """Its share of the report's findings."""
    code: SkipValidation[list[Built]] = Field(default_factory=list, exclude=True)
