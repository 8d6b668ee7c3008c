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
    fallback,
    host,
    includes,
    kernels,
    linking,
    loader,
    mixtures,
    nix,
    paths,
    releases,
    runtime,
    symbols,
    toolchain,
    waves,
)
from rocmenv.causes.search import Occurrence
from rocmenv.findings.codes import CODES

RULES = [
    *nix.RULES,
    *archs.RULES,
    *toolchain.RULES,
    *releases.RULES,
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
    *fallback.RULES,
    *failures.RULES,
]
_NEAR = 60


def settle(occurrences: Iterable[Occurrence]) -> list[Occurrence]:
    """Root causes first, without those that only follow from another, each cause in one wording."""
    found = _without_the_superseded(_under_wsl(list(occurrences)))
    codes = {occurrence.cause.code for occurrence in found}
    wordings: dict[tuple[str, str], Cause] = {}
    kept = []
    for occurrence in sorted(found, key=_root_causes_first):
        cause = occurrence.cause
        if codes.isdisjoint(CODES[cause.code].follows):
            first = wordings.setdefault((cause.code, cause.subject or cause.message), cause)
            kept.append(replace(occurrence, cause=first))
    return kept


def _without_the_superseded(found: list[Occurrence]) -> list[Occurrence]:
    """A general cause is left out where an exact one is within a few lines of it."""
    exact = sorted(
        each.line for each in found if each.cause.severity == "error" and not each.cause.is_general
    )

    def is_superseded(occurrence: Occurrence) -> bool:
        index = bisect_left(exact, occurrence.line - _NEAR)
        return occurrence.cause.is_general and index < len(exact) and exact[index] <= occurrence.line + _NEAR

    return [occurrence for occurrence in found if not is_superseded(occurrence)]


def _root_causes_first(occurrence: Occurrence) -> tuple[bool, int]:
    return occurrence.cause.severity != "error", CODES[occurrence.cause.code].layer or 0


def _under_wsl(found: list[Occurrence]) -> list[Occurrence]:
    """A sign of WSL is no fault, but it changes what a missing device means."""
    faults = [occurrence for occurrence in found if occurrence.cause is not runtime.SIGN_OF_WSL]
    if len(faults) == len(found):
        return faults
    return [
        replace(occurrence, cause=runtime.WSL_BRIDGE)
        if occurrence.cause.code in ("no-visible-gpu", "kfd-access")
        else occurrence
        for occurrence in faults
    ]
