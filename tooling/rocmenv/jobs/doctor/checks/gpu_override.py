"""HSA_OVERRIDE_GFX_VERSION, which makes the runtime take a GPU for another arch."""

import re
from collections.abc import Iterator, Mapping

from rocmenv.findings.model import Finding, Severity, merge
from rocmenv.gpu import archs, visibility
from rocmenv.gpu.catalogue import ARCHS
from rocmenv.gpu.kfd import Gpu
from rocmenv.gpu.visibility import OVERRIDE
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts import machine as machines
from rocmenv.jobs.doctor.facts.machine import Machine

_VARIABLE = re.compile(rf"{OVERRIDE}(?:_([0-9]{{1,9}}))?")


def _finding(severity: Severity, message: str, fix: str) -> Finding:
    return Finding(code="gfx-override", severity=severity, message=message, fix=fix)


def _malformed(name: str, value: str) -> Finding:
    word = value.strip(" \t\r\n\"'").lower()
    guesses = (
        archs.version_of(word),
        archs.version_of(f"gfx{word}"),
        visibility.parse_override(word),
        visibility.parse_override(f"{word}.0"),
    )
    meant = next(filter(None, guesses), None)
    fix = f"run `unset {name}`, or give three decimal numbers, as in 10.3.0 for gfx1030"
    if meant:
        fix = f"run `export {name}={'.'.join(map(str, meant))}`, or `unset {name}`"
    what = f'{name}="{value}" is not major.minor.stepping' if value else f"{name} is set but empty"
    return _finding("error", f"{what}, so the runtime finds no GPU", fix)


def _posing(machine: Machine, gpu: Gpu, name: str) -> Iterator[Finding]:
    setting, posed = f"{name}={machine.env[name]}", visibility.runtime_arch(gpu, machine.env)
    if not gpu.arch or not posed or posed == gpu.arch:
        return
    if not visibility.can_pose_as(gpu.arch, posed):
        why = "whose code it cannot run" if posed in ARCHS else "which is no known arch"
        fix = f"run `unset {name}`"
        meant = [other for other in machine.visible if visibility.can_pose_as(other.arch or "", posed)]
        if meant and name == OVERRIDE:
            each = " ".join(f"{OVERRIDE}_{other.runtime_node}={machine.env[name]}" for other in meant)
            fix += f", and set it for the {meant[0].arch} alone: `export {each}` (ROCm 6.3 and later)"
        yield _finding("error", f"{setting} makes the {gpu.arch} pose as {posed}, {why}", fix)
    elif doubt := visibility.doubt(gpu.arch, posed):
        message = f"{setting} makes the {gpu.arch} pose as {posed}, {doubt}"
        yield _finding("warning", message, f"run `unset {name}`, and build for {gpu.arch}")
    else:
        message = f"{setting} makes the {gpu.arch} pose as {posed}, and rocminfo shows it as that"
        yield _finding(
            "info", message, f"build for {posed}, and check the results: AMD does not support this"
        )


def judge(machine: Machine, env: Mapping[str, str]) -> Outcome:
    """`env` has the variables that `machine.env` leaves out, since this ROCm does not read them."""
    variables = {name: match[1] for name in sorted(env) if (match := _VARIABLE.fullmatch(name))}
    nodes = [str(gpu.runtime_node) for gpu in machine.gpus if gpu.runtime_node is not None]
    findings = list[Finding]()
    for name, node in variables.items():
        if name not in machine.env:
            fix = f"run `unset {name}`; one for a single GPU needs ROCm 6.3 on Linux"
            findings.append(_finding("warning", f"this ROCm does not read {name}", fix))
        elif node and nodes and node not in nodes:
            message = f"{name} names no GPU: its number counts the CPUs, then the accessible GPUs"
            findings.append(_finding("warning", message, f"use a GPU's node: {', '.join(nodes)}"))
        elif visibility.parse_override(env[name]) is None:
            findings.append(_malformed(name, env[name]))
    for gpu in machine.visible:
        if applied := visibility.override_variable(gpu, machine.env):
            findings += _posing(machine, gpu, applied)
    summary = ", ".join(f'{name}="{env[name]}"' for name in variables) or f"{OVERRIDE} is not set"
    unjudged = variables and not findings and not any(gpu.arch for gpu in machine.visible)
    why = "the arch is unknown" if machine.visible else machine.why_none
    return Outcome(summary, merge(findings), not_run=[f"whether it suits the GPU: {why}"] if unjudged else [])


def _check(context: Context) -> Outcome:
    return judge(context.once(machines.gather), context.env)


CHECKS = [Check("gfx-override", "run", _check, machines.SECONDS)]
