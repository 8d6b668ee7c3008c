"""The GPU code in a program, library, object, archive or bundle. It needs no ROCm."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.binaries.containers import walk
from rocmenv.binaries.containers.span import Damaged, Unsupported
from rocmenv.binaries.device_elf import DeviceElf
from rocmenv.binaries.kernel import Kernel
from rocmenv.binaries.kernel_reader import KernelReader
from rocmenv.binaries.metadata import Metadata, Record

UNKNOWN_ARCH = "unknown"


@dataclass(frozen=True)
class CodeObject:
    file: str
    """The path as given, with an archive's member as in libx.a(x.o)."""
    arch: str
    """A target id, such as gfx90a:xnack+."""
    bitcode: bool = False
    """Not yet machine code (-fgpu-rdc before the device link, or SPIR-V), so it lists no kernels."""
    kernels: list[Kernel] = field(default_factory=list)
    bundle: int = 0
    """Equal for the code objects that one source file gave, among those of one `file`."""
    rest: str = ""
    """With fingerprints: one of the functions and data that no kernel leads to, if there are any."""


def read(path: Path, *, fingerprints: bool = False) -> Iterator[CodeObject]:
    """Each code object in the file; none if it has only host code. Raises UserError if it cannot be read."""
    with explained(path):
        for image in walk.images(path):
            if image.elf is None:
                yield CodeObject(image.file, image.target or UNKNOWN_ARCH, bitcode=True, bundle=image.bundle)
                continue
            with walk.inside(image.file.removeprefix(str(path))[1:-1]):
                found = _code_object(image, DeviceElf(image.elf), fingerprints)
            yield found


def images(path: Path) -> Iterator[tuple[str, bytes]]:
    """The target id and ELF file of each code object that is machine code."""
    with explained(path):
        for image in walk.images(path):
            if image.elf is not None:
                device = DeviceElf(image.elf)
                yield _arch(image, device, Metadata(device.notes()).target), image.elf


def bitcode(path: Path) -> Iterator[tuple[str, bytes]]:
    """The target id and content of each code object that is yet to be linked."""
    with explained(path):
        for image in walk.images(path):
            if image.bitcode and image.target:
                yield image.target, image.bitcode.read(0, image.bitcode.size, "bitcode")


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except walk.NotABinary as error:
        fix = "name a built file: a program, library, object, archive or code object"
        raise UserError("not-a-binary", f"{path} {error}", fix) from error
    except Damaged as error:
        raise UserError("binary-damaged", f"{path} is damaged: {error}", "build or copy it again") from error
    except Unsupported as error:
        fix = "inspect the objects that it was made from, or unpack it with `llvm-objdump --offloading`"
        raise UserError("binary-unsupported", f"{path} cannot be read: {error}", fix) from error
    except OSError as error:
        message = f"cannot read {error.filename or path}: {error.strerror or error}"
        raise UserError("io-error", message, "check the path and its permissions") from error


def _arch(image: walk.Image, device: DeviceElf, stated: str | None) -> str:
    """The code's own word comes before its container's label."""
    return stated or device.target() or image.target or UNKNOWN_ARCH


def _code_object(image: walk.Image, device: DeviceElf, fingerprints: bool) -> CodeObject:
    metadata = Metadata(device.notes())
    reader = KernelReader(device, _arch(image, device, metadata.target), fingerprints)
    kernels: dict[str, Kernel] = {}
    for record in metadata.kernels():
        if (symbol := _symbol(record)) not in kernels:
            kernels[symbol] = reader.kernel(symbol, record)
    rest = reader.rest(metadata.others) if fingerprints else ""
    return CodeObject(image.file, reader.arch, kernels=list(kernels.values()), bundle=image.bundle, rest=rest)


def _symbol(record: Record) -> str:
    descriptor = record.get(".symbol")
    if not isinstance(descriptor, str):
        raise Damaged("a kernel's metadata has no symbol")
    return descriptor.removesuffix(".kd")
