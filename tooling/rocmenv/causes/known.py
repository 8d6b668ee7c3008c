"""Every rule, and how the causes that they find bear on each other."""

from collections.abc import Iterable
from dataclasses import replace

from rocmenv.causes.rule import Cause
from rocmenv.causes.rules import (
    archs,
    assembly,
    cmake,
    components,
    crashes,
    host,
    includes,
    kernels,
    loader,
    nix,
    paths,
    runtime,
    toolchain,
    waves,
)
from rocmenv.causes.search import Sighting
from rocmenv.findings.codes import CODES

RULES = [
    *nix.RULES,
    *archs.RULES,
    *toolchain.RULES,
    *host.RULES,
    *paths.RULES,
    *cmake.RULES,
    *includes.RULES,
    *components.RULES,
    *assembly.RULES,
    *waves.RULES,
    *kernels.RULES,
    *crashes.RULES,
    *runtime.RULES,
    *loader.RULES,
]


def settle(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Root causes first, without those that only follow from another, each cause in one wording."""
    found = _under_wsl(list(sightings))
    codes = {sighting.cause.code for sighting in found}
    wordings: dict[tuple[str, str], Cause] = {}
    kept = []
    for sighting in sorted(found, key=_root_causes_first):
        cause = sighting.cause
        if codes.isdisjoint(CODES[cause.code].follows):
            first = wordings.setdefault((cause.code, cause.subject or cause.message), cause)
            kept.append(replace(sighting, cause=first))
    return kept


def _root_causes_first(sighting: Sighting) -> tuple[bool, int]:
    return sighting.cause.severity != "error", CODES[sighting.cause.code].layer or 0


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
