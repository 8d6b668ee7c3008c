"""What CMake, its build folders and rocmenv's CMake guard print."""

import re
from dataclasses import replace

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.causes.rules.archs import unknown_arch_named
from rocmenv.causes.rules.components import broken, missing, unsupported
from rocmenv.causes.rules.paths import absent_path
from rocmenv.causes.rules.toolchain import NO_HIP_RUNTIME, suited
from rocmenv.gpu.archs import TARGET_ID
from rocmenv.gpu.catalogue import COMPONENTS, owner_of_cmake_package

_HIPCC = Cause(
    "cmake-hipcc",
    "CMake's HIP language was given hipcc, and it needs clang itself",
    "set CMAKE_HIP_COMPILER or HIPCXX to $ROCM_PATH/llvm/bin/clang++, or unset both, then run "
    "`cmake --fresh`",
)
_ROOT = Cause(
    "cmake-root",
    "the ROCm root that CMake chose lacks HIP's CMake packages",
    "configure in the rocm-shell, or set CMAKE_HIP_COMPILER_ROCM_ROOT and CMAKE_PREFIX_PATH to a root "
    "that has lib/cmake/hip-lang",
)
_ARCH_UNSET = Cause(
    "arch-unset",
    "no GPU arch is set, so the build fails or falls back to a default such as gfx906",
    'name the archs, as in `-DCMAKE_HIP_ARCHITECTURES="gfx1100;gfx1200"`, and the same for GPU_TARGETS',
)
_STALE = Cause(
    "cmake-cache-stale",
    "the build folder was configured with an overlay or a store path that is no longer this shell's",
    "configure it again with `cmake --fresh`, or delete it",
)
_NOT_RELOCATABLE = Cause(
    "cmake-root",
    "a CMake package from the Nix store was read through a link or a copy, and works only from its own path",
    "in a rocm-shell, run `nix flake update rocmenv`, enter it again and run `cmake --fresh`; elsewhere, put "
    "the package's store path first in CMAKE_PREFIX_PATH",
)
_PACKAGE = re.compile(r"(?:provided by|file for package) \"([\w-]{1,60})\"|NOT find ([\w-]{1,60})")
_PINNED = r"(?:/nix/store/|/rocmenv/overlays/)"


def _root(match: LogMatch) -> Cause:
    return suited(_ROOT, match)


def _package(match: LogMatch) -> Cause | None:
    named = _PACKAGE.search(match.onward(1))
    # A status line is about a package that the project can do without.
    if (
        not named
        or match.line.lstrip().startswith("-- ")
        or re.search("compatible|unsuitable", match.onward(1))
    ):
        return None
    name = (named[1] or named[2]).lower()
    if owner := owner_of_cmake_package(name):
        cause = missing(owner.name, match.advice)
    elif (named[1] or "") in ("ROCM", "ROCmCMakeBuildTools"):
        cause = missing("rocm-cmake", match.advice)
    elif name in ("hip", "hiprtc"):
        cause = suited(NO_HIP_RUNTIME, match)
    elif name in ("hip-lang", "amd_comgr", "hsa-runtime64", "amddevicelibs"):
        cause = _root(match)
    else:
        return None
    return replace(cause, severity="warning") if match.diagnostic.severity == "warning" else cause


def _imported_target(match: LogMatch) -> Cause | None:
    named = re.search(r"\b(?:hip|roc)::([\w-]+)", match.around(9).partition("was not found")[0][-200:])
    if named is None:
        return None
    owner = next((c for c in COMPONENTS.values() if c.cmake_target == named[0]), None)
    package = owner.cmake if owner else "hip" if named[1] in ("host", "device", "amdhip64") else named[1]
    fix = f"call `find_package({package} CONFIG REQUIRED)` before it, in that folder or one above"
    if package == "hip":
        fix += ": the old FindHIP module makes no such target"
    return Cause(
        "library-not-linked",
        f"{named[0]} is linked, and no find_package has made that target",
        fix,
        subject=package,
        is_general=True,
    )


def _arch_unset(match: LogMatch) -> Cause:
    return _ARCH_UNSET if match.diagnostic.severity == "error" else replace(_ARCH_UNSET, severity="warning")


def _gone(match: LogMatch) -> Cause | None:
    """CMake gives the path in a paragraph of its own."""
    text = match.around(2)
    if re.search(_PINNED, text):
        return _STALE
    path = re.search(r"/opt/rocm[\w./+-]{0,200}", text)
    return absent_path(path[0], match) if path else None


def _not_included(match: LogMatch) -> Cause | None:
    """Unlike `_gone`, it passes over the line above, whose file is there and may be ROCm's own."""
    path = re.search(r"file: (/opt/rocm[\w./+-]{0,200})", match.onward(2))
    return absent_path(path[1], match) if path else None


def _program_gone(match: LogMatch) -> Cause | None:
    in_build_folder = re.search(r"CMakeFiles|FAILED: ", match.around(3))
    return _STALE if in_build_folder and re.search(_PINNED, match.line) else None


def _guard(match: LogMatch) -> Cause | None:
    code, name = match["code"], match["name"]
    archs = re.search(rf"\(((?:{TARGET_ID}(?:, )?){{1,40}})\)$", match.line)
    if code == "arch-unknown":
        return unknown_arch_named(name)
    if code == "component-broken" and name in COMPONENTS:
        cause = broken(name, "code that uses it does not build", match.advice)
    elif code == "component-missing" and name in COMPONENTS:
        cause = missing(name, match.advice)
    elif code == "component-arch" and name in COMPONENTS:
        cause = unsupported(name)
    else:
        plain = {
            "arch-unset": _ARCH_UNSET,
            "cmake-cache-stale": _STALE,
            "hip-runtime-not-found": NO_HIP_RUNTIME,
        }
        return plain.get(code)
    return replace(cause, archs=tuple(archs[1].split(", ")) if archs else ())


RULES = [
    Rule(
        "rocmenv_require[",
        r"rocmenv_require\[(?P<code>[a-z-]{1,30})\]: \"?(?P<name>[^\s\"]{1,100}).{0,200}",
        _guard,
    ),
    Rule(
        "Could not find a package",
        r"Could not find a package configuration file provided by.{0,60}",
        _package,
    ),
    Rule("call is missing", r"(?:A find_package|\(\)) call is missing", _imported_target),
    Rule("Could NOT find ", r"Could NOT find (?i:hip|roc|rccl|miopen)[\w-]{0,40}", _package),
    Rule(
        "//nix/store/",
        r"[^\s:]//nix/store/[^\n]{1,200}-targets\.cmake",
        _NOT_RELOCATABLE,
        needs="include could not",
    ),
    Rule(" is set to", r"is set to the hipcc wrapper", _HIPCC),
    Rule("HIP runtime CMake package", r"does not contain the HIP runtime CMake package", _root),
    Rule("Failed to find ", r"Failed to find ROCm root directory", _root),
    Rule("Failed to find ", r"Failed to find a default HIP architecture", _ARCH_UNSET),
    Rule("_ARCHITECTURES is empty", r"HIP_ARCHITECTURES is empty for target", _ARCH_UNSET),
    Rule("GPU_TARGETS", r"GPU_TARGETS was not set", _arch_unset),
    Rule("is not a full path to an existing", r"is not a full path to an existing compiler tool", _gone),
    Rule("includes non-existent path", r"includes non-existent path", _gone),
    Rule("include could not find", r"include could not find (?:requested|load) file", _not_included),
    Rule(
        "missing and no known rule",
        rf"{_PINNED}[^'\n]{{1,250}}', needed by .{{1,250}} missing and no known rule",
        _STALE,
    ),
    Rule("No rule to make target", rf"No rule to make target [`'][^'\n]{{0,250}}{_PINNED}", _STALE),
    Rule("/.rocmenv/clang.cfg", r"/\.rocmenv/clang\.cfg' cannot be (?:opened|found)", _STALE),
    Rule("/bin/clang++: ", r"/bin/clang\+\+: (?:not found|No such file)", _program_gone),
]
