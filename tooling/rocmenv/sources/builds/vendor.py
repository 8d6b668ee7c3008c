"""What a name says of the GPU vendor: USE_ROCM, is_cuda, csrc_rocm/."""

import re

_AMD = {"hip", "rocm", "amd", "amdgpu", "hcc", "hipcc"}
_OTHER = {"cuda", "nvidia", "nvcc", "nv", "musa", "sycl"}
_VERBS = {
    *("use", "using", "with", "enable", "enabled", "build", "have", "has", "is", "on", "found", "available"),
    *("platform", "backend", "target", "compiler", "support"),
}
_NEGATIONS = {"no", "not", "non", "disable", "disabled", "without", "skip"}
_NVIDIA_GPU = re.compile(r"(?i)(?<![a-z])(sm_?\d{2,3}a?|ampere|hopper|blackwell)(?![a-z\d])")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[:1000].replace("ROCm", "Rocm"))]


def of(name: str) -> bool | None:
    """True if `name` speaks of AMD alone, False if of other vendors alone."""
    words = set(_words(name))
    amd, other = bool(words & _AMD), bool(words & _OTHER)
    return amd if amd != other else None


def switch(name: str) -> bool | None:
    """The value in a HIP build of a flag that selects the vendor, such as MYLIB_USE_HIP. None for others."""
    words = _words(name)
    # Only a project's prefix may be free: HIP_USE_GRAPHS and USE_CUDA_GRAPHS select something else.
    tail = words[-2:]
    if set(words) & _NEGATIONS or not set(tail) & _VERBS or not set(tail) & (_AMD | _OTHER):
        return None
    return of(" ".join(tail))


def names_nvidia_gpu(name: str) -> bool:
    """Such as HAS_SM80 or hopper/attention.cu."""
    return bool(_NVIDIA_GPU.search(name))


def of_path(relative: str) -> bool | None:
    """What the innermost part of a path that names a vendor says."""
    for part in reversed(relative.split("/")):
        verdict = of(part)
        if verdict is not None:
            return verdict
    return None
