"""The GPU code in a program, library, object, archive or bundle. It needs no ROCm."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.binaries import demangle, effects
from rocmenv.binaries.containers import walk
from rocmenv.binaries.containers.span import Damaged, Unsupported
from rocmenv.binaries.device_elf import DeviceElf
from rocmenv.binaries.instructions import isa_of
from rocmenv.binaries.metadata import Metadata, Record
from rocmenv.gpu import archs

UNKNOWN_ARCH = "unknown"

_ROCM_NAMESPACES = {"rocprim", "hipcub", "thrust", "rocwmma", "rocrand_impl", "ck", "ck_tile", "hip_impl"}
# The inline namespace that marks these libraries even inside a namespace of the user's.
_VERSIONED_NAMESPACE = re.compile(r"(ROCPRIM|HIPCUB|THRUST)_\d+\w*_NS")
# An optimiser drops the hidden arguments that a kernel does not use, and HIP kernels use neither of these.
_UNUSED_HIDDEN = {"hidden_default_queue", "hidden_completion_action"}


@dataclass(frozen=True, slots=True)
class Kernel:
    symbol: str
    empty: bool
    """It takes explicit arguments and has no effect."""
    unoptimised: bool
    """Built at -O0, where even an empty body stores its arguments: `empty` may be False wrongly."""
    wave_size: int
    lds_bytes: int
    vgprs: int
    spills: int
    """Vector and scalar registers together."""
    neighbours: Sequence[str] = field(default=(), compare=False, repr=False)
    """The symbols of its code object, which are demangled together when a name is first needed."""

    @property
    def name(self) -> str:
        return demangle.name_of(self.symbol, self.neighbours)

    @property
    def template_name(self) -> str:
        """Qualified, and the same for all instances of a template."""
        return demangle.template_name(self.symbol, self.name)

    @property
    def bare_name(self) -> str:
        """With no namespace, template arguments or parameters."""
        return self.template_name.rpartition("::")[2]

    @property
    def from_rocm(self) -> bool:
        """Whether it comes from ROCm's own headers, which emit empty kernels on purpose."""
        *namespaces, _ = demangle.scopes(self.symbol)
        outermost = set(namespaces[:1])
        return bool(outermost & _ROCM_NAMESPACES) or any(map(_VERSIONED_NAMESPACE.fullmatch, namespaces))


@dataclass(frozen=True)
class CodeObject:
    file: str
    """The path as given, with an archive's member as in libx.a(x.o)."""
    arch: str
    """A target id, such as gfx90a:xnack+."""
    bitcode: bool = False
    """Not yet machine code (-fgpu-rdc before the device link, or SPIR-V), so it lists no kernels."""
    kernels: list[Kernel] = field(default_factory=list)


def read(path: Path) -> Iterator[CodeObject]:
    """Each code object in the file; none if it has only host code. Raises UserError if it cannot be read."""
    with _explained(path):
        for image in walk.images(path):
            if image.elf is None:
                yield CodeObject(image.file, image.target or UNKNOWN_ARCH, bitcode=True)
                continue
            with walk.inside(image.file.removeprefix(str(path))[1:-1]):
                found = _code_object(image, DeviceElf(image.elf))
            yield found


def images(path: Path) -> Iterator[tuple[str, bytes]]:
    """The target id and ELF file of each code object that is machine code."""
    with _explained(path):
        for image in walk.images(path):
            if image.elf is not None:
                device = DeviceElf(image.elf)
                yield _arch(image, device, Metadata(device.notes()).target), image.elf


def bitcode(path: Path) -> Iterator[tuple[str, bytes]]:
    """The target id and content of each code object that is yet to be linked."""
    with _explained(path):
        for image in walk.images(path):
            if image.bitcode and image.target:
                yield image.target, image.bitcode.read(0, image.bitcode.size, "bitcode")


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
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


def _code_object(image: walk.Image, device: DeviceElf) -> CodeObject:
    metadata = Metadata(device.notes())
    arch, symbols, kernels = _arch(image, device, metadata.target), list[str](), dict[str, Kernel]()
    for record in metadata.kernels():
        if (symbol := _symbol(record)) not in kernels:
            symbols.append(symbol)
            kernels[symbol] = _kernel(device, arch, symbol, record, symbols)
    return CodeObject(image.file, arch, kernels=list(kernels.values()))


def _symbol(record: Record) -> str:
    descriptor = record.get(".symbol")
    if not isinstance(descriptor, str):
        raise Damaged("a kernel's metadata has no symbol")
    return descriptor.removesuffix(".kd")


def _number(record: Record, key: str) -> int:
    value = record.get(key, 0)
    if not isinstance(value, int):
        raise Damaged(f"a kernel's {key} is not a number")
    return int(value)


def _argument_kinds(record: Record) -> set[str]:
    try:
        kinds = {argument[".value_kind"] for argument in record.get(".args", ())}
    except (TypeError, KeyError) as error:
        raise Damaged("a kernel's list of arguments is malformed") from error
    return set(map(str, kinds))


def _kernel(device: DeviceElf, arch: str, symbol: str, record: Record, symbols: list[str]) -> Kernel:
    kinds, isa, known = _argument_kinds(record), isa_of(arch), archs.facts(arch)
    empty = unoptimised = False
    if isa and not all(kind.startswith("hidden_") for kind in kinds):
        code = device.code(symbol, effects.LONGEST_EMPTY + 4, skips_preload=isa.major == 9)
        if code is not None:
            empty = effects.has_no_effect(isa, code)
            unoptimised = not empty and kinds >= _UNUSED_HIDDEN and effects.looks_unoptimised(code)
    return Kernel(
        symbol=symbol,
        empty=empty,
        unoptimised=unoptimised,
        wave_size=_number(record, ".wavefront_size") or (known.wave_size if known else 0),
        lds_bytes=_number(record, ".group_segment_fixed_size"),
        vgprs=_number(record, ".vgpr_count"),
        spills=_number(record, ".vgpr_spill_count") + _number(record, ".sgpr_spill_count"),
        neighbours=symbols,
    )
