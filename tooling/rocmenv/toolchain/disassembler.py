"""A kernel's instructions as text, by llvm-objdump, in a form that can be compared."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rocmenv.base import process
from rocmenv.base.errors import UserError
from rocmenv.toolchain import llvm_tools
from rocmenv.toolchain.model import Toolchain

_NAME = "llvm-objdump"
_HEADING = re.compile(r"(?:[0-9a-f]+ )?<(.*)>:")
_PLACE = re.compile(r"; .*:[1-9]\d*")
# Its text, its address and, for a branch, how far into the kernel it leads.
_INSTRUCTION = re.compile(r"\t(\S.*?)\s*// ([0-9A-F]+):[ 0-9A-F]*(?:<.*?(?:\+0x([0-9a-f]+))?>)?.*")
# An offset from the program counter, which changes when anything moves.
_ADDRESS = re.compile(
    r"(s_getpc_b64 .*\n(?:(?:;.*\n)?.*\n){0,2}?\s*s_add\w+ \S+ \S+ )\S+"
    r"(\n(?:(?:;.*\n)?.*\n){0,2}?\s*s_add\w+ \S+ \S+ )\S+"
)


def listings(image: bytes, symbols: Sequence[str], toolchain: Toolchain | None) -> dict[str, str]:
    """`image` is a code object. Where it has line tables, "; FILE:LINE" stands before that line's code.

    With no `toolchain`, the program is looked for on PATH and in ROCM_PATH.
    """
    program = llvm_tools.find(_NAME, toolchain)
    if program is None:
        fix = "run it in a rocm-shell, or install LLVM"
        raise UserError("tool-missing", f"a listing needs {_NAME}, and there is none", fix)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "code.o").write_bytes(image)
        Path(folder, "symbols").write_text(f"--disassemble-symbols={','.join(symbols)}")
        # Not --symbolize-operands: with it, a kernel's listing stops at its first label.
        argv = [program, "@symbols", "--line-numbers", "--no-show-raw-insn", "--no-leading-addr", "code.o"]
        result = process.run(argv, cwd=folder, timeout=600)
    if not result.ok:
        why = result.stderr.strip().partition("\n")[0]
        raise UserError(
            "tool-missing", f"{program} cannot read this code: {why}", "use the one from a later ROCm"
        )
    lines: dict[str, list[str]] = {}
    current: list[str] = []
    for line in result.stdout.splitlines():
        if heading := _HEADING.fullmatch(line):
            current = lines.setdefault(heading[1], [])
        else:
            current.append(line)
    return {symbol: _comparable(found) for symbol, found in lines.items()}


def _comparable(lines: list[str]) -> str:
    """With labels for addresses, and no padding at the end."""
    parsed = [(line, _INSTRUCTION.fullmatch(line)) for line in lines]
    instructions = [found for _, found in parsed if found]
    start = int(instructions[0][2], 16) if instructions else 0
    targets = sorted({start + int(found[3], 16) for found in instructions if found[3]})
    labels = {address: f"L{number}" for number, address in enumerate(targets)}
    kept = []
    for line, found in parsed:
        if found:
            kept += [f"{labels[at]}:"] if (at := int(found[2], 16)) in labels else []
            branch = found[3] and f"{found[1].rpartition(' ')[0]} {labels[start + int(found[3], 16)]}"
            kept.append(f"  {branch or found[1]}")
        elif _PLACE.fullmatch(line):
            kept.append(line)
    while kept and (kept[-1].strip() in ("s_nop 0", "s_code_end") or kept[-1].startswith(";")):
        kept.pop()
    return _ADDRESS.sub(r"\1<address>\2<address>", "\n".join(kept) + "\n")
