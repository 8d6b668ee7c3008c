"""The host's compiler, flags or C++ library, where they do not suit HIP."""

import re

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule

NO_STDLIB = Cause(
    "host-stdlib",
    "clang picked a GCC install that lacks the C++ headers or library",
    "install libstdc++'s development package for the GCC that `clang++ -v` selects (such as "
    "libstdc++-14-dev), or name a complete one with `--gcc-install-dir=DIR`",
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


def no_stdlib(match: LogMatch) -> Cause:
    if match.origin.is_windows:
        return Cause(
            "host-stdlib",
            "on Windows clang takes the C++ headers from MSVC, and it found none",
            "install Visual Studio's Build Tools with the C++ workload, and run from its developer prompt "
            "(vcvars64.bat)",
        )
    if match.is_hiprtc:
        return Cause(
            "host-stdlib",
            "a kernel that is compiled at run time includes a standard header, and hipRTC found none",
            "install libstdc++'s development package where the program runs, or take the include out of the "
            "kernel's text",
        )
    if re.search(r"-isystem ?/usr/include/?(?:\s|$)", match.origin.command):
        message = "`-isystem /usr/include` puts the C headers before the C++ ones, which breaks #include_next"
        return Cause("host-stdlib", message, "drop that flag: the compiler searches the folder by itself")
    return NO_STDLIB


def _old_libstdcxx(match: LogMatch) -> Cause:
    return Cause(
        "host-stdlib",
        f"an older libstdc++ was loaded, without {match['version']}",
        "take its folder (often conda's lib) off LD_LIBRARY_PATH, or update it: "
        "`conda install -c conda-forge libstdcxx-ng`",
        subject="old",
    )


_HARDENING = {"zero-call": "zerocallusedregs", "cf-prot": "shadowstack", "stack-prot": "stackprotector"}


def _hardening(match: LogMatch) -> Cause:
    flag = "-f" + match["flag"]
    name = next((name for start, name in _HARDENING.items() if match["flag"].startswith(start)), "all")
    return Cause(
        "hardening-flag",
        f"the host hardening flag {flag} reached the GPU compile",
        f"drop it, or put `-Xarch_host` before it; with a clang that Nix wraps, "
        f'set `hardeningDisable = [ "{name}" ]`',
    )


RULES = [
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
    Rule("Could not find ", r"Could not find standard C\+\+ header", no_stdlib),
    Rule(
        "' for target 'amdg",
        r"unsupported option '-f(?P<flag>(?:zero-call|stack-|cf-prot|strict-flex|trivial-auto)[\w=-]{1,60})' "
        r"for target 'amdg(?:cn|pu)",
        _hardening,
    ),
    Rule("cf-protection", r"option '(?P<flag>cf-protection)=\w{1,9}' cannot be specified", _hardening),
    Rule(
        "unrecognized command",
        r"unrecognized command.line option "
        r"[`']-(?:-offload-|-hip-|-rocm-|-cuda-gpu-|-amdgpu-|fgpu-|fhip-|mllvm)",
        _DEVICE_FLAGS,
    ),
    Rule(" not recognized", r"language hip not recognized", _DEVICE_FLAGS),
    Rule("Must define exactly one of", r"Must define exactly one of __HIP_PLATFORM_", _NO_PLATFORM),
]
