"""A digest that is equal for two kernels only if the GPU would do the same with both."""

import hashlib

from rocmenv.binaries.containers import elf
from rocmenv.binaries.device_elf import DeviceElf
from rocmenv.binaries.items import Item, Items
from rocmenv.binaries.kernel import stem
from rocmenv.binaries.metadata import Record

_ENTRY_OFFSET = slice(16, 24)
_ONLY_NAMES = (".name", ".symbol")


def of(device: DeviceElf, items: Items | None, symbol: str, record: Record) -> str:
    """It covers the launch attributes, the instructions, and the functions and data that they lead to."""
    descriptor = bytearray(device.descriptor(symbol))
    del descriptor[_ENTRY_OFFSET]
    attributes = {key: value for key, value in record.items() if key not in _ONLY_NAMES}
    attributes[".args"] = [_without_name(argument) for argument in record.get(".args", ())]
    whole = hashlib.sha256(bytes(descriptor) + repr(sorted(attributes.items())).encode())
    function = device.function(symbol)
    reached = items.reached(function) if items and function else None
    if items is None or reached is None:
        # In doubt, any change to the object is a change to this kernel.
        for section in device.sections:
            if section.kind == elf.RELA or (section.flags & elf.ALLOCATED and _holds_content(section)):
                whole.update(section.read(device.file))
    else:
        numbers = {item: number for number, item in enumerate(reached)}
        for item in reached:
            whole.update(_of_item(items, item, numbers))
    return whole.hexdigest()[:20]


def _without_name(argument: Record) -> Record:
    return {key: value for key, value in argument.items() if key != ".name"}


def _holds_content(section: elf.Section) -> bool:
    return section.name.startswith((".text", ".rodata", ".data", ".got"))


def _of_item(items: Items, item: Item, numbers: dict[Item, int]) -> bytes:
    content, links = bytearray(items.content(item)), items.links(item) or []
    for link in links:
        for at in link.at:
            content[at : at + 4] = bytes(4)
    # A variable is known by its name, as two with equal content are still two. A function is not.
    name = "" if item.kind == elf.FUNCTION else stem(item.name.decode(errors="replace"))
    size = item.size if item.name else 0
    targets = [(link.at[0], numbers[link.target], link.offset) for link in links]
    return hashlib.sha256(repr((name, size, targets)).encode() + content.rstrip(b"\0")).digest()
