"""Works out a kernel's figures from its metadata and its machine code."""

from rocmenv.binaries import effects, fingerprint, matrix_ops, mix, occupancy, stubs
from rocmenv.binaries.containers import elf
from rocmenv.binaries.containers.span import Damaged
from rocmenv.binaries.device_elf import DeviceElf
from rocmenv.binaries.instructions import isa_of
from rocmenv.binaries.items import Item, Items
from rocmenv.binaries.kernel import Kernel
from rocmenv.binaries.metadata import Record
from rocmenv.gpu import archs

# An optimiser drops the hidden arguments that a kernel does not use, and HIP kernels use neither of these.
_UNUSED_HIDDEN = {"hidden_default_queue", "hidden_completion_action"}
_PRELOAD_FIELD = slice(58, 60)
_PRELOAD_PROLOGUE = 256


class KernelReader:
    """For the kernels of one code object."""

    def __init__(self, device: DeviceElf, arch: str, fingerprints: bool) -> None:
        self.arch = arch
        self._device, self._fingerprints = device, fingerprints
        self._isa, self._facts = isa_of(arch), archs.facts(arch)
        self._items = Items(device, self._isa) if self._isa else None
        self._stubs = stubs.Stubs(self._items, self._isa) if self._items and self._isa else None
        self._symbols: list[str] = []
        self._matrix_ops: dict[Item, int] = {}
        self._mixes: dict[Item, list[int]] = {}

    def kernel(self, symbol: str, record: Record) -> Kernel:
        self._symbols.append(symbol)
        device, isa, kinds = self._device, self._isa, _argument_kinds(record)
        function, descriptor = device.function(symbol), device.descriptor(symbol)
        empty = stub = unoptimised = False
        reads_arguments = True
        if isa and self._stubs and function and not all(kind.startswith("hidden_") for kind in kinds):
            code = device.content(function)
            # With preloaded arguments, the first 256 bytes are for old firmware alone, and may be a trap.
            if isa.major == 9 and any(descriptor[_PRELOAD_FIELD]):
                code = code[_PRELOAD_PROLOGUE:]
            empty = effects.has_no_effect(isa, code)
            unoptimised = not empty and kinds >= _UNUSED_HIDDEN and effects.looks_unoptimised(code)
            stub = not (empty or unoptimised) and self._stubs.is_stub(function, code)
            reads_arguments = not stub or stubs.reads_arguments(
                isa, code, descriptor, _explicit_bytes(record)
            )
        needs = occupancy.Needs(
            wave_size=_number(record, ".wavefront_size") or (self._facts.wave_size if self._facts else 0),
            sgprs=_number(record, ".sgpr_count"),
            lds_bytes=_number(record, ".group_segment_fixed_size"),
            most_threads=_number(record, ".max_flat_workgroup_size"),
            descriptor=descriptor,
        )
        vector_spills = _number(record, ".vgpr_spill_count")
        scratch_bytes = _number(record, ".private_segment_fixed_size")
        return Kernel(
            symbol=symbol,
            empty=empty,
            unoptimised=unoptimised,
            wave_size=needs.wave_size,
            lds_bytes=needs.lds_bytes,
            vgprs=_number(record, ".vgpr_count"),
            spills=vector_spills + _number(record, ".sgpr_spill_count"),
            vector_spills=vector_spills,
            sgprs=needs.sgprs,
            scratch_bytes=scratch_bytes,
            occupancy=occupancy.of(self.arch, needs),
            matrix_ops=self._count_matrix_ops(function),
            code_bytes=function.size if function else 0,
            stub=stub,
            reads_arguments=reads_arguments,
            most_threads=needs.most_threads,
            fingerprint=fingerprint.of(device, self._items, symbol, record) if self._fingerprints else "",
            mix=self._count_classes(function, bool(scratch_bytes)) if self._fingerprints else (),
            neighbours=self._symbols,
        )

    def rest(self, metadata: list[bytes]) -> str:
        """Once every kernel has been read."""
        return fingerprint.of_rest(self._device, self._items, self._symbols, metadata)

    def _count_matrix_ops(self, kernel: Item | None) -> int | None:
        if self._isa is None or self._items is None:
            return None
        if kernel is None or (self._facts and not self._facts.matrix):
            return 0
        functions = _functions(self._items, kernel)
        for function in functions:
            if function not in self._matrix_ops:
                self._matrix_ops[function] = matrix_ops.count(self._isa, self._items.content(function))
        return sum(self._matrix_ops[function] for function in functions)

    def _count_classes(self, kernel: Item | None, has_scratch: bool) -> list[int]:
        if self._isa is None or self._items is None or kernel is None:
            return []
        functions = _functions(self._items, kernel)
        for function in functions:
            if function not in self._mixes:
                self._mixes[function] = mix.count(self._isa, self._items.content(function), has_scratch)
        return list(map(sum, zip(*map(self._mixes.__getitem__, functions), strict=True)))


def _functions(items: Items, kernel: Item) -> list[Item]:
    return [item for item in items.reached(kernel) or [kernel] if item.kind == elf.FUNCTION]


def _number(record: Record, key: str) -> int:
    value = record.get(key, 0)
    if not isinstance(value, int):
        raise Damaged(f"a kernel's {key} is not a number")
    return int(value)


def _explicit_bytes(record: Record) -> int:
    explicit = (each for each in record[".args"] if not str(each[".value_kind"]).startswith("hidden_"))
    return max(_number(each, ".offset") + _number(each, ".size") for each in explicit)


def _argument_kinds(record: Record) -> set[str]:
    try:
        kinds = {argument[".value_kind"] for argument in record.get(".args", ())}
    except (TypeError, KeyError) as error:
        raise Damaged("a kernel's list of arguments is malformed") from error
    return set(map(str, kinds))
