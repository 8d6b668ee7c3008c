"""Which GPUs the machine has."""

from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts.machine import SECONDS, Machine, describe, gather, rows, tally


def judge(machine: Machine) -> Outcome:
    if not machine.gpus:
        return Outcome(machine.why_none, skipped=True, cannot_run=machine.why_none)
    findings = []
    if any(gpu.readable and not gpu.arch for gpu in machine.gpus):
        source = "this kernel is too old to" if machine.has_kfd else "the driver does not"
        update = "set boot.kernelPackages to a newer kernel" if machine.host.nixos else "update it"
        findings.append(
            Finding(
                code="gpu-arch-unknown",
                severity="warning",
                message=f"{source} report the GPUs' arch, so it cannot be set against the targets",
                fix=f"{update}; until then, `rocminfo` shows the arch",
            )
        )
    found = rows(machine)
    return Outcome(tally(machine.gpus), findings, details=[describe(row) for row in found], gpus=found)


def _check(context: Context) -> Outcome:
    machine = context.once(gather)
    if machine.has_kfd or (context.live and context.toolchain):
        return judge(machine)
    why = "only the runtime can list the GPUs here, and it was not loaded"
    return Outcome(why, skipped=True, cannot_run=why)


CHECKS = [Check("gpus", "run", _check, SECONDS)]
