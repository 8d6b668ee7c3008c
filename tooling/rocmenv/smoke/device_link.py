"""Links -fgpu-rdc output, which is only bitcode, into machine code that can be judged."""

import os
import shlex
from pathlib import Path

from rocmenv.gpu import archs
from rocmenv.smoke.builder import Builder, Made
from rocmenv.smoke.caching.witness import Files, Trace
from rocmenv.smoke.code import Code
from rocmenv.smoke.work import Outcome


def is_bitcode_for(arch: str, codes: list[Code]) -> bool:
    own = [code for code in codes if archs.serves(code.arch, arch)]
    return bool(own) and all(code.bitcode for code in own)


def link(
    builder: Builder, name: Path, inputs: list[Path], arch: str, timeout: float, one_program: bool
) -> Outcome:
    """The code of `inputs`, reported as that of `name`. Several programs may define a symbol each."""
    command = [*builder.toolchain.clang, "-fgpu-rdc", "--hip-link", f"--offload-arch={arch}", "-O3", "-w"]
    command += ["--cuda-device-only", "--no-gpu-bundle-output"]
    command += [] if one_program else ["-Xoffload-linker", "--allow-multiple-definition"]
    command += [str(path) for path in inputs]

    def make(scratch: Path) -> Made:
        made = builder.run([*command, "-o", scratch / "linked.o"], scratch, timeout, scratch)
        if made.ok:
            made.read_code(scratch / "linked.o")
        if made.ok and not made.code:
            made.status, made.log = 1, f"{made.log}error: the device link wrote no GPU code\n"
        made.trace = Trace([], [], [])
        return made

    # Read afresh: a build of this very run has just written them.
    files = Files()
    made = builder.cached([command, [files.digest(str(path)) for path in inputs]], name, make)
    findings = builder.findings(made, shlex.join([*command, "-o", os.devnull]), name.parent)
    return Outcome(findings, [(str(name), made.code)], cached=made.cached)
