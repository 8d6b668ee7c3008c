"""The two things that we need of LLVM bitcode, found without parsing it.

Bitcode is a stream of bits, so text in it starts at any of eight alignments: we try each.
"""

import re
from collections.abc import Iterator

from rocmenv.binaries.containers import bundle
from rocmenv.binaries.containers.span import Span

MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")

# Function attributes come before the module's code and constants.
_ATTRIBUTES_WITHIN = 1 << 20
_LONGEST_VALUE = 4096
_EMBEDS = b"llvm.embedded.object"
_TRIPLE = re.compile(r"amdgpu(\d+)(?:\.([0-9a-f]{1,2}))?-amd-amdhsa")
_BUNDLE_START = re.compile(
    bundle.PLAIN + rb".\0{7}|CCOB[\x01-\x03]\0[\0\x01]\0|\x10\xff\x10\xad[\x01\x02]\0{3}", re.DOTALL
)


def target(data: bytes) -> str | None:
    """The target id of device bitcode; None for a host's."""
    shifts = list(_alignments(data[:_ATTRIBUTES_WITHIN]))
    cpu = _attribute(shifts, "target-cpu")
    # A host object may hold a device's bitcode, triple and all.
    processor = bundle.target_of(cpu) if cpu or _EMBEDS in data else _of_triple(shifts)
    if processor is None:
        return None
    stated = set(re.findall(r"([+-])(sramecc|xnack)\b(?!-)", _attribute(shifts, "target-features")))
    return ":".join([processor, *sorted(name + sign for sign, name in stated)])


def embedded_bundles(data: bytes) -> Iterator[Span]:
    """Where bundles start in a host object built with -flto, which keeps them as constants."""
    if b"__hip_" not in data and _EMBEDS not in data:
        return
    for shifted in _alignments(data):
        if found := _BUNDLE_START.search(shifted):
            yield Span.of_bytes(shifted[found.start() :])


def _alignments(data: bytes) -> Iterator[bytes]:
    number = int.from_bytes(data, "little")
    return ((number >> shift).to_bytes(len(data), "little") for shift in range(8))


def _of_triple(shifts: list[bytes]) -> str | None:
    """LLVM 24 names the processor there alone: amdgpu9.0a is gfx90a, and amdgpu9.4 is gfx9-4-generic."""
    for start in ("amdgpu1", "amdgpu9", "amdgpu8"):
        if found := _TRIPLE.match(_text(_bits_from(shifts, start))):
            major, rest = found[1], found[2] or ""
            if len(rest) == 2:
                return f"gfx{major}{rest}"
            return f"gfx{major}-{rest}-generic" if rest else f"gfx{major}-generic"
    return None


def _attribute(shifts: list[bytes], key: str) -> str:
    """A string attribute's value. The NUL that closes its key takes one group of six bits."""
    return _text(_bits_from(shifts, key) >> 12 * len(key) + 6)


def _bits_from(shifts: list[bytes], text: str) -> int:
    """What starts with `text`, whose characters take two groups of six bits; 0 if nothing does."""
    groups = (ord(letter) & 31 | 32 | ord(letter) >> 5 << 6 for letter in text)
    whole_bytes = 12 * len(text) // 8
    encoded = sum(group << 12 * index for index, group in enumerate(groups))
    pattern = encoded.to_bytes(whole_bytes + 1, "little")[:whole_bytes]
    for data in shifts:
        if (start := data.find(pattern)) >= 0:
            return int.from_bytes(data[start : start + _LONGEST_VALUE], "little")
    return 0


def _text(bits: int) -> str:
    value = ""
    while bits & 32:
        value += chr(bits & 31 | (bits >> 6 & 31) << 5)
        bits >>= 12
    return value
