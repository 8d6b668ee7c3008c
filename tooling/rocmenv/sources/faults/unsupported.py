"""An include of a component that lacks some arch, in the ROCm in use or in every release."""

import functools
from collections.abc import Iterator

from rocmenv.gpu import releases, support
from rocmenv.gpu.catalogue import Component
from rocmenv.gpu.releases import BASELINE, Release
from rocmenv.sources.faults.site import Site
from rocmenv.sources.preprocessor.passes import Passes


def sites(component: Component, start: int, passes: Passes) -> Iterator[Site]:
    """One for each release that some archs need, and one for those that no release has."""
    for needed, archs in _lacking(component.name, tuple(passes.archs), passes.release).items():
        site = _site(component, start, needed, passes.release)
        site.fails_on = archs.__contains__
        yield site


@functools.cache
def _lacking(name: str, archs: tuple[str, ...], in_use: Release | None) -> dict[Release | None, set[str]]:
    release = in_use or BASELINE
    found: dict[Release | None, set[str]] = {}
    for arch in archs:
        if support.of_itself(name, arch, release) in ("no", "partly"):
            found.setdefault(support.needed_release(name, arch, release), set()).add(arch)
    return found


def _site(component: Component, start: int, needed: Release | None, in_use: Release | None) -> Site:
    # Their headers compile for any arch; it is the built library that lacks it.
    at_run_time = component.tensile or bool(component.built_for)
    if at_run_time:
        message = (
            f"{component.name} as released has no kernels for this arch, so calls to it fail at run time"
        )
        fix = "avoid it on these GPUs at run time, or drop the arch; `rocmenv doctor` checks your copy"
    else:
        message = f"{component.name} does not support this arch"
        fix = "put the include and its uses under the macros of the archs that `rocmenv archs` lists for it"
    if needed:
        later = f"ROCm {releases.shown(needed)} or later"
        message = f"{component.name} needs {later} for this arch"
        message += f", and ROCm {releases.shown(in_use)} is in use" if in_use else ""
        fix = f"use {later}; or {fix}"
    may_work = needed is not None and in_use is None
    return Site(start, "component-arch", message, fix, "warning" if at_run_time or may_work else "error")
