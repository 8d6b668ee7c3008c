"""What ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES leave of the GPUs."""

from rocmenv.base.text import counted
from rocmenv.findings.model import Finding
from rocmenv.gpu.visibility import CUDA, HIP, ROCR, Step
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts import machine as machines
from rocmenv.jobs.doctor.facts.machine import Machine, tally


def _setting(step: Step) -> str:
    return f'{step.variable}="{step.value}"'


def _indices(step: Step) -> str:
    return "0" if len(step.before) == 1 else f"0 to {len(step.before) - 1}"


def _nothing_left(steps: list[Step]) -> Finding:
    step = next(step for step in steps if not step.after)
    message = f"{_setting(step)} hides every GPU"
    fix = f"run `unset {step.variable}`, or set it to a list of indices: {_indices(step)}"
    if step is not steps[0] and step.value:
        message += (
            f": it counts in what {_setting(steps[0])} leaves, which is {counted(len(step.before), 'GPU')}"
        )
        fix = f"run `unset {step.variable}`, or number from 0 again: `export {step.variable}=0`"
    elif not step.value:
        message += ": set but empty is not the same as unset"
    elif step.variable == CUDA:
        message += f": HIP reads it when {HIP} is not set"
        fix = f"run `export {HIP}=0`, which wins over it, or `unset {CUDA}`"
    return Finding(code="no-visible-gpu", message=message, fix=fix)


def _cut_short(step: Step) -> Finding:
    rules = "no repeats" if step.variable == ROCR else "no spaces"
    return Finding(
        code="device-mask",
        severity="warning",
        message=f'the runtime stops reading {_setting(step)} at "{step.stopped_at}"',
        fix=f"list indices ({_indices(step)}) or UUIDs, with commas and {rules}",
    )


def judge(machine: Machine) -> Outcome:
    if not machine.accessible:
        return Outcome(machine.why_none, skipped=True)
    masks, env = machine.masks, machine.env
    details = [f"{_setting(step)} leaves {tally(step.after) or 'nothing'}" for step in masks.steps]
    if not masks.visible:
        why = "the visibility masks hide every GPU"
        return Outcome(why, [_nothing_left(masks.steps)], details=details, cannot_run=why)
    findings = [_cut_short(step) for step in masks.steps if step.stopped_at is not None]
    if env.get("GPU_DEVICE_ORDINAL"):
        findings.append(
            Finding(
                code="device-mask",
                severity="info",
                message="GPU_DEVICE_ORDINAL is set, but only OpenCL reads it",
                fix=f"use {HIP} for HIP programs",
            )
        )
    if CUDA in env and any(step.variable == HIP for step in masks.steps):
        details.append(f"{CUDA} is not read, since {HIP} is set")
    left = f"the masks leave {len(masks.visible)} of {len(machine.accessible)}: {tally(masks.visible)}"
    return Outcome(left if masks.steps else "no mask is set", findings, details=details)


def _check(context: Context) -> Outcome:
    return judge(context.once(machines.gather))


CHECKS = [Check("gpu-masks", "run", _check, machines.SECONDS)]
