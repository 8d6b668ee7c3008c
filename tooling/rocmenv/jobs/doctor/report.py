"""Doctor's result, and how the checks' outcomes make its two verdicts."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from rocmenv.findings.codes import CODES
from rocmenv.findings.model import Finding, Model, Report, merge
from rocmenv.jobs.doctor.check import Check, Context, GpuRow, Group, Outcome

Status = Literal["passed", "warning", "failed", "skipped", "crashed", "timed-out"]
Results = Sequence[tuple[Check, Outcome]]
_SETTINGS = {code.name for code in CODES.values() if code.is_setting}


class CheckResult(Model):
    id: str
    status: Status
    group: Group
    summary: str
    details: list[str] = Field(default_factory=list)
    not_run: list[str] = Field(default_factory=list)


class Rocm(Model):
    kind: str
    root: str
    version: str | None
    origin: str

    def __str__(self) -> str:
        return f"ROCm {self.version or '(version unknown)'} from {self.origin}: {self.root}"


class DoctorReport(Report):
    can_build: bool = False
    can_run: bool = False
    can_emulate: list[str] = Field(default_factory=list)
    cannot_build_because: str | None = None
    cannot_run_because: str | None = None
    rocm: Rocm | None = None
    archs: list[str] = Field(default_factory=list)
    sysroot: str | None = None
    checks: list[CheckResult] = Field(default_factory=list)
    gpus: list[GpuRow] = Field(default_factory=list)

    @property
    def cannot_emulate_because(self) -> str:
        check = next((check for check in self.checks if check.id == "emulator"), None)
        return check.summary if check else "AMD's emulator was not found"

    def has_skips(self) -> bool:
        return any(check.status == "skipped" for check in self.checks)


def status_of(outcome: Outcome) -> Status:
    severities = {finding.severity for finding in outcome.findings}
    if outcome.ended:
        return outcome.ended
    if "error" in severities:
        return "failed"
    if outcome.skipped:
        return "skipped"
    return "warning" if "warning" in severities else "passed"


def _first_failure(results: Results, group: Group) -> str | None:
    said = {"failed": "failed", "crashed": "crashed", "timed-out": "timed out"}
    ended = ((check.id, status_of(outcome)) for check, outcome in results if check.group == group)
    return next((f"the check {name} {said[status]}" for name, status in ended if status in said), None)


def _why_no_build(context: Context, results: Results) -> str | None:
    if context.toolchain is None:
        return "there is no usable ROCm"
    proved = any(check.group == "build" and not outcome.skipped for check, outcome in results)
    return _first_failure(results, "build") or (None if proved else "nothing was compiled")


def _why_no_run(results: Results) -> str | None:
    reasons = [outcome.cannot_run for _, outcome in results if outcome.cannot_run]
    seen = any(gpu.visible for _, outcome in results for gpu in outcome.gpus)
    # That the emulator crashes or hangs says nothing of a real GPU.
    real = [(check, outcome) for check, outcome in results if check.id != "emulator"]
    return next(iter(reasons), None) or _first_failure(real, "run") or (None if seen else "no GPU is visible")


def _findings(results: Results) -> list[Finding]:
    """A probe that fails on a setting proves it an error; the check that found the setting has the fix."""
    found = [(check.group, finding) for check, outcome in results for finding in outcome.findings]

    def codes(group: Group, *severities: str) -> set[str]:
        return {finding.code for its, finding in found if its == group and finding.severity in severities}

    twice = codes("build", "error") & codes("environment", "error", "warning") & _SETTINGS
    raised = twice - codes("environment", "error")
    return [
        finding.model_copy(update={"severity": "error"})
        if finding.code in raised and finding.severity == "warning"
        else finding
        for group, finding in found
        if group != "build" or finding.code not in twice
    ]


def assemble(context: Context, results: Results, earlier: Sequence[Finding] = ()) -> DoctorReport:
    """`earlier` are the findings from before the checks: why there is no toolchain."""
    no_build, no_run, used = _why_no_build(context, results), _why_no_run(results), context.toolchain
    return DoctorReport(
        findings=merge([*earlier, *_findings(results)]),
        can_build=no_build is None,
        can_run=no_run is None,
        can_emulate=[arch for _, outcome in results for arch in outcome.emulates],
        cannot_build_because=no_build,
        cannot_run_because=no_run,
        rocm=Rocm(kind=used.kind, root=str(used.root), version=used.version, origin=used.origin)
        if used
        else None,
        archs=context.archs,
        sysroot=None if context.live else str(context.sysroot),
        checks=[
            CheckResult(
                id=check.id,
                status=status_of(outcome),
                group=check.group,
                summary=outcome.summary,
                details=outcome.details,
                not_run=outcome.not_run,
            )
            for check, outcome in results
        ],
        gpus=[gpu for _, outcome in results for gpu in outcome.gpus],
    )
