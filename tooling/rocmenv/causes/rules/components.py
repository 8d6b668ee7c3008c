"""A ROCm library that is absent, unusable, or not made for the arch."""

import re
from dataclasses import replace

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.remote_advice import kernel_package
from rocmenv.causes.rule import Cause, Rule
from rocmenv.causes.rules.host import NO_STDLIB
from rocmenv.causes.rules.toolchain import NO_HIP_RUNTIME, suited
from rocmenv.findings.model import Facts, Severity
from rocmenv.gpu.archs import TARGET_ID
from rocmenv.gpu.catalogue import COMPONENTS, owner_of_library
from rocmenv.gpu.visibility import siblings
from rocmenv.toolchain.advice import Advice


def missing(name: str, advice: Advice, severity: Severity = "error") -> Cause:
    return Cause(
        "component-missing",
        advice.missing_component(name),
        advice.add_component(name),
        severity,
        facts=Facts(component=name),
    )


def broken(name: str, why: str, advice: Advice) -> Cause:
    message = f"{name} is installed but cannot be used: {why}"
    return Cause("component-broken", message, advice.replace_component(name), subject=name)


def unsupported(name: str) -> Cause:
    return Cause(
        "component-arch",
        f"{name} does not support the arch",
        f"use {name} only under a guard for the archs that it supports, or drop the arch; "
        "`rocmenv archs` shows which they are",
    )


def _library(match: LogMatch) -> Cause | None:
    name = match["name"]
    if owner := owner_of_library(name):
        if ".lib'" in match.line and name in ("hipblas", "hipblaslt"):
            cause = missing(owner.name, match.advice)
            by_path = f"some SDKs ship lib\\lib{name}.dll.a and no {name}.lib: link that by its path"
            return replace(
                cause, message=f"the linker found no {name}.lib", fix=f"{by_path}; otherwise {cause.fix}"
            )
        # With the library there, the linker was not told where to look.
        return None if match.context.has_library(name) else missing(owner.name, match.advice)
    return suited(NO_HIP_RUNTIME, match) if name in ("amdhip64", "hiprtc") else NO_STDLIB


def _static_assertion(match: LogMatch) -> Cause | None:
    if match.file is None:
        # rocWMMA is the one that words it so.
        return unsupported("rocwmma")
    owner = match.context.component_of(match.file)
    if owner is None and not match.context.cwd and re.search(r"rocwmma|^config\.hpp$", match.file):
        return unsupported("rocwmma")
    return unsupported(owner.name) if owner else None


def _no_kernels(name: str, archs: tuple[str, ...], severity: Severity = "error") -> Cause:
    fix = f"install a {name} built for the arch"
    if any("gfx1030" in siblings(arch) for arch in archs) and name == "rocblas":
        fix += ", or run as gfx1030 with `HSA_OVERRIDE_GFX_VERSION=10.3.0`"
    elif name == "hipblaslt":
        fix += ", or use hipBLAS on it (in PyTorch: `TORCH_BLAS_PREFER_HIPBLASLT=0`)"
    else:
        fix += (
            "; if this GPU is an integrated one that you do not mean to use, hide it with HIP_VISIBLE_DEVICES"
        )
    return Cause("component-arch", f"{name} has no kernels for the GPU's arch", fix, severity, archs)


def _tensile(match: LogMatch) -> Cause:
    name = "hipblaslt" if "blaslt" in match.line.lower() else "rocblas"
    named = re.search(rf"GPU arch ?: ({TARGET_ID})", match.line) or re.search(
        rf"lazy_({TARGET_ID})", match.line
    )
    cause = _no_kernels(name, (named[1],) if named else ())
    package = kernel_package(match.origin, named[1] if named else None)
    return replace(cause, fix=f"{package}; otherwise {cause.fix}") if package else cause


def _hipblaslt_refused(match: LogMatch) -> Cause:
    # PyTorch goes on with hipBLAS when it says so.
    return _no_kernels("hipblaslt", (), "warning" if "Overriding" in match.line else "error")


def _vector_type(match: LogMatch) -> Cause | None:
    owner = match.context.component_of(match.file) if match.file else COMPONENTS["rocwmma"]
    if owner is None and not match.context.cwd and "rocwmma" in (match.file or ""):
        owner = COMPONENTS["rocwmma"]
    return broken(owner.name, "it was written for an older HIP", match.advice) if owner else None


_HIPBLAS_API = Cause(
    "hipblas-api",
    "the code and the installed hipBLAS are of different sides of ROCm 7, which changed hipBLAS's types",
    "write hipDataType (HIP_R_16F) for hipblasDatatype_t, hipblasComputeType_t (HIPBLAS_COMPUTE_32F) for the "
    "compute type, hipComplex for hipblasComplex, and no _v2 suffix; on ROCm 6, define HIPBLAS_V2 "
    "to get these",
)


def _hipblas_call(match: LogMatch) -> Cause | None:
    notes = " ".join(note.text for note in match.diagnostic.notes) or match.onward(4)
    old_compute_type = re.search(r"from '(?:const )?hipDataType'.{0,40} to 'hipblasComputeType_t'", notes)
    return _HIPBLAS_API if old_compute_type or "hipblasDatatype_t" in notes else None


_LIBRARIES = [library for component in COMPONENTS.values() for library in component.libraries]
_LIBRARY = rf"(?P<name>{'|'.join(_LIBRARIES)}|amdhip64|hiprtc|stdc\+\+|gcc_s|gcc)(?![\w+-])"
_REMOVED = r"(?:hipblasDatatype_t|hipblas(?:Double)?Complex|hipblas\w{1,40}_v2|HIPBLAS_[RC]_\d{1,2}[FBIU])"

RULES = [
    Rule("unable to find library -l", rf"unable to find library -l{_LIBRARY}", _library),
    Rule("cannot find ", rf"cannot find -l{_LIBRARY}", _library),
    Rule("library not found: ", rf"library not found: {_LIBRARY}", _library),
    Rule(".lib'", rf"not open (?:input )?(?:file )?'(?:lib)?{_LIBRARY}\.lib'", _library),
    Rule(
        "Unsupported architecture",
        r"static.assert(?:ion)? failed.{0,200}Unsupported architecture",
        _static_assertion,
    ),
    Rule(
        "_3RD_DWORD",
        r"undeclared identifier 'CK_(?:TILE_)?BUFFER_RESOURCE_3RD_DWORD'",
        unsupported("composable_kernel"),
    ),
    Rule("TensileLibrary", r"(?:Cannot read|Could not load) .{0,400}TensileLibrary.{0,150}", _tensile),
    Rule(
        "hipBLASLt on a", r"Attempting to use hipBLASLt on an? unsupported architecture", _hipblaslt_refused
    ),
    Rule("'data' in 'HIP_vector_", r"no member named 'data' in 'HIP_vector_(?:type|base)", _vector_type),
    Rule("'hipblas", r"no matching function for call to 'hipblas\w{1,60}'", _hipblas_call),
    Rule("'hipblas", rf"(?:unknown type name|undeclared identifier) '{_REMOVED}'", _HIPBLAS_API),
    Rule(
        "'hipblas",
        rf"'{_REMOVED}' (?:was not declared|does not name a type|has not been declared)",
        _HIPBLAS_API,
    ),
    Rule(
        "'hipblas",
        r"cannot convert '(?:hipblasDatatype_t|hipDataType)' to 'hipblas(?:Compute|Data)[Tt]ype_t'",
        _HIPBLAS_API,
    ),
    Rule("'HIPBLAS_", rf"undeclared identifier '{_REMOVED}'", _HIPBLAS_API),
]
