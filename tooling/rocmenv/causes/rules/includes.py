"""An #include that was not found."""

import re
from dataclasses import replace

from rocmenv.causes.installs import install_of
from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.causes.rules.components import broken, missing
from rocmenv.causes.rules.fallback import host_compiler
from rocmenv.causes.rules.host import no_stdlib
from rocmenv.causes.rules.toolchain import NO_HIP_RUNTIME, suited
from rocmenv.findings import wording
from rocmenv.findings.model import Facts
from rocmenv.gpu.catalogue import COMPONENTS, owner_of_header
from rocmenv.sources import cuda_headers

_HIP = ["hip/hip_runtime.h", "hip/hip_runtime_api.h", "hip/hip_version.h", "hip/hip_fp16.h", "hip/hiprtc.h"]
_STANDARD = [
    *("algorithm", "array", "cassert", "climits", "cmath", "complex", "cstddef", "cstdint", "cstdio"),
    *("cstdlib", "cstring", "functional", "iostream", "limits", "memory", "new", "string", "type_traits"),
    *("utility", "vector", "bits/c++config.h", "math.h", "stdlib.h"),
]
_NVIDIA_PLATFORM = Cause(
    "cuda-header",
    "HIP's headers were compiled for NVIDIA, so they ask for CUDA's",
    "set HIP_PLATFORM=amd, and define `__HIP_PLATFORM_AMD__` in place of `__HIP_PLATFORM_NVIDIA__`",
)


def _not_found(match: LogMatch) -> Cause | None:
    header = match["header"]
    includer = match.context.component_of(match.file) if match.file else None
    if header in _STANDARD:
        return no_stdlib(match)
    if header in _HIP:
        return suited(NO_HIP_RUNTIME, match)
    if includer and includer.name == "rocthrust" and re.match(r"cuda|cub/|nv/", header):
        return _thrust_for_cuda(match)
    if cuda_headers.is_cuda_header(header):
        if includer or "nvidia_detail" in (match.file or ""):
            return _NVIDIA_PLATFORM
        return Cause(*wording.cuda_header(header, cuda_headers.fix_for(header)))
    owner = owner_of_header(header)
    if includer and (owner == includer or (owner is None and _is_relative_include(match))):
        return broken(includer.name, f"its own header includes {header}, which it lacks", match.advice)
    if (
        owner
        and "/" not in header
        and match.context.has_header(moved := f"{owner.header.partition('/')[0]}/{header}")
    ):
        return Cause(
            "compile-error",
            f"'{header}' file not found",
            f"since ROCm 6 the header is <{moved}>",
            facts=Facts(header=header),
        )
    # With the component there, the name is misspelt, or the compiler was not told where to look.
    if owner is None or match.context.has_header(owner.header):
        return None
    cause = missing(owner.name, match.advice)
    if "/" not in header:
        folder = owner.header.partition("/")[0]
        return replace(cause, fix=f"{cause.fix}; since ROCm 6 the header is <{folder}/{header}>")
    return cause


def _thrust_for_cuda(match: LogMatch) -> Cause | None:
    """Outside clang's HIP mode, rocThrust chooses its CUDA back end."""
    if not (match.context.cwd or install_of(match.file or "")):
        return None
    if match.compiled_for or "PLATFORM_NVIDIA" in match.origin.command:
        return _NVIDIA_PLATFORM
    return replace(
        host_compiler("a host compiler"),
        message="rocThrust was compiled by a host compiler, so it chose its CUDA back end",
    )


def _is_relative_include(match: LogMatch) -> bool:
    """A component's own files are in quotes. One in angle brackets may be any other library's."""
    source = match.diagnostic.place.source if match.diagnostic.place else None
    return '"' in source if source else match["header"].startswith(("internal/", "detail/", "../", "./"))


def _alternatives() -> str:
    globs = [glob for component in COMPONENTS.values() for glob in component.includes]
    names = [*globs, *_HIP, *_STANDARD, *cuda_headers.EQUIVALENTS, *(f"{f}*" for f in cuda_headers.FOLDERS)]
    return "|".join(re.escape(name).replace(r"\*", r"[\w./+-]{1,200}") for name in names)


# Known headers have rules of their own, so that no number of other missing files hides one.
_KNOWN = rf"(?P<header>{_alternatives()})"
_OTHER = rf"(?!(?:{_alternatives()})[\\':])(?P<header>[\w./+-]{{1,200}})"

RULES = [
    Rule("' file not found", rf"'{_KNOWN}\\?' file not found", _not_found),
    Rule("' file not found", rf"error: '{_OTHER}' file not found", _not_found),
    Rule(": No such file or directory", rf"fatal error: {_KNOWN}: No such file or directory", _not_found),
    Rule(": No such file or directory", rf"fatal error: {_OTHER}: No such file or directory", _not_found),
    Rule(": No such file or directory", rf"Cannot open include file: '{_KNOWN}'", _not_found),
]
