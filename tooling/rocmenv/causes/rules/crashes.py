"""A compiler that stopped without blaming the source."""

import re

from rocmenv.causes.hit import Hit
from rocmenv.causes.rule import Cause, Rule

_FIX = "try another -O level or another ROCm release, and report it to LLVM with the files that clang names"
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
)
_REASON = re.compile(r"error in backend: |LLVM ERROR: |unable to execute command: Killed")


def _aborted(hit: Hit) -> Cause:
    # Node numbers and addresses differ from run to run.
    reason = re.sub(r"\b(?:0x[0-9a-f]+|t\d+): ", "", hit["reason"]).strip()
    return Cause("compiler-crash", f"the compiler's back end gave up: {reason}", _FIX)


def _crashed(hit: Hit) -> Cause | None:
    """These lines also end an abort that gave its reason."""
    this_compile = re.split(r"FAILED: |command failed (?:due|with)", hit.text_before())[-1]
    return None if _REASON.search(this_compile) else _CRASHED


RULES = [
    Rule(
        "error in backend: ",
        rf"error in backend: (?!{_KNOWN})(?P<reason>.{{1,120}})",
        _aborted,
        example="compiler-crash.backend",
        near_miss="builtin-arch.abort",
    ),
    Rule(
        "LLVM ERROR: ",
        rf"LLVM ERROR: (?!{_KNOWN})(?P<reason>.{{1,120}})",
        _aborted,
        example="compiler-crash.llvm.written",
        near_miss="mixed-installs.llvm.written",
    ),
    Rule(
        "is only available on ",
        r"generic is only available on code object version",
        _GENERIC_TARGET,
        example="arch-unknown.generic",
        near_miss="none.availability.written",
    ),
    Rule(
        "PLEASE submit a bug report",
        r"PLEASE submit a bug report",
        _crashed,
        example="compiler-crash.signal",
        near_miss="mixed-installs.llvm.written",
    ),
    Rule(
        "command failed ",
        r"command failed (?:due to signal|with exit code 1[3-9]\d)",
        _crashed,
        example="compiler-crash.signal",
        near_miss="none.undefined",
    ),
    Rule(
        "internal compiler error",
        r"internal compiler error: (?!Killed)",
        _CRASHED,
        example="compiler-crash.gcc.written",
        near_miss="compiler-crash.gcc-killed.written",
    ),
    Rule(
        ": Killed",
        r": Killed(?:(?<=execute command: Killed)| signal terminated program| \(program cc1)",
        _KILLED,
        example="compiler-crash.killed.written",
        near_miss="none.program-killed.written",
    ),
]
