"""Small binaries written from the formats' descriptions, for shapes that today's compiler does not make."""

import struct
import zlib

import msgpack
import zstandard

AMDGPU, X86_64 = 224, 62
END = [0xBFB00000]  # gfx11: s_endpgm
STORE = [0xDC6A0000, 0x00000100]  # gfx11: global_store_b32 v0, v1, s[0:1]


def elf(sections, machine=X86_64, flags=0):
    """`sections` are (name, type, content, link)."""
    names = b"\0" + b"".join(name.encode() + b"\0" for name, *_ in sections) + b".shstrtab\0"
    body, table = b"", bytes(64)
    for name, kind, content, link in (*sections, (".shstrtab", 3, names, 0)):
        at = names.index(name.encode() + b"\0")
        table += struct.pack("<IIQQQQI20x", at, kind, 0, 0, 64 + len(body), len(content), link)
        body += content
    header = b"\x7fELF\2\1\1\x40\3".ljust(16, b"\0")
    count = len(sections) + 2
    fields = 1, machine, 1, 0, 0, 64 + len(body), flags, 64, 0, 0, 64, count, count - 1
    return header + struct.pack("<HHIQQQIHHHHHH", *fields) + body + table


def note(document, owner=b"AMDGPU\0", kind=32):
    data = document if isinstance(document, bytes) else msgpack.packb(document)
    padded = (part + bytes(-len(part) % 4) for part in (owner, data))
    return struct.pack("<III", len(owner), len(data), kind) + b"".join(padded)


def record(symbol, **changes):
    fields = {"symbol": f"{symbol}.kd", "args": [{".value_kind": "global_buffer"}], "wavefront_size": 32}
    return {f".{key}": value for key, value in (fields | changes).items()}


def code_object(arch="gfx1100", kernels=None, notes=None, flags=0, sized=True, preload=0):
    """`kernels` maps symbols to words of machine code."""
    kernels = {"stub": END, "real": STORE + END} if kernels is None else kernels
    text, names, symbols = b"", b"\0", bytes(24)
    for symbol, words in kernels.items():
        symbols += struct.pack("<IBxHQQ", len(names), 0x12, 1, len(text), 4 * len(words) * sized)
        names += symbol.encode() + b"\0"
        symbols += struct.pack("<IBxHQQ", len(names), 0x11, 2, 0, 64)
        names += symbol.encode() + b".kd\0"
        text += struct.pack(f"<{len(words)}I", *words)
    if notes is None:
        listed = [record(symbol) for symbol in kernels]
        notes = note({"amdhsa.target": f"amdgcn-amd-amdhsa--{arch}", "amdhsa.kernels": listed})
    descriptor = struct.pack("<58xH4x", preload)
    sections = [(".text", 1, text, 0), (".rodata", 1, descriptor, 0), (".note", 7, notes, 0)]
    return elf([*sections, (".symtab", 2, symbols, 5), (".strtab", 3, names, 0)], AMDGPU, flags)


def bundle(*archs, images=None):
    images = {arch: code_object(arch) for arch in archs} | (images or {})
    entries = {b"host-x86_64-unknown-linux-gnu-": b""}
    entries |= {f"hipv4-amdgcn-amd-amdhsa--{arch}".encode(): image for arch, image in images.items()}
    head, body = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries)), b""
    start = len(head) + sum(24 + len(label) for label in entries)
    for label, image in entries.items():
        head += struct.pack("<QQQ", start + len(body), len(image), len(label)) + label
        body += image
    return head + body


def compressed(data, version=3, method="zstd", claims=None):
    packed = zlib.compress(data) if method == "zlib" else zstandard.compress(data)
    layout = {1: "<I8x", 2: "<II8x", 3: "<QQ8x"}[version]
    sizes = 8 + struct.calcsize(layout) + len(packed), len(data) if claims is None else claims
    head = b"CCOB" + struct.pack("<HH", version, method == "zstd")
    return head + struct.pack(layout, *sizes[version == 1 :]) + packed


def host(*bundles, gap=0):
    return elf([(".hip_fatbin", 1, bytes(gap).join(bundles), 0)])


def archive(members):
    out = b"!<arch>\n"
    for name, content in members:
        out += f"{name:<48}{len(content):<10}`\n".encode() + content + b"\n" * (len(content) % 2)
    return out
