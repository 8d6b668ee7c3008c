"""A symbol that the host link, the device link or the loader did not find."""

import re
from dataclasses import replace
from itertools import takewhile

from rocmenv.causes.complaint import complaint_in
from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.gpu.catalogue import owner_of_library

_NO_DEVICE_LINK = Cause(
    "device-link",
    "objects that were compiled with -fgpu-rdc were linked without the device link",
    "link with hipcc or clang++, and pass `-fgpu-rdc --hip-link` and the same --offload-arch flags",
)
_DEVICE_LINK = re.compile(r"amdg(?:cn|pu)-link|-amd-amdhsa|lto\.tmp|-gfx\w+-\w+\.o|__clang_gpu_used")
_RUNTIME = r"(?:__)?hip[A-Z]\w{1,80}"
_LIBRARY = r"(?:hip|roc)[a-z]{2,12}(?:Lt)?[A-Z_]\w{1,80}"
_PYTORCH = r"_ZN?K?(?:T[VI]N)?(?:3c10|2at|5torch|6caffe2)\w{1,300}"


def _host_link(match: LogMatch) -> Cause | None:
    complaint = complaint_in(match.line)
    if complaint is None:
        return None
    if complaint.kind == "unloaded":
        return _unloaded(match, complaint.symbol)
    name, _, version = complaint.symbol.partition("@")
    if name.startswith(("__hip_fatbin", "__hip_gpubin_handle")):
        return _NO_DEVICE_LINK
    if version:
        return _older_library(name)
    library = _library_of(name)
    if library is None or f"-l{library}" in match.origin.command or f"lib{library}." in match.origin.command:
        return None
    return Cause(
        "library-not-linked",
        f"the link lacks lib{library}, which has {name}",
        f"put `-l{library}` after the objects, or link the CMake target of that library"
        + (" (hip::host)" if library == "amdhip64" else ""),
        subject=library,
        is_general=True,
    )


def _library_of(symbol: str) -> str | None:
    # A name with arguments is C++, and so the project's own.
    if re.fullmatch(_RUNTIME, symbol):
        return "amdhip64"
    prefix = re.match(r"[a-z]+(?:Lt)?", symbol)
    name = prefix[0].lower() if prefix and re.fullmatch(_LIBRARY, symbol) else ""
    return name if name == "hiprtc" or owner_of_library(name) else None


def _older_library(symbol: str) -> Cause:
    return Cause(
        "mixed-installs",
        f"the ROCm library that was found lacks {symbol}: it is of another release than its user",
        "see which copy is found, with `ldd`; take other ROCm installs (a wheel's, the distribution's) off "
        "LD_LIBRARY_PATH and the link path, or build against the one that is in use",
        subject="library",
    )


def _unloaded(match: LogMatch, symbol: str) -> Cause | None:
    if symbol.startswith(("__hip_fatbin", "__hip_gpubin_handle")):
        return _NO_DEVICE_LINK
    if symbol.startswith(("hsa_", "amd_comgr_")) or _library_of(symbol):
        # With no version, the file may as well have been linked without the library.
        is_rocms_own = re.search(r"lib(?:amdhip|hip|roc|torch|c10)\w*\.so", match.line)
        return _older_library(symbol) if is_rocms_own or ", version " in match.line else None
    return None


def _rocms_own(match: LogMatch) -> Cause | None:
    name = match["name"]
    if name not in ("amdhip64", "hiprtc", "torch_hip") and owner_of_library(name) is None:
        return None
    cause = _older_library("a symbol")
    message = f"lib{name} needs a symbol that the ROCm libraries found for it lack"
    return replace(cause, message=message, is_general=True)


def _symbol_version(match: LogMatch) -> Cause:
    return _older_library(f"the symbols of {match['version']}")


def _extension(match: LogMatch) -> Cause | None:
    complaint = complaint_in(match.line)
    if complaint is None or complaint.kind != "unloaded":
        return None
    if "3hip" not in complaint.symbol and not match.origin.involves_rocm:
        return None
    return Cause(
        "extension-mismatch",
        "a compiled extension was built against another PyTorch, or another ROCm or CUDA build of it, than "
        "the installed one",
        "install the package's wheel for this torch and ROCm, or build it against the installed torch: "
        "`pip install --no-build-isolation --no-cache-dir --force-reinstall --no-deps SOURCE`",
    )


def _device_symbol(match: LogMatch) -> Cause | None:
    if not _DEVICE_LINK.search(match.onward(8)):
        return None
    command = match.origin.command
    across_files = "compile and link every file with -fgpu-rdc, or define it in a header"
    across_libraries = (
        "device code cannot be linked across shared libraries: build them static (BUILD_SHARED_LIBS=OFF), so "
        "that one device link sees all of it"
    )
    if match["name"].startswith(("llvm_gcda_", "llvm_gcov_")):
        fix = "measure the coverage of host code only: write -Xarch_host before --coverage"
    elif not command:
        fix = f"if another file defines it, {across_files}; if a library does, note that {across_libraries}"
    elif "-fgpu-rdc" not in command:
        fix = f"if another file defines it, {across_files}"
    elif re.search(r"(?<!-o) \S+\.so\b| -l(?!amdhip64)", command):
        fix = f"if a library on the command line defines it, note that {across_libraries}"
    else:
        fix = "add the object that defines it, as __device__ and compiled with -fgpu-rdc for this arch"
    message = f"the device link found no GPU code for {match['name'].strip()}"
    return Cause("device-link", message, fix, subject="symbol", is_general=True)


def _not_pic(match: LogMatch) -> Cause | None:
    """GNU ld names the object on the same line, and lld and mold below it."""
    said = " ".join([match.line, *takewhile(lambda line: line.startswith(">>>"), match.after())])
    is_hip = re.search(r"\.hip\.o|__hip_|\.hip_fatbin|hipFatBin|_generated_\S{1,200}\.cpp\.o", said)
    for name in re.findall(r"[\w.+-]{1,200}\.o\b", said)[:1]:
        compiles = (line for line in match.before() if "hipcc " in line and " -c " in line)
        is_hip = is_hip or next(
            filter(None, (re.search(rf"\b{re.escape(name)}\b", c) for c in compiles)), None
        )
    if not (is_hip or (re.search(r"\.cu\.o", said) and match.origin.involves_rocm)):
        return None
    return Cause(
        "not-pic",
        "HIP objects were compiled without -fPIC, and this link needs that",
        "compile them with `-fPIC`. In CMake, set `-DCMAKE_POSITION_INDEPENDENT_CODE=ON`: the flags for C++ "
        "do not reach HIP sources",
    )


_ROCMS = rf"(?:__hip_(?:fatbin|gpubin_handle)|hsa_\w{{1,80}}|amd_comgr_|{_RUNTIME}|{_LIBRARY})"

RULES = [
    Rule("recompile with -fPI", r"recompile with -fPI[CE]", _not_pic),
    Rule("undefined ", rf"undefined (?:reference to [`']|(?:\w{{1,9}} )?symbol: ){_ROCMS}", _host_link),
    Rule(
        "undefined ",
        r"lld: error: undefined (?:\w{1,9} )?symbol: (?!__oc(?:lc|ml|kl)_|__hip_)(?P<name>.{1,200})",
        _device_symbol,
    ),
    Rule("undefined ", rf"undefined symbol: {_PYTORCH}", _extension),
    Rule("undefined ", r"\blib(?P<name>\w{1,20})\.so[\d.]{0,20}: undefined symbol", _rocms_own),
    Rule(
        "' not found",
        r"version [`'](?P<version>(?:hip|ROCR|amd_comgr)_[\d.]{1,9})' not found",
        _symbol_version,
    ),
]
