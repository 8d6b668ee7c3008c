"""Which GPUs a HIP program sees, and as which arch: the runtime's variables, applied as it applies them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rocmenv.gpu.archs import version_of
from rocmenv.gpu.catalogue import ARCHS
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


def apply_masks(gpus: Sequence[Gpu], env: Mapping[str, str]) -> Visibility:
    """`gpus` are the accessible ones, in KFD's order. HIP does not read GPU_DEVICE_ORDINAL."""
    steps, rocr = [], list(gpus)
    if ROCR in env:
        steps.append(_step(ROCR, env[ROCR], rocr, _rocr_index))
        rocr = steps[-1].after
    if name := next((name for name in (HIP, CUDA) if env.get(name)), None):
        steps.append(_step(name, env[name], rocr, _hip_index))
    return Visibility(steps, rocr, steps[-1].after if steps else rocr)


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
    """The override that applies to `gpu`. The suffix is its KFD node, in which CPUs count."""
    return next((name for name in (f"{OVERRIDE}_{gpu.node}", OVERRIDE) if name in env), None)


def runtime_arch(gpu: Gpu, env: Mapping[str, str]) -> str | None:
    """The arch whose code the runtime loads on `gpu`."""
    name = override_variable(gpu, env)
    version = parse_override(env[name]) if name else None
    return arch_name(*version) if version else gpu.arch


def siblings(arch: str) -> list[str]:
    """The other archs that share an instruction set with `arch`: those of its generic target."""
    covered = next((known.covers for known in ARCHS.values() if arch in known.covers), [])
    return [other for other in covered if other != arch]


def can_pose_as(real: str, posed: str) -> bool:
    if real == posed or posed in siblings(real):
        return True
    # A part newer than the catalogue is taken to be like those that differ from it by a stepping.
    return real not in ARCHS and posed in ARCHS and real[:-1] == posed[:-1]


def code_arch(gpu: Gpu, env: Mapping[str, str]) -> str | None:
    """The arch to build for: `runtime_arch`, unless that is of a family which `gpu` cannot run."""
    loaded = runtime_arch(gpu, env)
    return loaded if loaded and (not gpu.arch or can_pose_as(gpu.arch, loaded)) else gpu.arch


def override_for(arch: str) -> str:
    """The setting that makes a GPU pose as `arch`."""
    return f"{OVERRIDE}={'.'.join(map(str, version_of(arch) or ()))}"
