"""A compiler that stopped without blaming the source."""

import re
from dataclasses import replace

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule

_FIX = "try a newer ROCm release or another -O level, and report it to LLVM with the files that clang names"
_KILLED = Cause(
    "compiler-crash",
    "the compiler was killed, most often for want of memory",
    "build with fewer jobs or fewer archs at once, or give the machine more memory",
)
_CRASHED = Cause("compiler-crash", "the compiler crashed", _FIX)
_GENERIC_TARGET = Cause(
    "arch-unknown",
    "a generic target needs code object version 6",
    "compile with `-mcode-object-version=6`, or name the processors",
)
# Other rules know these.
_KNOWN = (
    r"Cannot select: intrinsic %llvm\.amdgcn|inconsistency in registered|gfx[\w-]{1,20} is only available"
    r"|Option '|out of memory|IO failure"
)
_REASON = re.compile(r"error in backend: |LLVM ERROR: |unable to execute command: Killed")


def is_tritons(match: LogMatch) -> bool:
    """Triton has an LLVM of its own, which says what clang's does."""
    if match.origin.command or re.search(
        r"Program arguments: \S*clang|clang(?:\+\+)?: error", match.around(30)
    ):
        return False
    return bool(
        re.search(r"libtriton|triton/(?:backends|compiler)/|Triton project|'ttg?\.\w", match.around(30))
    )


def _in_triton(match: LogMatch) -> Cause | None:
    """None where it is for NVIDIA's GPUs, or has said what it does not support."""
    if re.search(r"backends/nvidia|(?i:error: .{0,80}(?:unsupported|not supported))", match.around(30)):
        return None
    named = re.search(r"while executing \[`(\w{1,80})`", match.around(30))
    fix = (
        "try a later Triton, or another block size or num_warps, and report it to Triton with the reproducer"
    )
    if named and re.search("Pipelin|Schedul", named[1]):
        fix = f"launch it with `num_stages=1`, which turns that pass off; or {fix}"
    message = "Triton's compiler failed" + (f" in its pass {named[1]}" if named else "")
    return Cause("compiler-crash", message, fix, subject="triton", is_general=True)


def _pass_failed(match: LogMatch) -> Cause | None:
    return _in_triton(match) if is_tritons(match) else None


def _died_in_a_pass(match: LogMatch) -> Cause | None:
    innermost = next((line for line in match.after() if line.lstrip().startswith("File ")), "")
    return _in_triton(match) if "triton/backends/amd/compiler.py" in innermost else None


def _aborted(match: LogMatch) -> Cause | None:
    if is_tritons(match):
        return _in_triton(match)
    # Node numbers and addresses differ from run to run.
    reason = re.sub(r"\b(?:0x[0-9a-f]+|t\d+): ", "", match["reason"]).strip()
    return Cause("compiler-crash", f"the compiler's back end gave up: {reason}", _FIX)


def _illegal_instruction(match: LogMatch) -> Cause:
    """The compiler's own verifier refuses what its back end made."""
    message = f"the compiler made an instruction that the arch does not have: {match['reason'].strip()}"
    in_source = "look for a DPP or other builtin that is meant for another family, and guard it by arch"
    command = match.origin.command
    if re.search(r" -O[1-3sz]\b", command) and " -O0" not in command:
        return Cause("compiler-crash", message, f"{in_source}; otherwise {_FIX}")
    fix = (
        "build device code with optimisation (-O2, or CMake's Release or RelWithDebInfo): at -O0, code for "
        f"other archs is not removed. If it stays, {in_source}"
    )
    return Cause("compiler-crash", message, fix)


def _crashed(match: LogMatch) -> Cause | None:
    """These lines also end an abort that gave its reason."""
    this_compile = re.split(r"FAILED: |command failed (?:due|with)", match.text_before())[-1]
    if _REASON.search(this_compile):
        return None
    return _in_triton(match) if is_tritons(match) else _CRASHED


RULES = [
    Rule(
        "Illegal instruction",
        r"error: Illegal instruction detected: (?P<reason>.{1,120})",
        _illegal_instruction,
    ),
    Rule(
        "LLVM ERROR: ",
        r"LLVM ERROR: out of memory",
        replace(_KILLED, message="the compiler ran out of memory"),
    ),
    Rule("error in backend: ", rf"error in backend: (?!{_KNOWN})(?P<reason>.{{1,120}})", _aborted),
    Rule("LLVM ERROR: ", rf"LLVM ERROR: (?!{_KNOWN})(?P<reason>.{{1,120}})", _aborted),
    Rule("is only available on ", r"generic is only available on code object version", _GENERIC_TARGET),
    Rule("PassManager::run", r"PassManager::run failed", _pass_failed),
    Rule("Fatal Python error", r"Fatal Python error: (?:Segmentation fault|Aborted)", _died_in_a_pass),
    Rule("PLEASE submit a bug report", r"PLEASE submit a bug report", _crashed),
    Rule("command failed ", r"command failed (?:due to signal|with exit code 1[3-9]\d)", _crashed),
    Rule("internal compiler error", r"internal compiler error: (?!Killed)", _CRASHED),
    Rule(
        ": Killed",
        r": Killed(?:(?<=execute command: Killed)| signal terminated program| \(program cc1)",
        _KILLED,
    ),
]
