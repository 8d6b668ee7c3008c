"""The disassembly of a unit's kernels, with source lines.

What is judged is built with no line tables. They come from a second compile, and only for a kernel whose
code it has left as it was.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from rocmenv.binaries.kernel import Kernel
from rocmenv.building import code
from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.unit import Unit


def of(builder: Builder, unit: Unit, kernels: Sequence[Kernel]) -> dict[str, str]:
    """By symbol."""
    # Line tables name each file by its real place, where it can be read.
    places = [f"-fdebug-prefix-map={folder}={folder}" for folder in unit.path_map.folders]
    found: dict[str, str] = {}
    for options in (["-gline-tables-only", *places], []):
        left = {kernel.symbol: kernel.fingerprint for kernel in kernels if kernel.symbol not in found}
        again = _compiled(builder, unit, options, sorted(left)) if left else []
        found |= {each.symbol: each.listing for each in again if each.fingerprint == left[each.symbol]}
    return found


def _compiled(builder: Builder, unit: Unit, options: list[str], symbols: list[str]) -> list[Kernel]:
    def make(scratch: Path) -> ToolResult:
        from rocmenv.toolchain import disassembler

        output = scratch / "code.o"
        made = unit.invoke(builder, [*options, "-w", "-c", *unit.input(), "-o", str(output)], scratch)
        if made.trace:
            made.trace.read.append(str(unit.source))
        for each in code.read(output) if made.ok else ():
            texts = disassembler.listings(output.read_bytes(), symbols, builder.toolchain)
            kernels = [
                dataclasses.replace(k, listing=texts[k.symbol]) for k in each.kernels if k.symbol in texts
            ]
            made.code.append(each._replace(kernels=kernels))
        return made

    key = ["listings", unit.command(builder), unit.input(), unit.cwd, options, symbols]
    made = builder.cached(key, unit.source.parent, make, unit.path_map)
    return [kernel for each in made.code for kernel in each.kernels]
