"""A compiler that cannot find, or does not suit, the rest of the install."""

import re
from dataclasses import replace

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.remote_advice import WHEEL_ROOT
from rocmenv.causes.rule import Cause, Rule
from rocmenv.findings import wording
from rocmenv.gpu.archs import PROCESSOR

NO_HIP_RUNTIME = Cause(
    "hip-runtime-not-found",
    "the build cannot find HIP's headers and runtime",
    "build in the rocm-shell, or set ROCM_PATH and HIP_PATH to the ROCm root; "
    "a bare clang also takes `--rocm-path=DIR`",
)
OLD_HEADERS = Cause(
    "mixed-installs",
    "ROCm headers of an older release are being read by a newer clang",
    "remove the older install (often the distro's, in /usr/include/hip), or take it off the include "
    "path; `rocmenv doctor` lists the installs in search order",
)
_DEVICE_LIBS_FIX = (
    "install the rocm-device-libs of the same release as clang, and set HIP_DEVICE_LIB_PATH to its "
    "amdgcn/bitcode folder; a rocm-shell does both"
)
_OTHER_DEVICE_LIBS = Cause(
    "device-libs", "ROCm's device libraries are of another release than clang", _DEVICE_LIBS_FIX
)
_BARE_HIPCC = Cause(
    "bare-hipcc",
    "hipcc found no ROCm, and fell back to NVIDIA's nvcc",
    "use the hipcc of rocmPackages.clr, not rocmPackages.hipcc; outside Nix, set HIP_PLATFORM=amd "
    "and ROCM_PATH",
)


_UNKNOWN_PLATFORM = Cause(
    "bare-hipcc", "hipcc does not know the value of HIP_PLATFORM", "set HIP_PLATFORM=amd, or unset it"
)
_WHEEL_FIX = (
    'this ROCm is from pip: run `pip install "rocm[devel]"` with the index that it came from, then '
    f"`rocm-sdk init`, and {WHEEL_ROOT}"
)


def suited(cause: Cause, match: LogMatch) -> Cause:
    """`cause` is a part of HIP that the build did not find. The fix depends on the install."""
    if match.is_hiprtc:
        return Cause(
            cause.code,
            "a kernel that is compiled at run time includes a HIP header, and hipRTC has no path to it",
            "set ROCM_PATH and HIP_PATH, or have the program pass `-I$ROCM_PATH/include` to hipRTC",
        )
    if match.wheel == "_rocm_sdk_core" and "file not found" not in match.line:
        return Cause(*wording.WHEEL_LACKS_DEVEL)
    if match.wheel:
        return replace(cause, fix=_WHEEL_FIX)
    install = None if match.context.cwd else match.origin.install
    if install is None or install.origin == "nix":
        return cause
    return replace(
        cause,
        fix=f"set ROCM_PATH, HIP_PATH and CMAKE_PREFIX_PATH to {install.root}; if the file is not below it, "
        "install HIP's development files",
    )


def _no_hip_runtime(match: LogMatch) -> Cause:
    return suited(NO_HIP_RUNTIME, match)


def _no_device_libs(match: LogMatch) -> Cause:
    cause = _absent_device_libs(match)
    if not match.wheel:
        return cause
    fix = (
        "this ROCm is from pip: set HIP_DEVICE_LIB_PATH, or `--rocm-device-lib-path`, to the folder "
        "lib/llvm/amdgcn/bitcode of _rocm_sdk_core in site-packages"
    )
    return replace(cause, fix=fix)


def _absent_device_libs(match: LogMatch) -> Cause:
    if match["arch"]:
        message = "ROCm's device libraries have no bitcode for the arch: they are older than clang"
        return Cause("device-libs", message, _DEVICE_LIBS_FIX, archs=(match["arch"],))
    if match["abi"]:
        return _OTHER_DEVICE_LIBS
    return Cause("device-libs", "clang cannot find ROCm's device libraries", _DEVICE_LIBS_FIX)


def _newer_bitcode(match: LogMatch) -> Cause | None:
    return _OTHER_DEVICE_LIBS if re.search(r"amdgcn|ocml|ockl|oclc|hip\.bc", match.around(1)) else None


def _nvcc_from_hipcc(match: LogMatch) -> Cause | None:
    return (
        _BARE_HIPCC if re.search(r"Can't exec|failed to execute|hipcc|hipconfig", match.around(2)) else None
    )


RULES = [
    Rule("unknown HIP_PLATFORM", r"error: unknown HIP_PLATFORM", _UNKNOWN_PLATFORM),
    Rule("cannot find ", r"cannot find HIP runtime", _no_hip_runtime),
    Rule(
        "cannot find ",
        rf"cannot find ROCm device library(?: for (?:(?P<arch>{PROCESSOR})|(?P<abi>ABI)))?",
        _no_device_libs,
    ),
    Rule(" symbol: __oc", r"undefined (?:\w{1,9} )?symbol: __oc(?:lc|ml|kl)_", _OTHER_DEVICE_LIBS),
    Rule("(Producer: 'LLVM", r"\(Producer: 'LLVM[^\n]{1,60} Reader: 'LLVM", _newer_bitcode),
    Rule("/bin/nvcc", r"/bin/nvcc(?:\"|: (?:not found|No such file))", _nvcc_from_hipcc),
]
