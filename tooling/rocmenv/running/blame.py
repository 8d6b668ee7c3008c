"""An emulator is not a GPU: what a failure on one says, and of whom."""

from collections.abc import Sequence

from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.running.sites import MISPLACED

BASIC = "hip"
"""The probe without which no result of an emulator means anything."""


def of_probe(probe: str, outcome: Outcome) -> Outcome:
    """The probes are right, so they are the control: one that fails shows a fault of the emulator."""
    if not outcome.failed:
        return outcome
    cause = outcome.findings[0]
    # A cause that has a name, such as a library that does not load, would be the same on a GPU.
    if cause.code not in ("wrong-result", "run-failed", "timeout") or cause.subject == MISPLACED:
        return outcome
    what = "any code" if probe == BASIC else "matrix instructions" if probe == "matrix" else probe
    message = f"the emulator cannot be trusted with {what} on this arch: {cause.message}"
    finding = cause.model_copy(
        update={
            "code": "wrong-result" if cause.code == "wrong-result" else "run-failed",
            "severity": "error" if probe == BASIC else "warning",
            "message": message,
            "fix": f"test {what} on a real GPU of this arch, or with a later emulator",
            "subject": message,
            **outcome.log_and_rerun(),
        }
    )
    return Outcome([finding], not_run=("unsupported", message))


def of_own_run(finding: Finding, faulty: Sequence[str]) -> Finding:
    """`faulty` are the probes that failed on this arch."""
    if finding.code in ("out-of-bounds", "lds-race"):  # These have passed their own controls.
        return finding
    if finding.code == "timeout":
        fix = f"an emulator is far slower than a GPU: use less data, or {finding.fix}"
    elif faulty:
        fix = (
            f"the emulator fails its own control for {', '.join(faulty)} here: if the test uses that, "
            f"this failure says nothing of it; otherwise {finding.fix}"
        )
    else:
        fix = f"{finding.fix}; the emulator has faults of its own, so if the code is right, try a real GPU"
    return finding.model_copy(update={"message": f"on the emulator, {finding.message}", "fix": fix})
