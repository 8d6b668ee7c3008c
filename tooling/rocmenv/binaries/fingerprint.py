"""Digests that are equal for two kernels or objects only if the GPU would do the same with both."""

import hashlib

from rocmenv.binaries.containers import elf
from rocmenv.binaries.device_elf import DeviceElf
from rocmenv.binaries.instructions import words_of
from rocmenv.binaries.items import Item, Items, is_loaded
from rocmenv.binaries.kernel import stem
from rocmenv.binaries.metadata import Record

_ENTRY_OFFSET = slice(16, 24)
# Zeros, s_nop and s_code_end.
_PADDING = {0, 0xBF800000, 0xBF9F0000}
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
        whole.update(_of_sections(device))
    else:
        whole.update(_of_walk(items, reached))
    return whole.hexdigest()[:20]


def of_rest(device: DeviceElf, items: Items | None, kernels: list[str], metadata: list[bytes]) -> str:
    """Of what the walk from `kernels` misses, such as a function whose address the host hands over."""
    parts = list(metadata)
    if items is None:
        parts.append(_of_sections(device))
    else:
        functions = filter(None, map(device.function, kernels))
        covered = {
            (i.section, i.address, i.size) for each in functions for i in items.reached(each) or [each]
        }
        for item in items.everything():
            if (item.section, item.address, item.size) not in covered and _counts(items, item):
                reached = items.reached(item)
                name = stem(item.name.decode(errors="replace")).encode()
                parts.append(name + (_of_sections(device) if reached is None else _of_walk(items, reached)))
    return hashlib.sha256(b"".join(sorted(parts))).hexdigest()[:20] if parts else ""


def _counts(items: Items, item: Item) -> bool:
    """A descriptor is part of its kernel, and __hip_cuid_ only names the source's path."""
    if item.name:
        return not (item.name.endswith(b".kd") or item.name.startswith(b"__hip_cuid_"))
    content = items.content(item)
    if item.kind == elf.FUNCTION:
        return not _PADDING.issuperset(words_of(content))
    return any(content) or bool(items.links(item))


def _of_walk(items: Items, reached: list[Item]) -> bytes:
    numbers = {item: number for number, item in enumerate(reached)}
    return b"".join(_of_item(items, item, numbers) for item in reached)


def _of_sections(device: DeviceElf) -> bytes:
    whole = hashlib.sha256()
    for section in device.sections:
        if section.kind == elf.NOBITS:
            whole.update(b"%d" % section.size)
        elif section.kind == elf.RELA or is_loaded(section) or section.name.startswith(".got"):
            whole.update(section.read(device.file))
    return whole.digest()


def _without_name(argument: Record) -> Record:
    return {key: value for key, value in argument.items() if key != ".name"}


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
