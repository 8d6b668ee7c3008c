"""A program that was built, and finds no GPU that suits it."""

import re
from dataclasses import replace

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.remote_advice import kernel_package
from rocmenv.causes.rule import Cause, Judge, Rule
from rocmenv.gpu.archs import TARGET_ID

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
_INIT_FAILED = Cause(
    "runtime-init-failed",
    "the HIP runtime loaded, and could not start",
    "run `rocmenv doctor` to check the driver, the device files and the GPU variables",
)
_CODE = re.compile(
    r"\b(?:case|return|define) .{0,40}\bhipError|[=!]= ?hipError|hipError\w{1,30} ?= ?\d{1,4},"
)


def _printed(cause: Cause) -> Judge:
    """The name of an error is also found in source code, and in warnings about that code."""

    def judge(match: LogMatch) -> Cause | None:
        about_code = match.file and re.search(r"\d: (?:warning|note): |'(?:hipError|HSA_)", match.line)
        return None if about_code or _CODE.search(match.line) else cause

    return judge


def _not_targeted(match: LogMatch) -> Cause | None:
    nearby = match.around(3)
    # CUDA words these alike, though some HIP ports still say "CUDA error".
    if re.search(r"CUDA|cuda[A-Z]", match.line) and not re.search(r"HIP|\bhip[A-Z]|ROCm|\bgfx\d", nearby):
        return None
    return _printed(_package_first(_NOT_TARGETED, match))(match)


def _package_first(cause: Cause, match: LogMatch) -> Cause:
    named = match.origin.archs
    package = kernel_package(match.origin, named[0] if len(named) == 1 else None)
    return replace(cause, fix=f"{package}. For code of your own, {cause.fix}") if package else cause


def _no_image(match: LogMatch) -> Cause | None:
    cause = _package_first(_NOT_TARGETED, match)
    if cause is _NOT_TARGETED:
        since = "since ROCm 7.13, install the arch's own package (rocm[device-<arch>], or amdrocm-<arch>)"
        cause = replace(cause, fix=f"{since}; otherwise {cause.fix}")
    return _printed(cause)(match)


def _invalid_file(match: LogMatch) -> Cause | None:
    """Other programs have these words too, and a module that is loaded by hand may be no code at all."""
    nearby = match.around(3)
    is_hips = re.search(r"HIP|\bhip[A-Z]|ROCm|\bgfx\d", nearby) and "hipModuleLoad" not in nearby
    return _not_targeted(match) if is_hips else None


def _no_code_object(match: LogMatch) -> Cause:
    named = re.search(TARGET_ID, match.line)
    return replace(_NOT_TARGETED, archs=(named[0],) if named else ())


def _kfd(match: LogMatch) -> Cause:
    return _NO_DRIVER if match["why"].lower().startswith("no such") else _NO_PERMISSION


_WHY = r"(?P<why>Permission denied|Operation not permitted|[Nn]o such (?:file|device))"

RULES = [
    Rule("/dev/kfd", rf"/dev/kfd(?: read-write|['\"])?: {_WHY}", _kfd),
    Rule("/dev/dri/renderD", r"/dev/dri/renderD\d{1,4}['\"]?: Permission denied", _NO_PERMISSION),
    Rule("ROCk module is ", r"ROCk module is NOT (?:loaded|live)", _NO_DRIVER),
    Rule(
        "HSA_OVERRIDE_GFX_VERSION",
        r"Invalid HSA_OVERRIDE_GFX_VERSION|HSA_OVERRIDE_GFX_VERSION .{0,40}is invalid",
        _BAD_OVERRIDE,
    ),
    Rule("HSA_STATUS_ERROR_INVALID_ISA", r"HSA_STATUS_ERROR_INVALID_ISA\b", _printed(_WRONG_ISA)),
    Rule("hipError", r"hipErrorNoDevice\b", _printed(_NO_GPU)),
    Rule(" GPUs are available", r"No HIP GPUs are available", _printed(_NO_GPU)),
    Rule("-capable device", r"no ROCm-capable device is detected", _printed(_NO_GPU)),
    Rule("hipError", r"hipError(?:NoBinaryForGpu|InvalidDeviceFunction)\b", _not_targeted),
    Rule("hipError", r"hipErrorInvalid(?:Image|KernelFile)\b", _no_image),
    Rule("invalid kernel file", r"invalid kernel file", _invalid_file),
    Rule("kpack_load", r"kpack_load_code_object failed", _no_image),
    Rule("invalid device function", r"invalid device function", _not_targeted),
    Rule("kernel image is ", r"kernel image is (?:invalid|available for execution)", _not_targeted),
    Rule(" code object", r"No compatible code objects found for.{0,60}", _no_code_object),
    Rule(
        "hip::",
        r"hip::(?:\w{1,20}::\w{1,20}FatBinary|(?:StatCO|Function|Var)::(?:get|init)Stat\w{1,30})\(.{0,160}Assertion",
        replace(_NOT_TARGETED, is_general=True),
        needs="Assertion",
    ),
    Rule("hipInit", r"hipInit(?:\(0?\))?:? (?:failed|returned (?:error|[1-9]))", _printed(_INIT_FAILED)),
    Rule("hsa_init", r"hsa_init(?:\(\))?:? [Ff]ailed", _printed(_INIT_FAILED)),
    Rule("WSL", r"WSL(?:2\b| environment|(?<=standard-WSL))", SIGN_OF_WSL),
    Rule("dxg", r"/dev/dxg\b", SIGN_OF_WSL),
]
