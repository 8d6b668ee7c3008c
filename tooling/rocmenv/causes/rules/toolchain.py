"""A compiler that cannot find, or does not suit, the rest of the install."""

import re

from rocmenv.base.errors import UserError
from rocmenv.base.spelling import split_names
from rocmenv.causes.hit import Hit
from rocmenv.causes.rule import Cause, Rule
from rocmenv.gpu.archs import PROCESSOR, TARGET_ID, facts, parse_archs, unknown_arch

NO_HIP_RUNTIME = Cause(
    "hip-runtime-not-found",
    "the build cannot find HIP's headers and runtime",
    "build in the rocm-shell, or set ROCM_PATH and HIP_PATH to the ROCm root; "
    "a bare clang also takes `--rocm-path=DIR`",
)
NO_STDLIB = Cause(
    "host-stdlib",
    "clang picked a GCC install that lacks the C++ headers or library",
    "install libstdc++'s development package for the GCC that `clang++ -v` selects (such as "
    "libstdc++-14-dev), or name a complete one with `--gcc-install-dir=DIR`",
)
OLD_HEADERS = Cause(
    "mixed-installs",
    "ROCm headers of an older release are being read by a newer clang",
    "remove the older install (often the distro's, in /usr/include/hip), or take it off the include "
    "path; `rocmenv doctor` lists the installs in search order",
)
_TWO_LLVMS = Cause(
    "mixed-installs",
    "two copies of LLVM were loaded into one process",
    "take other ROCm installs, wheels and /run/opengl-driver/lib off LD_LIBRARY_PATH; "
    "`rocmenv doctor` lists the installs in search order",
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
_GCC_ASSERTIONS = Cause(
    "host-stdlib",
    "libstdc++'s assertions, which GCC 15 turns on at -O0, call a host function from device code",
    "compile with `-D_GLIBCXX_NO_ASSERTIONS` and without `-D_GLIBCXX_ASSERTIONS`, or use an older "
    "GCC through `--gcc-install-dir=DIR`",
)
_NEW_MSVC = Cause(
    "host-stdlib",
    "the host's <cmath> is newer than this clang's HIP headers allow for",
    "select an older MSVC toolset (`vcvarsall.bat x64 -vcvars_ver=VERSION`), or update the HIP SDK",
)
_NO_PLATFORM = Cause(
    "host-compiler-flags",
    "HIP's headers were compiled by a host compiler that was given no platform, or both",
    "link the target to hip::host in CMake, or compile with `-D__HIP_PLATFORM_AMD__` alone",
)
_DEVICE_FLAGS = Cause(
    "host-compiler-flags",
    "the host compiler was given flags that only clang's HIP mode knows",
    "link host code to hip::host, not hip::device, and build kernels as CMake's HIP language or with hipcc",
)
_SPACE_IN_PATH = Cause(
    "windows-sdk",
    "a script was started through a path with a space in it, unquoted",
    'call hipcc.exe (hipcc.bin.exe in older SDKs), or run the script as `cmd /c call "PATH\\hipcc.bat"`',
)
_NO_PERL = Cause(
    "windows-sdk",
    "perl was not found, and hipcc.bat needs it",
    "call hipcc.exe (hipcc.bin.exe in older SDKs) in place of hipcc.bat, or install Perl",
)
_SDK_NOT_ON_PATH = Cause(
    "windows-sdk",
    "the HIP SDK's programs are not on PATH",
    "add %HIP_PATH%bin to PATH: the installer does not",
)


def _unknown_arch(hit: Hit) -> Cause:
    return unknown_arch_named(hit["name"])


def unknown_arch_named(name: str) -> Cause:
    code = "arch-unknown"
    if len(split_names([name])) > 1:
        return Cause(
            code, f'"{name}" is a list, where one arch is expected', "give one --offload-arch for each"
        )
    if name == "native":
        return _NO_NATIVE
    try:
        archs = parse_archs([name])
    except UserError as error:
        return Cause(code, error.message, error.fix or "")
    if archs != [name]:
        return Cause(code, f'"{name}" is not how the compiler spells an arch', f'write "{"".join(archs)}"')
    fix = "use a ROCm release that has it"
    if facts(name) is None:
        fix = f"{unknown_arch(name).fix}; otherwise, {fix}"
    return Cause(
        code, "this compiler does not know the arch: it is too new, or was removed", fix, archs=(name,)
    )


_NO_NATIVE = Cause(
    "arch-unset",
    "the build asked for this machine's GPU arch, and found no GPU",
    "name the archs, as in `--offload-arch=gfx1100` or `-DCMAKE_HIP_ARCHITECTURES=gfx1100`",
)


def _arch_combination(hit: Hit) -> Cause:
    return Cause(
        "arch-unknown",
        "one processor is listed both with and without a feature such as xnack",
        "state the feature in every target id of that processor, or in none",
        archs=tuple(re.findall(rf"'({TARGET_ID})'", hit.line)),
    )


def _no_device_libs(hit: Hit) -> Cause:
    if hit["arch"]:
        message = "ROCm's device libraries have no bitcode for the arch: they are older than clang"
        return Cause("device-libs", message, _DEVICE_LIBS_FIX, archs=(hit["arch"],))
    if hit["abi"]:
        return _OTHER_DEVICE_LIBS
    return Cause("device-libs", "clang cannot find ROCm's device libraries", _DEVICE_LIBS_FIX)


def _newer_bitcode(hit: Hit) -> Cause | None:
    return _OTHER_DEVICE_LIBS if re.search(r"amdgcn|ocml|ockl|oclc|hip\.bc", hit.around(1)) else None


def _nvcc_from_hipcc(hit: Hit) -> Cause | None:
    return _BARE_HIPCC if re.search(r"Can't exec|failed to execute|hipcc|hipconfig", hit.around(2)) else None


def _old_libstdcxx(hit: Hit) -> Cause:
    return Cause(
        "host-stdlib",
        f"an older libstdc++ was loaded, without {hit['version']}",
        "take its folder (often conda's lib) off LD_LIBRARY_PATH, or update it: "
        "`conda install -c conda-forge libstdcxx-ng`",
        subject="old",
    )


_HARDENING = {"zero-call": "zerocallusedregs", "cf-prot": "shadowstack", "stack-prot": "stackprotector"}


def _hardening(hit: Hit) -> Cause:
    flag = "-f" + hit["flag"]
    name = next((name for start, name in _HARDENING.items() if hit["flag"].startswith(start)), "all")
    return Cause(
        "hardening-flag",
        f"the host hardening flag {flag} reached the GPU compile",
        f"drop it, or put `-Xarch_host` before it; with a clang that Nix wraps, "
        f'set `hardeningDisable = [ "{name}" ]`',
    )


def _fixed_path(hit: Hit) -> Cause | None:
    # A library that lacks its data files there is another fault.
    if re.search(r"Tensile|\.(?:dat|ids|hsaco|co|kdb)\b|ignoring nonexistent", hit.line):
        return None
    return fixed_path(hit["path"])


def fixed_path(path: str) -> Cause:
    return Cause(
        "hardcoded-rocm-path",
        f"the build looks for {path}, and ROCm is not there",
        "have the build file take ROCm's root from the ROCM_PATH variable, with /opt/rocm as the "
        "default only",
        subject="/opt/rocm",
    )


_OPT_ROCM = r"(?P<path>/opt/rocm(?<![\w./+-]/opt/rocm)[\w./+-]{0,200})"
_UNKNOWN_COMMAND = "is not recognized"

RULES = [
    Rule("invalid target ID", r"invalid target ID:? '(?P<name>[^'\n]{1,200})'", _unknown_arch),
    Rule(
        "HIP gpu architecture",
        r"unsupported HIP gpu architecture:? '?(?P<name>[\w:;,+-]{1,200})",
        _unknown_arch,
    ),
    Rule(
        "invalid offload arch combinations", r"invalid offload arch combinations.{0,100}", _arch_combination
    ),
    Rule("cannot determine ", r"cannot determine (?:amdgcn|AMDGPU|hip) architecture", _NO_NATIVE),
    Rule("cannot find ", r"cannot find HIP runtime", NO_HIP_RUNTIME),
    Rule(
        "cannot find ",
        rf"cannot find ROCm device library(?: for (?:(?P<arch>{PROCESSOR})|(?P<abi>ABI)))?",
        _no_device_libs,
    ),
    Rule(" symbol: __oc", r"undefined (?:\w{1,9} )?symbol: __oc(?:lc|ml|kl)_", _OTHER_DEVICE_LIBS),
    Rule("(Producer: 'LLVM", r"\(Producer: 'LLVM[^\n]{1,60} Reader: 'LLVM", _newer_bitcode),
    Rule("/bin/nvcc", r"/bin/nvcc(?:\"|: (?:not found|No such file))", _nvcc_from_hipcc),
    Rule("registered more than once", r"Option '[\w-]{0,80}' registered more than once", _TWO_LLVMS),
    Rule(
        "' not found", r"version [`'](?P<version>(?:GLIBCXX|CXXABI)_[\d.]{1,12})' not found", _old_libstdcxx
    ),
    Rule(
        "__glibcxx_assert_fail",
        r"reference to __host__ function '(?:std::)?__glibcxx_assert_fail",
        _GCC_ASSERTIONS,
    ),
    Rule(
        "' cannot overload",
        r"__device__ function "
        r"'(?:is(?:greater|less|unordered|finite|inf|nan|normal)\w{0,7}|signbit)' cannot overload",
        _NEW_MSVC,
    ),
    Rule("Could not find standard C++ header", r"Could not find standard C\+\+ header", NO_STDLIB),
    Rule(
        "' for target 'amdgcn",
        r"unsupported option '-f(?P<flag>(?:zero-call|stack-|cf-prot|strict-flex|trivial-auto)[\w=-]{1,60})' "
        r"for target 'amdgcn",
        _hardening,
    ),
    Rule(
        "option 'cf-protection", r"option '(?P<flag>cf-protection)=\w{1,9}' cannot be specified", _hardening
    ),
    Rule(
        "unrecognized command",
        r"unrecognized command.line option "
        r"[`']-(?:-offload-|-hip-|-rocm-|-cuda-gpu-|-amdgpu-|fgpu-|fhip-|mllvm)",
        _DEVICE_FLAGS,
    ),
    Rule("language hip not recognized", r"language hip not recognized", _DEVICE_FLAGS),
    Rule("Must define exactly one of", r"Must define exactly one of __HIP_PLATFORM_", _NO_PLATFORM),
    Rule(
        "/opt/rocm",
        rf"{_OPT_ROCM}['\"]?(?:: (?:No such file|(?:[Cc]ommand )?not found)| does not exist)",
        _fixed_path,
    ),
    Rule(" /opt/rocm", rf"not (?:be )?found (?:at|in) {_OPT_ROCM}", _fixed_path),
    Rule("such file or directory: '/opt/rocm", rf"such file or directory: '{_OPT_ROCM}", _fixed_path),
    Rule(_UNKNOWN_COMMAND, r":[\\/]Program['\"]{1,2} is not recognized", _SPACE_IN_PATH),
    Rule(_UNKNOWN_COMMAND, r"'perl(?:\.exe)?' is not recognized", _NO_PERL),
    Rule(_UNKNOWN_COMMAND, r"'hip(?:cc|config)(?:\.\w{3}){0,2}' is not recognized", _SDK_NOT_ON_PATH),
]
