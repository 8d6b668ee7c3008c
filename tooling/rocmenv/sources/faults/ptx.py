"""Tells NVIDIA's PTX from AMD's and the host's inline assembly."""

import re
from collections.abc import Iterator

from rocmenv.findings import wording
from rocmenv.sources.faults.site import Site

_ASM = re.compile(r"asm(?:(?<!\wasm)|(?<=(?<!\w)__asm))(?:__)?(?:\s*+(?:_*+volatile_*+|inline|goto))*+\s*+\(")
_STRING = re.compile(r'"[^"]*+"')
_ESCAPE = re.compile(r"\\[nt\n]")
_COMMENT = re.compile(r"(?://|/\*)[^\n]*+")

# PTX joins an opcode and its modifiers with dots. So do RISC-V and others: a type or state space must show.
_INSTRUCTION = re.compile(
    r"(?:^|(?<=[\n;{(\"]))[ \t]*+(?:@!?%?\w++[ \t]++)?(\.?[a-z]\w*+(?:\.[\w:]++)*+)(:)?"
)
_MODIFIER = re.compile(
    r"[bsuf](8|16|32|64|128)(x2)?|bf16(x2)?|tf32|pred|global|shared(::\w+)?|a?sync|aligned|approx|uni|cta|gl"
)
_UNTYPED = re.compile(
    r"(bar|barrier|griddepcontrol|mbarrier|membar|tcgen05)\.|fence\.(proxy|sc|acq|mbarrier)"
)
_BARE = ("trap", "exit", "brkpt")
_OTHERS = re.compile(r"(?:[vs]|ds|flat|global|buffer)_\w+|v(mov|add|sub|mul|cvt|ld\d?|st\d?|ml[as]|fma|dup)")


def instruction(assembly: str) -> str | None:
    """The first instruction in `assembly`, if it is PTX."""
    names = [match[1][:80] for match in _INSTRUCTION.finditer(_COMMENT.sub("", assembly)) if not match[2]]
    # In AMD's assembly a semicolon starts a comment, and 32-bit ARM writes types as PTX does.
    if any(_OTHERS.fullmatch(name.partition(".")[0]) for name in names):
        return None
    declared = ".reg" if any(name.startswith(".reg") for name in names) else None
    return next((name for name in names if _is_ptx(name, assembly)), declared)


def _is_ptx(name: str, assembly: str) -> bool:
    opcode, *modifiers = name.split(".")
    # `asm("llvm.amdgcn...")` after a declaration names a symbol.
    if opcode in ("", "llvm"):
        return False
    if not modifiers:
        return name in _BARE and f"{name};" in assembly[:200]
    return any(map(_MODIFIER.fullmatch, modifiers)) or bool(_UNTYPED.match(name))


def sites(text: str, code: str) -> Iterator[Site]:
    starts = list(_ASM.finditer(code)) if "asm" in code else []
    for index, match in enumerate(starts):
        limit = starts[index + 1].start() if index + 1 < len(starts) else len(code)
        template = code[match.end() : limit].partition(";")[0].partition(":")[0]
        strings = (
            text[match.end() + string.start() + 1 : match.end() + string.end() - 1]
            for string in _STRING.finditer(template)
        )
        if name := instruction(_ESCAPE.sub("\n", "".join(strings))):
            yield Site(match.start(), *wording.ptx(name))
