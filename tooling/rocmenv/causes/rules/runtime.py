"""A program that was built, and cannot load or finds no GPU that suits it."""

import re
from dataclasses import replace

from rocmenv.causes.hit import Hit
from rocmenv.causes.rule import Cause, Judge, Rule
from rocmenv.gpu.archs import TARGET_ID
from rocmenv.gpu.catalogue import owner_of_library

WSL_BRIDGE = Cause(
    "wsl-bridge",
    "under WSL the GPU is /dev/dxg, and the runtime did not reach it",
    "install librocdxg and set HSA_ENABLE_DXG_DETECTION=1; check that /dev/dxg exists, and that a wheel "
    "does not bring its own libhsa-runtime64",
)
SIGN_OF_WSL = replace(WSL_BRIDGE, severity="info")

_NO_DRIVER = Cause(
    "kfd-access",
    "there is no /dev/kfd: the amdgpu driver is not loaded, or the container was not given the device",
    "run `sudo modprobe amdgpu`; start a container with `--device /dev/kfd --device /dev/dri`",
    subject="device",
)
_NO_PERMISSION = Cause(
    "kfd-access",
    "this user may not open the GPU's device files",
    "run `sudo usermod -aG render,video $USER` and log in again; in a container, add the group "
    "with --group-add",
    subject="device",
)
_BAD_OVERRIDE = Cause(
    "gfx-override",
    "HSA_OVERRIDE_GFX_VERSION is empty or malformed, which hides every GPU",
    "unset it, or give three numbers, such as 10.3.0 for gfx1030",
)
_WRONG_ISA = Cause(
    "gfx-override",
    "the GPU was given code of another ISA, as when HSA_OVERRIDE_GFX_VERSION names another family",
    "unset HSA_OVERRIDE_GFX_VERSION and build for the GPU's own arch, which `rocmenv doctor` shows",
)
_NO_GPU = Cause(
    "no-visible-gpu",
    "the HIP runtime sees no GPU",
    "run `rocmenv doctor`; check ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES, of which the second "
    "counts within what the first leaves",
)
_NOT_TARGETED = Cause(
    "gpu-not-targeted",
    "the program has no code for a GPU that it uses",
    "build for that GPU's arch, or hide the GPU (often an integrated one, as device 0) with "
    "HIP_VISIBLE_DEVICES; `rocmenv doctor` prints the value",
)
_NO_RUNTIME = Cause(
    "runtime-missing",
    "the HIP runtime library was not found",
    "install the ROCm release that the program was built with, or link it with `-Wl,-rpath,$ROCM_PATH/lib`",
)
_INIT_FAILED = Cause(
    "runtime-init-failed",
    "the HIP runtime loaded, and could not start",
    "run `rocmenv doctor` to check the driver, the device files and the GPU variables",
)
_NO_LOADER = Cause(
    "shared-library-missing",
    "a prebuilt program expects the libraries of an ordinary Linux, which NixOS does not have",
    "use the program from nixpkgs, or set `programs.nix-ld.enable = true`",
)
_CODE = re.compile(
    r"\b(?:case|return|define) .{0,40}\bhipError|[=!]= ?hipError|hipError\w{1,30} ?= ?\d{1,4},"
)


def _printed(cause: Cause) -> Judge:
    """The name of an error is also found in source code, and in warnings about that code."""

    def judge(hit: Hit) -> Cause | None:
        about_code = hit.file and re.search(r"\d: (?:warning|note): |'(?:hipError|HSA_)", hit.line)
        return None if about_code or _CODE.search(hit.line) else cause

    return judge


def _not_targeted(hit: Hit) -> Cause | None:
    nearby = hit.around(3)
    # CUDA words these alike, though some HIP ports still say "CUDA error".
    if re.search(r"CUDA|cuda[A-Z]", hit.line) and not re.search(r"HIP|\bhip[A-Z]|ROCm|\bgfx\d", nearby):
        return None
    return _printed(_NOT_TARGETED)(hit)


def _no_code_object(hit: Hit) -> Cause:
    return replace(_NOT_TARGETED, archs=tuple(re.findall(TARGET_ID, hit.line)[:1]))


def _kfd(hit: Hit) -> Cause:
    return _NO_DRIVER if hit["why"].lower().startswith("no such") else _NO_PERMISSION


def _shared_library(hit: Hit) -> Cause | None:
    file = hit["file"]
    name = file.removeprefix("lib").partition(".so")[0]
    # Programs try optional libraries, and say so.
    if re.search(r"(?i)\bwarn|\bINFO\b|dlerror|: [WI] ", hit.line):
        return None
    if name in ("rocdxg", "dxcore"):
        return WSL_BRIDGE
    if name in ("amdhip64", "hsa-runtime64"):
        return _NO_RUNTIME
    if owner := owner_of_library(name):
        fix = (
            f"install the {owner.name} that the program was built with, or link it with "
            "`-Wl,-rpath,$ROCM_PATH/lib`"
        )
    elif re.match(r"cu(?:da|blas|dnn|fft|rand|sparse|solver)|nv|nccl", name):
        fix = "it is NVIDIA's, so this is a build for CUDA: install the program's ROCm build"
    else:
        fix = (
            "install the package that has it; under Nix, a prebuilt tool or wheel needs its folder "
            "on LD_LIBRARY_PATH, or nix-ld"
        )
    return Cause("shared-library-missing", f"{file} was not found when the program loaded", fix)


_WHY = r"(?P<why>Permission denied|Operation not permitted|[Nn]o such (?:file|device))"
_FILE = r"(?P<file>lib[\w+.-]{1,80}\.so[\d.]{0,20})"

RULES = [
    Rule("/dev/kfd", rf"/dev/kfd(?: read-write|['\"])?: {_WHY}", _kfd),
    Rule("/dev/dri/renderD", r"/dev/dri/renderD\d{1,4}['\"]?: Permission denied", _NO_PERMISSION),
    Rule("ROCk module is NOT ", r"ROCk module is NOT (?:loaded|live)", _NO_DRIVER),
    Rule(
        "HSA_OVERRIDE_GFX_VERSION",
        r"Invalid HSA_OVERRIDE_GFX_VERSION|HSA_OVERRIDE_GFX_VERSION .{0,40}is invalid",
        _BAD_OVERRIDE,
    ),
    Rule("HSA_STATUS_ERROR_INVALID_ISA", r"HSA_STATUS_ERROR_INVALID_ISA\b", _printed(_WRONG_ISA)),
    Rule("hipError", r"hipErrorNoDevice\b", _printed(_NO_GPU)),
    Rule("No HIP GPUs are available", r"No HIP GPUs are available", _printed(_NO_GPU)),
    Rule("no ROCm-capable device", r"no ROCm-capable device is detected", _printed(_NO_GPU)),
    Rule("hipError", r"hipError(?:NoBinaryForGpu|InvalidDeviceFunction)\b", _not_targeted),
    Rule("invalid device function", r"invalid device function", _not_targeted),
    Rule("kernel image is ", r"kernel image is (?:invalid|available for execution)", _not_targeted),
    Rule("No compatible code objects found", r"No compatible code objects found for.{0,60}", _no_code_object),
    Rule("hipInit", r"hipInit(?:\(0?\))?:? (?:failed|returned (?:error|[1-9]))", _printed(_INIT_FAILED)),
    Rule("hsa_init", r"hsa_init(?:\(\))?:? [Ff]ailed", _printed(_INIT_FAILED)),
    Rule("cannot open shared object file", rf"{_FILE}: cannot open shared object file", _shared_library),
    Rule("while loading shared libraries", rf"while loading shared libraries: {_FILE}", _shared_library),
    Rule(
        "amdhip64",
        r"amdhip64(?:_\d)?\.dll['\"]? (?:was not found|\(or one of its dependencies\))",
        _NO_RUNTIME,
    ),
    Rule("Could not start dynamically linked", r"Could not start dynamically linked executable", _NO_LOADER),
    Rule("WSL", r"WSL(?:2\b| environment|(?<=standard-WSL))", SIGN_OF_WSL),
    Rule("/dev/dxg", r"/dev/dxg\b", SIGN_OF_WSL),
]
