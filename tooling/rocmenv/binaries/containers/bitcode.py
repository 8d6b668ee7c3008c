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
_BUNDLE_START = re.compile(
    bundle.PLAIN + rb".\0{7}|CCOB[\x01-\x03]\0[\0\x01]\0|\x10\xff\x10\xad\x01\0{3}", re.DOTALL
)


def target(data: bytes) -> str | None:
    """The target id of device bitcode; None for a host's."""
    shifts = list(_alignments(data[:_ATTRIBUTES_WITHIN]))
    processor = bundle.target_of(_attribute(shifts, "target-cpu"))
    if processor is None:
        return None
    stated = set(re.findall(r"([+-])(sramecc|xnack)\b(?!-)", _attribute(shifts, "target-features")))
    return ":".join([processor, *sorted(name + sign for sign, name in stated)])


def embedded_bundles(data: bytes) -> Iterator[Span]:
    """Where bundles start in a host object built with -flto, which keeps them as constants."""
    if b"__hip_" not in data and b"llvm.embedded.object" not in data:
        return
    for shifted in _alignments(data):
        if found := _BUNDLE_START.search(shifted):
            yield Span.of_bytes(shifted[found.start() :])


def _alignments(data: bytes) -> Iterator[bytes]:
    number = int.from_bytes(data, "little")
    return ((number >> shift).to_bytes(len(data), "little") for shift in range(8))


def _attribute(shifts: list[bytes], key: str) -> str:
    """A string attribute's value. Characters take two groups of six bits, and the closing NUL one."""
    groups = (ord(letter) & 31 | 32 | ord(letter) >> 5 << 6 for letter in key)
    key_bits = 12 * len(key)
    encoded = sum(group << 12 * index for index, group in enumerate(groups))
    pattern = encoded.to_bytes(key_bits // 8 + 1, "little")[: key_bits // 8]
    for data in shifts:
        if (start := data.find(pattern)) >= 0:
            bits = int.from_bytes(data[start : start + _LONGEST_VALUE], "little") >> key_bits + 6
            value = ""
            while bits & 32:
                value += chr(bits & 31 | (bits >> 6 & 31) << 5)
                bits >>= 12
            return value
    return ""
