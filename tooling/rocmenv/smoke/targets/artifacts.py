"""Inspects what a project's own build made."""

from pathlib import Path

from rocmenv.errors import UserError
from rocmenv.findings import Finding
from rocmenv.smoke import code, device_link
from rocmenv.smoke.builder import Builder
from rocmenv.smoke.work import Outcome


def inspect(builder: Builder, built: dict[Path, Path], arch: str, timeout: float) -> Outcome:
    """The code in each file of `built`, under the name that it maps to. Bitcode is linked first."""
    found, bitcode = [], []
    for path, name in built.items():
        try:
            codes = code.read(path)
        except UserError as error:
            return Outcome([Finding.of(error)])
        if device_link.is_bitcode_for(arch, codes):
            bitcode.append(path)
        else:
            found.append((str(name), codes))
    if not bitcode:
        return Outcome(code=found)
    linked = device_link.link(builder, built[bitcode[0]], bitcode, arch, timeout, one_program=False)
    return Outcome(linked.findings, [*found, *linked.code])


def no_gpu_code(message: str, fix: str) -> Finding:
    return Finding(code="no-gpu-code", message=message, fix=fix)
