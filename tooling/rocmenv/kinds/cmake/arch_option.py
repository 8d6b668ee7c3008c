"""Whether a project's own option for the arch does anything. The variables that we set would hide it."""

from rocmenv.building import commands
from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.gpu import archs
from rocmenv.kinds.cmake.project import Project
from rocmenv.kinds.listing import Listing
from rocmenv.project.config import Target
from rocmenv.toolchain.cmake import ARCH_VARIABLES


def _options(target: Target) -> list[str]:
    return [word for word in target.cmake_args if commands.names_the_arch(word)]


def is_given(target: Target) -> bool:
    names = [word.removeprefix("-D") for word in _options(target)]
    return bool(names) and not any(name.startswith((*ARCH_VARIABLES, "CMAKE_")) for name in names)


def check(listing: Listing) -> Outcome:
    """Configure it once more, with CMake's own variables naming another arch."""
    target, arch = listing.target, listing.arch
    other = "gfx908" if archs.serves("gfx906", arch) else "gfx906"
    arguments = [*target.cmake_args, *(f"-D{name}={other}" for name in ARCH_VARIABLES)]
    project = Project(target.model_copy(update={"cmake_args": arguments}), arch, listing.context)
    entries = project.hip_entries() if project.configured.ok else []
    if all(any(archs.serves(built, arch) for built in entry.archs) for entry in entries):
        return Outcome(cached=True)
    finding = Finding(
        code="wrong-arch",
        severity="warning",
        message=f"{' '.join(_options(target))} does not choose the arch of {target.name}: "
        "whoever gives only that builds for the compiler's default",
        fix="have the project set CMAKE_HIP_ARCHITECTURES from it, or HIP_ARCHITECTURES on its targets: "
        "on source files that property has no effect",
    )
    return Outcome([finding], cached=True)
