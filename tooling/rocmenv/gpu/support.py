"""Whether a component supports an arch."""

from collections.abc import Sequence
from typing import Literal

from rocmenv.gpu import archs
from rocmenv.gpu.catalogue import COMPONENTS, with_needs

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


def of_itself(component: str, arch: str) -> Support:
    """By the catalogue, leaving aside what it needs. "unknown" where we know no limit, or not the arch."""
    facts = COMPONENTS[component]
    if facts.archs is None or archs.facts(arch) is None:
        return "unknown"
    if facts.tensile:
        return of_kernels(facts.archs, arch)
    # A header is compiled for the generic target itself.
    return "yes" if archs.processor(arch) in facts.archs else "no"


def of(component: str, arch: str) -> Support:
    """By the catalogue, with what it needs: hipBLAS has no kernels but rocBLAS's."""
    answers = {of_itself(name, arch) for name in with_needs([component])}
    return next((answer for answer in _WORST_FIRST if answer in answers), "unknown")


def kernel_library(component: str) -> str | None:
    """The component whose installed kernel files say what this one supports, if there is one."""
    return next((name for name in with_needs([component]) if COMPONENTS[name].tensile), None)
