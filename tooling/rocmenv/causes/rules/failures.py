"""A program that reached its GPU, and failed there. The log seldom shows why, so each gets a next step."""

import re

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Judge, Rule

LAST_KERNEL = "run it with `AMD_SERIALIZE_KERNEL=3 AMD_LOG_LEVEL=3`, and the last kernel named is the one"
_TRAPPED = Cause(
    "gpu-exception",
    "a kernel was stopped, as by a trap, a failed assert or an instruction that the GPU lacks",
    f"{LAST_KERNEL}. Look there for a failed check, or a stub for this arch; unset HSA_OVERRIDE_GFX_VERSION",
    subject="stopped",
    is_general=True,
)
_HUNG = Cause(
    "gpu-exception",
    "the GPU hung, and the driver reset it; the log cannot show whose fault that is",
    f"if only this program does it, {LAST_KERNEL}; if others do too, unset HSA_OVERRIDE_GFX_VERSION, and "
    "update or roll back linux-firmware and the Linux kernel",
    subject="stopped",
    is_general=True,
)
_FULL = Cause(
    "gpu-out-of-memory",
    "the GPU has too little free memory, or too few queues, for what the program asked",
    "see what else holds it with `amd-smi process` or `rocm-smi --showpids`, or ask for less; check that the "
    "program is not on an integrated GPU, whose share of memory the firmware sets",
    is_general=True,
)
_BAD_LAUNCH = Cause(
    "too-many-threads",
    "the runtime refused a launch for its size",
    "keep a block within 1024 threads and the kernel's __launch_bounds__, no dimension at 0, and its shared "
    "memory within the arch's LDS. A count of waves makes twice the threads on a wave64 arch",
    is_general=True,
)
# The variables that make each library say what it was asked, and why it refused.
_LOGGING = {
    "miopen": "MIOPEN_ENABLE_LOGGING=1 MIOPEN_LOG_LEVEL=6",
    "blas": "ROCBLAS_LAYER=1 HIPBLASLT_LOG_LEVEL=5",
    "sparse": "ROCSPARSE_LAYER=1",
    "solver": "ROCSOLVER_LAYER=1",
    "fft": "ROCFFT_LAYER=1",
}
_AS_CODE = re.compile(r"\b(?:case|return|define) |[=!]= ?(?:hip|HIP|HSA_|miopen|roc)|\w ?= ?\d{1,4},")


def _is_said(match: LogMatch) -> bool:
    """The name of a status is also found in source code, and in messages about that code."""
    return not (match.file or _AS_CODE.search(match.line))


def _said(cause: Cause) -> Judge:
    return lambda match: cause if _is_said(match) else None


def _in_cudas_words(cause: Cause) -> Judge:
    """HIP's texts for these errors are CUDA's."""
    return lambda match: (
        cause if _is_said(match) and re.search(r"\bHIP\b|\bhip[A-Z]|ROCm", match.line) else None
    )


def _assertion(match: LogMatch) -> Cause:
    named = re.search(r"([\w./+-]{1,200}:\d{1,9}): ", match.line)
    where = f" at {named[1]}" if named else ""
    condition = match["condition"]
    if re.search(r"(?i)warp_?size|wave(?:front)?_?size", condition):
        message = f"a kernel asserts a wave size that this GPU does not have{where}: {condition}"
        return Cause("wave-size", message, "write it for waves of both 32 and 64, or leave this GPU out")
    always_fails = re.match(r'(?:false|0) ?&&|!"', condition)
    if condition in ("false", "0") or (
        always_fails and re.search(r"(?i)support|implement|arch|gfx|mma", condition)
    ):
        message = (
            f"a kernel reached an assert that always fails{where}, as a stub for an unsupported arch does"
        )
        fix = (
            "look at the #if or the case around it, and give this GPU a real body or keep the host from "
            "launching it there. `rocmenv smoke --launches` finds such launches with no GPU"
        )
    else:
        message = f"a kernel's own assert failed{where}: {condition}"
        fix = "check the values, sizes and indices that the host gives that kernel"
    return Cause("gpu-exception", message, fix)


def _library(match: LogMatch) -> Cause | None:
    if not _is_said(match):
        return None
    status = match.match[0]
    name = re.split(r"Status|_", status)[0].lower()
    logging = next(variables for family, variables in _LOGGING.items() if family in name)
    if re.search(r"(?i)supported|implemented|arch_mismatch", status):
        likely = "it may have no kernel for these types and sizes on this arch and release"
    else:
        likely = "the first error that it prints is the cause"
    return Cause(
        "library-failed",
        f"a call to {name} failed with {status}",
        f"run it with `{logging}` to see the call: {likely}. `rocmenv doctor` checks the install",
        subject=name,
        is_general=True,
    )


_FAILURE = (
    "(?i:not_?(?:supported|implemented|initialized)|(?:internal|unknown)_?error|arch_mismatch"
    "|(?:exec|execution|alloc)_failed)"
)

RULES = [
    Rule("Device-side assertion", r"Device-side assertion [`'](?P<condition>.{1,300})' failed", _assertion),
    Rule(
        "HSA_STATUS_ERROR_", r"error ?: HSA_STATUS_ERROR_(?:EXCEPTION|ILLEGAL_INSTRUCTION)", _said(_TRAPPED)
    ),
    Rule("assert triggered", r"device-side assert triggered", _in_cudas_words(_TRAPPED)),
    Rule("aunch", r"unspecified launch failure|hipErrorLaunchFailure", _in_cudas_words(_TRAPPED)),
    Rule("GPU Hang", r"HW Exception by GPU.{0,100}GPU Hang", _HUNG),
    Rule(
        "amdgpu", r"amdgpu.{0,80}(?:MES failed to respon|GPU reset begin|ring comp_[\d.]{1,9} timeout)", _HUNG
    ),
    Rule("out of memory", r"(?:HIP|ROCm)(?: error:)? out of memory", _said(_FULL)),
    Rule("hipError", r"hipErrorOutOfMemory", _said(_FULL)),
    Rule("HSA_STATUS_ERROR_", r"HSA_STATUS_ERROR_OUT_OF_RESOURCES", _said(_FULL)),
    Rule(
        "onfiguration",
        r"invalid configuration argument|hipErrorInvalidConfiguration",
        _in_cudas_words(_BAD_LAUNCH),
    ),
    Rule("aunch", r"Launch params .{1,60} are larger than launch bounds", _BAD_LAUNCH),
    Rule("miopenStatus", rf"miopenStatus{_FAILURE}", _library),
    Rule("_STATUS_", rf"HIP(?:BLAS|SPARSE|SOLVER)_STATUS_{_FAILURE}", _library),
    Rule("_status_", rf"roc(?:blas|sparse)_status_{_FAILURE}", _library),
    Rule("HIPFFT_", rf"HIPFFT_{_FAILURE}", _library),
]
