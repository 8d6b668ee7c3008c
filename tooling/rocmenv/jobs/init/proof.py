"""Which file of a candidate to compile as proof, and what a failure says of the candidate."""

import re

from rocmenv.findings.model import Finding
from rocmenv.jobs.init import needs
from rocmenv.kinds.listing import Compile, Listing
from rocmenv.project.file_types import GPU_SUFFIXES, kind_of
from rocmenv.sources import kernels

_FOR_NVIDIA = re.compile(
    r"(?<!\S)(--?(gpu-architecture|gencode|generate-code)\S*|-arch[= ](sm_|compute_|native)\w*)"
)
# These parts of ROCm may not be in the shell yet, so the compiler cannot be asked about them.
_OF_KERNEL_TEMPLATES = re.compile(r"(thrust|hipcub|rocprim|rocwmma|ck|ck_tile)/")
_OF_SETTINGS = ("cuda-header", "wrong-arch", "no-gpu-code", "target-invalid", "command-failed")
_MOST_ASKED = 5


def blames_settings(errors: list[Finding]) -> bool:
    """Whether it failed as a build with the wrong switches or folders would, and not for its code."""
    return any(error.code in _OF_SETTINGS or error.facts.header for error in errors)


def flag_of_nvcc(listing: Listing) -> str | None:
    """One that names NVIDIA's GPU, if every compile has one: hipcc calls nvcc on that platform."""
    named = [_FOR_NVIDIA.search(" ".join(each.flags)) for each in listing.gpu]
    return named[0][0] if named and named[0] and all(named) else None


def choose(listing: Listing) -> Compile | None:
    """A small source with GPU code. None if the build only hands plain C++ to hipcc."""
    files = listing.context.builder.files

    def rank(each: Compile) -> tuple[int, int]:
        text = files.text(str(each.source))
        if kernels.has(kernels.KERNEL, each.source) or kind_of(str(each.source)) == "python":
            return 0, len(text)
        return 1 if each.source.suffix in GPU_SUFFIXES else 2 if b"hip" in text.lower() else 3, len(text)

    ranked = sorted(listing.gpu, key=rank)
    if rank(ranked[0])[0] < 2:
        return ranked[0]
    # Under hipcc, host code takes branches that its own build never does, and their faults are not its own.
    for_hip = [
        each for each in ranked if any(map(_OF_KERNEL_TEMPLATES.match, needs.names_included(listing, each)))
    ]
    asked = (each for each in ranked[:_MOST_ASKED] if _reads_a_kernel(listing, each))
    return for_hip[0] if for_hip else next(asked, None)


def _reads_a_kernel(listing: Listing, each: Compile) -> bool:
    """HIP's and clang's own headers only name the attribute."""
    return any(
        kernels.names(path) for path in listing.reads(each) if "/hip/" not in path and "/clang/" not in path
    )
