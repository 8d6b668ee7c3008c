"""Links -fgpu-rdc output, which is only bitcode, into machine code that can be judged."""

import hashlib
import os
import shlex
from pathlib import Path

from rocmenv.base import cache
from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.cache.inputs import Files, Trace
from rocmenv.building.work import Outcome
from rocmenv.gpu import archs


def unpacked(builder: Builder, path: Path, arch: str) -> list[tuple[str, Path]]:
    """The bitcode for `arch` in `path`, each with its target id, in a file of its own."""
    from rocmenv.binaries import code_objects

    found = []
    for target, content in code_objects.bitcode(path):
        if archs.serves(target, arch):
            with cache.explained():
                file = builder.store.work.shared_folder(hashlib.sha256(content).hexdigest()[:32]) / "code.bc"
                cache.write(file, content)
            found.append((target, file))
    return found


def link_programs(builder: Builder, inputs: list[tuple[Path, Path]], arch: str, timeout: float) -> Outcome:
    """Link the (name, bitcode) of what may be several programs, each with its own definition of a symbol."""
    name, files = inputs[0][0], [file for _, file in inputs]
    whole = link(builder, name, files, arch, timeout)
    if not whole.has_duplicates:
        return whole
    whole = link(builder, name, files, arch, timeout, "--allow-multiple-definition")
    if whole.failed:
        return whole
    # That link kept one kernel of each name, so the kernels are judged file by file.
    parts = [link(builder, each, [file], arch, timeout, "--noinhibit-exec") for each, file in inputs]
    return Outcome(
        [f for part in parts for f in part.findings], [c for part in parts for c in part.code], is_link=True
    )


def link(
    builder: Builder, name: Path, inputs: list[Path], arch: str, timeout: float, leniency: str = ""
) -> Outcome:
    """The code of `inputs`, reported as that of `name`. `leniency` is an option for the linker."""
    if arch == archs.SPIRV:  # It has no machine code to judge.
        return Outcome()
    # A plain cross link, since the new offload driver plans no job for a device-only one.
    command = [
        *builder.toolchain.clang,
        "--target=amdgcn-amd-amdhsa",
        f"-mcpu={arch}",
        "-nogpulib",
        "-nostdlib",
    ]
    command += ["-flto", "-O3", "-w", "-Qunused-arguments"]
    for word in filter(None, ["-plugin-opt=-amdgpu-internalize-symbols", leniency, *map(str, inputs)]):
        command += ["-Xlinker", word]

    def make(scratch: Path) -> ToolResult:
        made = builder.run([*command, "-o", scratch / "linked.o"], scratch, timeout, scratch)
        if made.ok:
            builder.read_code(made, scratch / "linked.o")
        if made.ok and not made.code:
            made.status, made.log = 1, f"{made.log}error: the device link wrote no GPU code\n"
        made.trace = Trace([], [], [])
        return made

    # Read afresh: a build of this very run has just written them.
    files = Files()
    made = builder.cached([command, builder.isa, [files.digest(str(path)) for path in inputs]], name, make)
    findings = builder.findings(made, shlex.join([*command, "-o", os.devnull]), name.parent)
    return Outcome(
        findings,
        [(str(name), made.code)],
        cached=made.cached,
        is_link=True,
        has_duplicates="duplicate symbol" in made.log,
    )
