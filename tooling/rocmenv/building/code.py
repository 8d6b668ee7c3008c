"""What judging needs to know of GPU code: small enough to cache, and to hold for thousands of files."""

from pathlib import Path
from typing import NamedTuple


class EmptyKernel(NamedTuple):
    name: str
    bare_name: str
    template_name: str


class Code(NamedTuple):
    arch: str
    kernels: int
    empty: list[EmptyKernel]
    unoptimised: int
    bitcode: bool


def read(path: Path) -> list[Code]:
    # Imported here: a run that is wholly cached reads no code.
    from rocmenv.binaries import code_objects

    found = []
    for code in code_objects.read(path):
        own = [kernel for kernel in code.kernels if not kernel.from_rocm]
        empty = [EmptyKernel(k.name, k.bare_name, k.template_name) for k in own if k.empty]
        found.append(Code(code.arch, len(code.kernels), empty, sum(k.unoptimised for k in own), code.bitcode))
    return found


def cannot_fail_to_link(path: Path) -> bool:
    from rocmenv.binaries.containers.span import Damaged, Unsupported
    from rocmenv.binaries.device_elf import DeviceElf

    try:
        return DeviceElf(path.read_bytes()).cannot_fail_to_link()
    except (OSError, Damaged, Unsupported):
        return False
