"""Whether a component supports an arch, in a given release of ROCm."""

from collections.abc import Mapping, Sequence
from typing import Literal

from rocmenv.gpu import archs, releases
from rocmenv.gpu.catalogue import COMPONENTS, Component, with_needs
from rocmenv.gpu.releases import BASELINE, Release

Support = Literal["yes", "partly", "no", "unknown"]
"""The answer "partly" is for a generic target, of whose processors only some are supported."""
_WORST_FIRST: tuple[Support, ...] = ("no", "partly", "yes")


def of_kernels(shipped: Sequence[str], arch: str) -> Support:
    """For a library that loads kernels for the real GPU, and has them for the archs `shipped`."""
    members = archs.processors(arch)
    served = [any(archs.serves(built, member) for built in shipped) for member in members]
    if all(served):
        return "yes"
    return "partly" if any(served) else "no"


def _by_release(table: Mapping[str, list[str]]) -> list[tuple[Release, list[str]]]:
    return sorted((releases.parse(name) or BASELINE, listed) for name, listed in table.items())


def _archs_in(component: Component, release: Release) -> list[str] | None:
    """None where we know no limit."""
    found = component.archs
    for since, listed in _by_release(component.built_for):
        if since <= release:
            found = listed
    for since, listed in _by_release(component.added):
        if since <= release and found is not None:
            found = [*found, *listed]
    return found


def of_itself(component: str, arch: str, release: Release = BASELINE) -> Support:
    """By the catalogue, leaving aside what it needs. "unknown" where we know no limit, or not the arch."""
    facts = COMPONENTS[component]
    listed = _archs_in(facts, release)
    if listed is None or archs.facts(arch) is None:
        return "unknown"
    if facts.tensile or facts.built_for:
        return of_kernels(listed, arch)
    # A header is compiled for the generic target itself.
    return "yes" if archs.processor(arch) in listed else "no"


def of(component: str, arch: str, release: Release = BASELINE) -> Support:
    """By the catalogue, with what it needs: hipBLAS has no kernels but rocBLAS's."""
    answers = {of_itself(name, arch, release) for name in with_needs([component])}
    return next((answer for answer in _WORST_FIRST if answer in answers), "unknown")


def needed_release(component: str, arch: str, release: Release = BASELINE) -> Release | None:
    """The first release after `release` that adds the arch. None if none does, or if none is needed."""
    if of(component, arch, release) in ("yes", "unknown"):
        return None
    changes = [since for name in with_needs([component]) for since, _ in _by_release(COMPONENTS[name].added)]
    later = (since for since in sorted(changes) if since > release)
    return next((since for since in later if of(component, arch, since) == "yes"), None)


def kernel_library(component: str) -> str | None:
    """The component whose installed kernel files say what this one supports, if there is one."""
    return next((name for name in with_needs([component]) if COMPONENTS[name].tensile), None)
