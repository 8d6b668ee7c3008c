"""Every rule, and how the causes that they find bear on each other."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace

from rocmenv.causes.rule import Cause
from rocmenv.causes.rules import (
    archs,
    assembly,
    cmake,
    components,
    crashes,
    failures,
    host,
    includes,
    kernels,
    linking,
    loader,
    mixtures,
    nix,
    paths,
    runtime,
    speakers,
    symbols,
    toolchain,
    waves,
)
from rocmenv.causes.search import Sighting
from rocmenv.findings.codes import CODES

RULES = [
    *nix.RULES,
    *archs.RULES,
    *toolchain.RULES,
    *mixtures.RULES,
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
    *symbols.RULES,
    *linking.RULES,
    *speakers.RULES,
    *failures.RULES,
]
_NEAR = 60


def settle(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Root causes first, without those that only follow from another, each cause in one wording."""
    found = _without_the_superseded(_under_wsl(list(sightings)))
    codes = {sighting.cause.code for sighting in found}
    wordings: dict[tuple[str, str], Cause] = {}
    kept = []
    for sighting in sorted(found, key=_root_causes_first):
        cause = sighting.cause
        if codes.isdisjoint(CODES[cause.code].follows):
            first = wordings.setdefault((cause.code, cause.subject or cause.message), cause)
            kept.append(replace(sighting, cause=first))
    return kept


def _without_the_superseded(found: list[Sighting]) -> list[Sighting]:
    """A general cause is left out where an exact one is within a few lines of it."""
    exact = sorted(
        each.line for each in found if each.cause.severity == "error" and not each.cause.is_general
    )

    def is_superseded(sighting: Sighting) -> bool:
        index = bisect_left(exact, sighting.line - _NEAR)
        return sighting.cause.is_general and index < len(exact) and exact[index] <= sighting.line + _NEAR

    return [sighting for sighting in found if not is_superseded(sighting)]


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
