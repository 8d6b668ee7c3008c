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
_LABEL = re.compile(r"\bL\d+\b")
# An offset from the program counter, which changes when anything moves.
_ADDRESS = re.compile(
    r"(s_getpc_b64 .*\n(?:.*\n){0,2}?\s*s_add\w+ \S+ \S+ )\S+(\n(?:.*\n){0,2}?\s*s_add\w+ \S+ \S+ )\S+"
)


def listings(image: bytes, symbols: Sequence[str], toolchain: Toolchain | None) -> dict[str, str]:
    """`image` is a code object. With no `toolchain`, the program is looked for on PATH and in ROCM_PATH."""
    program = llvm_tools.find(_NAME, toolchain)
    if program is None:
        fix = "run it in a rocm-shell, or install LLVM"
        raise UserError("tool-missing", f"--isa needs {_NAME}, and there is none", fix)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "code.o").write_bytes(image)
        Path(folder, "symbols").write_text(f"--disassemble-symbols={','.join(symbols)}")
        argv = [
            program,
            "@symbols",
            "--symbolize-operands",
            "--no-show-raw-insn",
            "--no-leading-addr",
            "code.o",
        ]
        result = process.run(argv, cwd=folder, timeout=600)
    if not result.ok:
        why = result.stderr.strip().partition("\n")[0]
        raise UserError(
            "tool-missing", f"{program} cannot read this code: {why}", "use the one from a later ROCm"
        )
    lines: dict[str, list[str]] = {}
    current: list[str] = []
    for line in result.stdout.splitlines():
        heading = _HEADING.fullmatch(line)
        if heading and heading[1] in symbols:
            current = lines.setdefault(heading[1], [])
        elif heading:
            current.append(f"{heading[1]}:")
        elif line.startswith("\t") and line.strip() != "...":
            current.append("  " + line.partition("//")[0].strip())
    return {symbol: _comparable(found) for symbol, found in lines.items()}


def _comparable(lines: list[str]) -> str:
    while lines and lines[-1].strip() in ("s_nop 0", "s_code_end"):
        lines.pop()
    labels: dict[str, str] = {}
    text = _LABEL.sub(lambda found: labels.setdefault(found[0], f"L{len(labels)}"), "\n".join(lines) + "\n")
    return _ADDRESS.sub(r"\1<address>\2<address>", text)
