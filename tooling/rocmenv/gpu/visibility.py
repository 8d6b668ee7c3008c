"""Which GPUs a HIP program sees, and as which arch: the runtime's variables, applied as it applies them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from rocmenv.gpu.archs import version_of
from rocmenv.gpu.catalogue import ARCHS, INSTRUCTION_SETS
from rocmenv.gpu.kfd import Gpu, arch_name

OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
ROCR, HIP, CUDA = "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"
Version = tuple[int, int, int]


@dataclass(frozen=True)
class Step:
    """One mask, and what it did."""

    variable: str
    value: str
    before: list[Gpu]
    after: list[Gpu]
    stopped_at: str | None = None
    """The token at which the runtime stops reading the list."""


@dataclass(frozen=True)
class Visibility:
    steps: list[Step]
    rocr: list[Gpu]
    """What HIP's mask counts in."""
    visible: list[Gpu]
    """HIP's devices, from device 0."""


def hip_mask(env: Mapping[str, str]) -> tuple[str, str] | None:
    """The variable that HIP reads, and its value less any double quotes round it, as cmd leaves them."""
    for name in (HIP, CUDA):
        if name not in env:
            continue
        quoted = re.fullmatch(r' *"(.*)" *', env[name], re.DOTALL)
        if quoted is None:
            return name, env[name]
        # Unlike an empty variable, which hides every GPU, a bare pair of quotes counts as unset.
        if quoted[1]:
            return name, quoted[1]
    return None


def apply_masks(gpus: Sequence[Gpu], env: Mapping[str, str], *, reorders: bool = True) -> Visibility:
    """`gpus` are the accessible ones, in KFD's order. HIP does not read GPU_DEVICE_ORDINAL.

    Windows' back end, PAL, takes HIP's mask for a set: it never `reorders`.
    """
    steps, rocr = [], list(gpus)
    if ROCR in env:
        steps.append(_step(ROCR, env[ROCR], rocr, _rocr_index))
        rocr = steps[-1].after
    if mask := hip_mask(env):
        step = _step(*mask, rocr, _hip_index)
        steps.append(step if reorders else replace(step, after=sorted(step.after, key=rocr.index)))
    return Visibility(steps, rocr, steps[-1].after if steps else rocr)


def only_device(device: int, env: Mapping[str, str], *, reorders: bool = True) -> dict[str, str]:
    """The variable that leaves, of the GPUs that are visible under `env`, only HIP's `device`."""
    mask = hip_mask(env)
    if mask is None:
        return {HIP: str(device)}
    tokens = list(dict.fromkeys(filter(None, mask[1].split(","))))
    if not reorders:
        tokens.sort(key=lambda token: (len(token), token))
    return {HIP: tokens[device]}


def _step(variable: str, value: str, gpus: list[Gpu], index_of: Callable[[str, list[Gpu]], int]) -> Step:
    chosen: list[Gpu] = []
    for token in value.removesuffix(",").split(",") if value else []:
        index = index_of(token, gpus)
        if not 0 <= index < len(gpus) or (variable == ROCR and gpus[index] in chosen):
            return Step(variable, value, gpus, chosen, token)
        if gpus[index] not in chosen:
            chosen.append(gpus[index])
    return Step(variable, value, gpus, chosen)


def _with_uuid(prefix: str, gpus: list[Gpu]) -> list[int]:
    return [index for index, gpu in enumerate(gpus) if gpu.uuid and gpu.uuid.upper().startswith(prefix)]


def _rocr_index(token: str, gpus: list[Gpu]) -> int:
    token = token.strip().upper()
    if re.fullmatch(r"GPU-[0-9A-F]+", token):
        named = _with_uuid(token, gpus)
        return named[0] if len(named) == 1 else -1
    return int(token) if re.fullmatch(r"[0-9]{1,9}", token) else -1


def _hip_index(token: str, gpus: list[Gpu]) -> int:
    if re.fullmatch(r"GPU-[0-9a-fA-F]+", token):
        return next(iter(_with_uuid(token.upper(), gpus)), -1)
    return int(token) if re.fullmatch(r"0|[1-9][0-9]{0,8}", token) else -1


def parse_override(value: str) -> Version | None:
    """None for a value that the runtime rejects."""
    match = re.fullmatch(r"\s*([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})", value)
    if not match:
        return None
    major, minor, stepping = map(int, match.groups())
    return (major, minor, stepping) if major <= 63 and minor <= 255 and stepping <= 255 else None


def override_variable(gpu: Gpu, env: Mapping[str, str]) -> str | None:
    """The override that applies to `gpu`."""
    names = [OVERRIDE] if gpu.runtime_node is None else [f"{OVERRIDE}_{gpu.runtime_node}", OVERRIDE]
    return next((name for name in names if name in env), None)


def runtime_arch(gpu: Gpu, env: Mapping[str, str]) -> str | None:
    """The arch whose code the runtime loads on `gpu`."""
    name = override_variable(gpu, env)
    version = parse_override(env[name]) if name else None
    return arch_name(*version) if version else gpu.arch


def _older_or_alike(arch: str) -> list[str]:
    """The archs whose instructions `arch` has, the nearest first."""
    for steps in INSTRUCTION_SETS:
        below: list[str] = []
        for step in steps:
            below = [*step, *below]
            if arch in step:
                return below
    return []


def doubt(real: str, posed: str) -> str | None:
    """Why some of `posed`'s code fails on `real`, though most runs."""
    if (real, posed) == ("gfx950", "gfx942"):
        return "whose XF32 instructions it lacks, and whose FP8 formats are not its own"
    if real in ARCHS and posed in ARCHS and ARCHS[posed].vgprs > ARCHS[real].vgprs:
        return "which has more registers, so kernels that use many can fail with INVALID_ISA"
    return None


def siblings(arch: str) -> list[str]:
    """The archs that a GPU of `arch` can be advised to pose as, the best first. It is a one-way relation."""
    sound = [other for other in _older_or_alike(arch) if other != arch and not doubt(arch, other)]
    registers = {name: known.vgprs for name, known in ARCHS.items()}
    return sorted(sound, key=lambda other: registers.get(other) != registers.get(arch))


def can_pose_as(real: str, posed: str) -> bool:
    if real == posed or posed in _older_or_alike(real):
        return True
    # A part newer than the catalogue is taken to be like those that differ from it by a stepping.
    return not _older_or_alike(real) and real not in ARCHS and posed in ARCHS and real[:-1] == posed[:-1]


def code_arch(gpu: Gpu, env: Mapping[str, str]) -> str | None:
    """The arch to build for: `runtime_arch`, unless that is of a family which `gpu` cannot run."""
    loaded = runtime_arch(gpu, env)
    return loaded if loaded and (not gpu.arch or can_pose_as(gpu.arch, loaded)) else gpu.arch


def override_for(arch: str) -> str:
    """The setting that makes a GPU pose as `arch`."""
    return f"{OVERRIDE}={'.'.join(map(str, version_of(arch) or ()))}"
