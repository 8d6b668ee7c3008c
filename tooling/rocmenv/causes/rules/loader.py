"""A program whose shared libraries cannot be loaded."""

import re

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.causes.rules.runtime import WSL_BRIDGE
from rocmenv.gpu.catalogue import owner_of_library

_NO_RUNTIME = Cause(
    "runtime-missing",
    "the HIP runtime library was not found",
    "install the ROCm release that the program was built with; if it is there, put its lib folder on "
    "LD_LIBRARY_PATH, or link with `-Wl,-rpath,$ROCM_PATH/lib`",
)
_NO_RUNTIME_TO_ASK = Cause(
    "runtime-missing",
    "the tool that finds this machine's GPU arch cannot load ROCm's runtime",
    "name the arch, as in `--offload-arch=gfx1100`, so that nothing has to ask; or put ROCm's lib folder on "
    "LD_LIBRARY_PATH. Under Nix, the runtime is in rocmPackages.clr, and not in the bare clang",
)
_NO_LOADER = Cause(
    "shared-library-missing",
    "a prebuilt program expects the libraries of an ordinary Linux, which NixOS does not have",
    "use the program from nixpkgs, or set `programs.nix-ld.enable = true`",
)


def _not_loaded(match: LogMatch) -> Cause:
    is_the_tool = "'dlopen'" in match.line or re.search(r"(?:amdgpu|offload)-arch(?!=)", match.around(3))
    return _NO_RUNTIME_TO_ASK if is_the_tool else _NO_RUNTIME


def _said_by_itself(match: LogMatch) -> Cause | None:
    """A build that has been given its arch goes on, and may then fail for a reason of its own."""
    went_on = any(re.search(r":\d+: (?:fatal )?error: ", line) for line in match.after())
    return None if went_on else _not_loaded(match)


def _shared_library(match: LogMatch) -> Cause | None:
    file = match["file"]
    name = file.removeprefix("lib").partition(".so")[0]
    # Programs try optional libraries, and say so.
    if re.search(r"(?i)\bwarn|\bINFO\b|dlerror|: [WI] ", match.line):
        return None
    if name in ("rocdxg", "dxcore"):
        return WSL_BRIDGE
    if name in ("amdhip64", "hsa-runtime64"):
        return _not_loaded(match)
    if owner := owner_of_library(name):
        fix = (
            f"install the {owner.name} that the program was built with, or link it with "
            "`-Wl,-rpath,$ROCM_PATH/lib`"
        )
    elif re.match(r"cu(?:da|blas|dnn|fft|rand|sparse|solver)|nv|nccl", name):
        fix = "it is NVIDIA's, so this is a build for CUDA: install the program's ROCm build"
    elif f"/{file}: cannot open" in match.line:
        # The program asked for a file of its own by its path, so no package or search path would help.
        return None
    elif match.origin.package_manager and "/nix/store/" not in match.origin.text:
        fix = "install the package that has it, or put its folder on LD_LIBRARY_PATH"
    else:
        fix = (
            "install the package that has it; under Nix, a prebuilt tool or wheel needs its folder "
            "on LD_LIBRARY_PATH, or nix-ld"
        )
    return Cause("shared-library-missing", f"{file} was not found when the program loaded", fix)


def _named_for_a_release(match: LogMatch) -> Cause | None:
    if not re.search(r"(?i)not (?:be )?f[io]u?nd|cannot open|No such file|not exist", match.line):
        return None
    return Cause(
        "extension-mismatch",
        f"a package looks for {match['file']}, named after the ROCm that PyTorch was built for, "
        "and was itself "
        "built for another",
        "build or install the package for the same ROCm as PyTorch; or, if it has a variable that ends in "
        "_ROCM_VERSION, set that to the number of the library that is there",
    )


def _executable_stack(match: LogMatch) -> Cause | None:
    if not re.match(r"lib(?:amdhip|amd_comgr|hip|roc[a-jl-z]|hsa)", match["file"]):
        return None
    return Cause(
        "shared-library-missing",
        f"{match['file']} asks for an executable stack, which glibc refuses to dlopen since 2.41",
        "use a later ROCm or wheel, or clear the flag with `patchelf --clear-execstack FILE`",
    )


_FILE = r"(?P<file>lib[\w+.-]{1,80}\.so[\d.]{0,20})"

RULES = [
    Rule("_rocm", r"(?P<file>lib\w{1,60}_rocm\d{2,4}\.(?:so|dll))", _named_for_a_release),
    Rule("cannot open shared object file", rf"{_FILE}: cannot open shared object file", _shared_library),
    Rule("while loading shared libraries", rf"while loading shared libraries: {_FILE}", _shared_library),
    Rule("executable stack", rf"{_FILE}: cannot enable executable stack", _executable_stack),
    Rule(
        "amdhip64",
        r"amdhip64(?:_\d)?\.dll['\"]? (?:was not found|\(or one of its dependencies\))",
        _NO_RUNTIME,
    ),
    Rule(
        "Failed to ",
        r"Failed to (?:'dlopen'|load) lib(?:hsa-runtime64|amdhip64)\.so[\d.]{0,20}$",
        _said_by_itself,
    ),
    Rule("dynamically linked", r"Could not start dynamically linked executable", _NO_LOADER),
]
