"""Whether each visible GPU has code: the project's own, and the kernels of the BLAS libraries."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from rocmenv.base.text import counted
from rocmenv.findings.model import Finding, merge
from rocmenv.gpu import archs, support, visibility
from rocmenv.gpu.catalogue import COMPONENTS, with_needs
from rocmenv.gpu.kfd import Gpu
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts import machine as machines
from rocmenv.jobs.doctor.facts import runtime_probe
from rocmenv.jobs.doctor.facts.machine import Machine
from rocmenv.toolchain import kernels
from rocmenv.toolchain.advice import Advice

# hipSPARSELt comes with them, and is for so few archs that only a project which asks for it is told.
_USUAL = ("hipblaslt", "rocblas")


def _known(machine: Machine) -> dict[Gpu, str]:
    """The visible GPUs whose arch is known, each with the arch that it needs code for."""
    return {gpu: arch for gpu in machine.visible if (arch := visibility.code_arch(gpu, machine.env))}


def _served(machine: Machine, arch: str, targets: Iterable[str]) -> bool:
    serves = archs.serves_by_family if machine.runs_family_code else archs.serves
    return any(target == archs.SPIRV or serves(target, arch) for target in targets)


def _is_integrated(gpu: Gpu) -> bool:
    known = archs.facts(gpu.arch or "")
    return bool(known and known.integrated)


def _mask(machine: Machine, keep: Iterable[Gpu]) -> str:
    """The command that leaves `keep`. HIP's mask counts in what ROCr's leaves."""
    indices = ",".join(str(machine.masks.rocr.index(gpu)) for gpu in keep)
    return f"`export {visibility.HIP}={indices}`"


def _override(machine: Machine, gpu: Gpu, available: Iterable[str]) -> str | None:
    """The command that makes `gpu` pose as one of `available`, if one is near enough."""
    have = {archs.processor(arch) for arch in available}
    posed = next((arch for arch in visibility.siblings(gpu.arch or "") if arch in have), None)
    if posed is None or not machine.has_kfd:
        return None
    setting = visibility.override_for(posed)
    if any(other.arch != gpu.arch for other in machine.visible):  # The plain one applies to them all.
        same = (other for other in machine.visible if other.arch == gpu.arch)
        setting = " ".join(setting.replace("=", f"_{other.runtime_node}=") for other in same)
    return f"`export {setting}`"


def _not_targeted(machine: Machine, gpu: Gpu, arch: str, targets: list[str], good: list[Gpu]) -> Finding:
    needs = _known(machine)
    devices = [str(machine.visible.index(other)) for other in needs if needs[other] == arch]
    which = f"device {devices[0]} is" if len(devices) == 1 else f"devices {', '.join(devices)} are"
    kind = " (integrated)" if _is_integrated(gpu) else ""
    posing = f"{gpu.arch} posing as " if gpu.arch and gpu.arch != arch else ""
    message = f"{which} {posing}{arch}{kind}, which is not among the targets"
    fix = f'add "{arch}" to archs'
    # With a good GPU behind it, this is a fault. With none, it is only a machine that builds for others.
    in_the_way = bool(good) and "0" in devices
    if in_the_way:
        message += "; programs use device 0 unless they choose"
    if posing and _served(machine, gpu.arch or "", targets):
        fix = f"run `unset {visibility.override_variable(gpu, machine.env)}`, or {fix}"
    elif good:
        fix = f"hide it with {_mask(machine, good)}, or {fix}"
    elif override := _override(machine, gpu, targets):
        fix += f", or run a target's code on it with {override}"
    else:
        fix += " to run here; building needs no GPU"
    return Finding(
        code="gpu-not-targeted",
        severity="error" if in_the_way else "warning",
        message=message,
        fix=fix,
    )


def _with_features(machine: Machine, target_ids: Sequence[str]) -> dict[Gpu, str]:
    """`_known`, with the xnack and sramecc modes, which only the runtime tells."""
    needs = _known(machine)
    if len(target_ids) == len(machine.visible):
        for gpu, target_id in zip(machine.visible, target_ids, strict=True):
            if needs.get(gpu) == archs.processor(target_id):
                needs[gpu] = target_id
    return needs


def _other_mode(device: str, targets: list[str]) -> Finding | None:
    """For a GPU whose processor is a target, but in another mode."""
    name = archs.processor(device)
    wanted = next((target for target in targets if archs.processor(target) == name), None)
    if wanted is None:
        return None
    fix = f'build for plain "{name}", which runs in every mode'
    if archs.serves(re.sub(r":xnack[+-]", "", wanted), device):
        fix = f"run `export HSA_XNACK={int('xnack+' in wanted)}`, if the driver allows that mode; or {fix}"
    message = f"a visible GPU is {device}, on which code for {wanted} does not load"
    return Finding(code="gpu-not-targeted", severity="warning", message=message, fix=fix)


def judge_targets(machine: Machine, targets: list[str], target_ids: Sequence[str] = ()) -> Outcome:
    """`target_ids` are the runtime's, for each visible GPU."""
    needs = _with_features(machine, target_ids)
    if not needs:
        why = "the GPUs' arch is unknown" if machine.visible else machine.why_none
        return Outcome(why, skipped=True, cannot_run=why)
    targets = targets or list(needs.values())
    good = [gpu for gpu, arch in needs.items() if _served(machine, arch, targets)]
    bad = {arch: gpu for gpu, arch in needs.items() if gpu not in good}
    findings = [
        _other_mode(arch, targets) or _not_targeted(machine, gpu, archs.processor(arch), targets, good)
        for arch, gpu in bad.items()
    ]
    first, discrete = machine.visible[0], [gpu for gpu in good if not _is_integrated(gpu)]
    if first in good and _is_integrated(first) and discrete:
        findings.append(
            Finding(
                code="igpu-first",
                severity="warning",
                message=f"device 0 is the integrated {first.arch}, so programs use it and not the "
                f"{discrete[0].arch}",
                fix=f"hide it with {_mask(machine, discrete)}",
            )
        )
    why_not = None if first in good else "device 0 is not a target" if good else "no visible GPU is a target"
    return Outcome(
        f"the targets serve {len(good)} of {counted(len(machine.visible), 'visible GPU')}",
        findings,
        cannot_run=why_not,
    )


def judge_kernels(
    machine: Machine,
    targets: list[str],
    shipped: Mapping[str, list[str]],
    *,
    required: bool,
    remedy: Callable[[str, str], str | None],
) -> Outcome:
    """`shipped` has each library's archs. They are `required` if the project asks for them.

    `remedy` says how to get a library's kernels for an arch.
    """
    needs = _known(machine)
    if not needs:
        return Outcome("the GPUs' arch is unknown" if machine.visible else machine.why_none, skipped=True)
    # A GPU that is to be hidden in any case needs no kernels.
    needs = {gpu: arch for gpu, arch in needs.items() if _served(machine, arch, targets)} or needs
    findings, lacking = [], {name: list[str]() for name in shipped}
    for arch, gpu in {arch: gpu for gpu, arch in needs.items()}.items():
        without = [name for name in shipped if support.of_kernels(shipped[name], arch) != "yes"]
        rest = [other for other in needs if needs[other] != arch]
        for name in without:
            lacking[name].append(arch)
            fix = f"do not call {name} on it, or use a build of {name} for its arch"
            if rest:
                fix = f"hide it with {_mask(machine, rest)}; or {fix}"
            if first := remedy(name, arch):
                fix = f"{first}; or {fix}"
            findings.append(
                Finding(
                    code="component-arch",
                    severity="warning",
                    message=f"{name} has no kernels for a visible GPU",
                    fix=fix,
                    archs=[arch],
                )
            )
        # One override must suit every library that can be helped.
        helped = [name for name in without if _override(machine, gpu, shipped[name])]
        working = [shipped[name] for name in shipped if name in helped or name not in without]
        if helped and (override := _override(machine, gpu, set(working[0]).intersection(*working))):
            findings.append(
                Finding(
                    code="gfx-override",
                    severity="warning",
                    message=f"the {gpu.arch} can borrow a near arch's kernels in {' and '.join(helped)}",
                    fix=f"run {override}, build for that arch, and check the results",
                )
            )
    # rocBLAS aborts the program. hipBLASLt returns an error, on which callers fall back.
    aborts = required and set(lacking.get("rocblas", ())) >= set(needs.values())
    said = (
        f"{name} lacks {', '.join(lack)}" if lack else f"{name} has kernels" for name, lack in lacking.items()
    )
    return Outcome(
        "; ".join(said),
        merge(findings),
        details=[f"{name}: {', '.join(found) or 'none'}" for name, found in shipped.items()],
        cannot_run="rocblas has no kernels for the GPU" if aborts else None,
    )


def _asked_for(context: Context) -> list[str] | None:
    shell = context.toolchain.shell if context.toolchain else None
    named = [*(shell.components if shell else ()), *(context.config.components if context.config else ())]
    return with_needs(named) if shell or named else None


def _libraries(context: Context) -> list[str]:
    """The installed libraries that have kernel files, less those that the project does not ask for."""
    asked, toolchain = _asked_for(context), context.toolchain
    return [
        name
        for name, component in COMPONENTS.items()
        if component.tensile and name in (_USUAL if asked is None else asked)
        if toolchain and toolchain.header(component.header)
    ]


def _check_targets(context: Context) -> Outcome:
    machine = context.once(machines.gather)
    has_modes = machine.visible and any(arch != archs.processor(arch) for arch in context.archs)
    load = context.once(runtime_probe.gather) if has_modes else None
    return judge_targets(machine, context.archs, load.archs if load else ())


def _check_kernels(context: Context) -> Outcome:
    machine, toolchain = context.once(machines.gather), context.toolchain
    names = _libraries(context) if machine.visible else []
    shipped = {name: kernels.served_archs(toolchain, name) for name in names if toolchain}
    remedy = Advice(toolchain, context.sysroot).add_kernels
    return judge_kernels(
        machine, context.archs, shipped, required=_asked_for(context) is not None, remedy=remedy
    )


CHECKS = [
    Check("gpu-targets", "run", _check_targets, runtime_probe.SECONDS + machines.SECONDS),
    Check("gpu-kernels", "run", _check_kernels, machines.SECONDS, lambda context: bool(_libraries(context))),
]
