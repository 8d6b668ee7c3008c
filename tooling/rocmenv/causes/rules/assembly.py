"""Inline assembly that is NVIDIA's, or another GPU family's."""

import re

from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rule import Cause, Rule
from rocmenv.findings import wording

_PTX = Cause(*wording.ptx())
_FOREIGN_INSTRUCTION = Cause(
    "builtin-arch",
    "inline assembly uses an instruction that the arch does not have",
    "put it under a guard for its family, such as `#ifdef __GFX9__`, with a portable path for the rest",
)
_LOOKS_LIKE_PTX = re.compile(
    r"\b[a-z][a-z0-9]{1,15}(?:\.[\w:]{1,20}){0,8}\.(?:[bsuf](?:8|16|32|64)|bf16|pred|sync|async|gl|cta|sys)(?:x2)?\b"
    r"|\.reg\b|%(?:laneid|warpid|smid|tid|clock)"
)
_AMD_MNEMONIC = re.compile(r"(?:^|\")\s{0,9}(?:[vs]|ds|buffer|global|flat|scratch|image)_\w")


def _assembly(match: LogMatch) -> list[str]:
    """The assembly as the assembler saw it, then the statement, as far as the log quotes them."""
    found = match.diagnostic
    places = [*(note.place for note in found.notes), found.place]
    return [place.source for place in places if place and place.source]


def _invalid_instruction(match: LogMatch) -> Cause | None:
    quoted = _assembly(match)
    if quoted and (_AMD_MNEMONIC.search(quoted[0]) or re.fullmatch(r"\w+ .*%[re]\w\w\b.*", quoted[0])):
        return None
    return _PTX


def _if_ptx(match: LogMatch) -> Cause | None:
    return _PTX if any(map(_LOOKS_LIKE_PTX.search, _assembly(match))) else None


def _operand(match: LogMatch) -> Cause | None:
    if not any(map(_AMD_MNEMONIC.search, _assembly(match))):
        return None
    return Cause(
        "builtin-arch",
        "inline assembly gives an instruction an operand or a modifier that it does not take on the arch",
        "if it builds for another arch, put it under a guard for that family, with a portable path for the "
        "rest. At -O0, even a branch that is never taken is assembled",
        is_general=True,
    )


def _constraint(match: LogMatch) -> Cause | None:
    # x86 has a "d" too.
    return _if_ptx(match) if match["letter"] == "d" and _assembly(match) else _PTX


_CONSTRAINT = r"constraint '[=+&]{0,2}(?P<letter>[fdlh])'"

RULES = [
    Rule("constraint '", rf"invalid (?:in|out)put {_CONSTRAINT} in asm", _constraint),
    Rule("constraint '", rf"allocate (?:output register|input reg) for {_CONSTRAINT}", _constraint),
    Rule(
        "error: invalid ", r"error: invalid instruction(?:, did you mean.{0,100})?\r?$", _invalid_instruction
    ),
    Rule("error: invalid ", r"error: invalid % escape in inline assembly", _if_ptx),
    Rule(
        "error: un", r"error: un(?:known directive|expected token|known token)", _if_ptx, needs="<inline asm>"
    ),
    Rule(
        "valid operand",
        r"error: (?:not a valid operand|invalid operand for instruction)",
        _operand,
        needs="<inline asm>",
    ),
    Rule("not supported on this ", r"instruction not supported on this GPU", _FOREIGN_INSTRUCTION),
]
