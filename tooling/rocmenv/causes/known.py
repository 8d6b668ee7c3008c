"""Every rule, and how the causes that they find bear on each other."""

from collections.abc import Iterable
from dataclasses import replace

from rocmenv.causes.rule import Cause
from rocmenv.causes.rules import cmake, components, crashes, includes, kernels, nix, runtime, toolchain
from rocmenv.causes.search import Sighting

RULES = [
    rule
    for module in (nix, toolchain, cmake, includes, components, kernels, crashes, runtime)
    for rule in module.RULES
]

# A fault in one layer can cause those in the layers after it, never the reverse.
LAYERS = (
    ("flakes-disabled", "untracked-file"),
    ("cmake-cache-stale", "windows-sdk", "bare-hipcc", "hardcoded-rocm-path", "mixed-installs"),
    ("shared-library-missing", "hip-runtime-not-found", "arch-unknown", "cmake-hipcc"),
    ("device-libs", "host-stdlib", "hardening-flag", "host-compiler-flags", "cmake-root", "arch-unset"),
    ("runtime-missing", "wsl-bridge", "kfd-access", "gfx-override"),
    ("component-missing", "component-broken", "component-arch", "cuda-header"),
    ("ptx-asm", "warp-mask", "wave-size", "builtin-arch", "lds-overflow", "hipblas-api", "macro-redefined"),
    ("compiler-crash", "no-visible-gpu", "gpu-not-targeted", "runtime-init-failed"),
)
_DEPTH = {code: depth for depth, layer in enumerate(LAYERS) for code in layer}

_NO_DEVICE = {"kfd-access", "gfx-override", "wsl-bridge"}
_FOLLOWS = {
    "no-visible-gpu": _NO_DEVICE,
    "runtime-init-failed": {*_NO_DEVICE, "no-visible-gpu", "runtime-missing"},
    "arch-unset": {"arch-unknown"},
}


def settle(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Root causes first, without those that only follow from another, each cause in one wording."""
    found = _under_wsl(list(sightings))
    codes = {sighting.cause.code for sighting in found}
    wordings: dict[tuple[str, str], Cause] = {}
    kept = []
    for sighting in sorted(found, key=lambda s: (s.cause.severity != "error", _DEPTH[s.cause.code])):
        cause = sighting.cause
        if not codes & _FOLLOWS.get(cause.code, set()):
            first = wordings.setdefault((cause.code, cause.subject or cause.message), cause)
            kept.append(replace(sighting, cause=first))
    return kept


def _under_wsl(found: list[Sighting]) -> list[Sighting]:
    """A sign of WSL is no fault, but it changes what a missing device means."""
    faults = [sighting for sighting in found if sighting.cause is not runtime.SIGN_OF_WSL]
    if len(faults) == len(found):
        return faults
    return [
        replace(sighting, cause=runtime.WSL_BRIDGE)
        if sighting.cause.code in ("no-visible-gpu", "kfd-access")
        else sighting
        for sighting in faults
    ]
