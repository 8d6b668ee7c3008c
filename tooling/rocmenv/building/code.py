"""What judging needs to know of GPU code, in a form that can be cached."""

import dataclasses
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from rocmenv.binaries.kernel import Kernel
from rocmenv.toolchain.model import Toolchain

_STORED = [field.name for field in dataclasses.fields(Kernel) if field.name != "neighbours"]


class Code(NamedTuple):
    arch: str
    kernels: list[Kernel]
    bitcode: bool = False
    part: str = ""
    """Equal for the code that one source gave, within one built file."""
    rest: str = ""
    """A digest of what no kernel leads to."""

    def stored(self) -> list[Any]:
        rows = [[getattr(kernel, name) for name in _STORED] for kernel in self.kernels]
        return [self.arch, rows, self.bitcode, self.part, self.rest]

    @classmethod
    def restored(cls, stored: list[Any]) -> "Code":
        arch, rows, bitcode, part, rest = stored
        symbols = [row[0] for row in rows]
        kernels = [Kernel(**dict(zip(_STORED, row, strict=True)), neighbours=symbols) for row in rows]
        return cls(arch, kernels, bitcode, part, rest)


def read(path: Path) -> list[Code]:
    # Imported here: a run that is wholly cached reads no code.
    from rocmenv.binaries import code_objects

    return [
        Code(
            code.arch,
            code.kernels,
            code.bitcode,
            f"{code.file.removeprefix(str(path))}@{code.bundle}",
            code.rest,
        )
        for code in code_objects.read(path, fingerprints=True)
    ]


def with_listings(codes: list[Code], path: Path, glob: str, toolchain: Toolchain | None) -> list[Code]:
    """`codes`, which are those of `path`, with the disassembly of the kernels whose bare name matches."""
    from rocmenv.binaries import code_objects
    from rocmenv.toolchain import disassembler

    images = code_objects.images(path)
    result = []
    for code in codes:
        image = b"" if code.bitcode else next(images)[1]
        wanted = [kernel.symbol for kernel in code.kernels if fnmatchcase(kernel.bare_name, glob)]
        listings = disassembler.listings(image, wanted, toolchain) if wanted else {}
        kernels = [
            dataclasses.replace(kernel, listing=listings.get(kernel.symbol, "")) for kernel in code.kernels
        ]
        result.append(code._replace(kernels=kernels))
    return result


def launched(path: Path) -> list[str]:
    """The symbols of the kernels that the host code in `path` registers."""
    from rocmenv.binaries import registered

    return [symbol for symbols in registered.read(path).values() for symbol in symbols]


def cannot_fail_to_link(path: Path) -> bool:
    from rocmenv.binaries.containers.span import Damaged, Unsupported
    from rocmenv.binaries.device_elf import DeviceElf

    try:
        return DeviceElf(path.read_bytes()).cannot_fail_to_link()
    except (OSError, Damaged, Unsupported):
        return False
