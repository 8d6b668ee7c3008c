"""In a test's process: gives Triton's launches to the HIP runtime, which runs on the emulator."""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import front_end

if TYPE_CHECKING:
    from .session import Session

# The emulator takes about a second for so many.
_MOST_ELEMENTS, _MOST_PROGRAMS = 150_000, 4096
_FORMATS = {"i1": "b", "u1": "B", "i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I"}
_FORMATS |= {"i64": "q", "u64": "Q", "fp16": "e", "fp32": "f", "f32": "f", "fp64": "d"}


def install(session: Session, triton: Any) -> None:
    @functools.cache
    def runtime() -> ctypes.CDLL:
        ctypes.CDLL(session.settings["runtime"], ctypes.RTLD_GLOBAL)
        return ctypes.CDLL(None)  # Where the sanitizer comes first.

    def call(name: str, *arguments: Any) -> None:
        if status := getattr(runtime(), name)(*arguments):
            raise RuntimeError(f"{name} failed with status {status}")

    def load_binary(name: str, code: bytes, *_: Any) -> tuple[Any, ...]:
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        call("hipModuleLoadData", ctypes.byref(module), code)
        call("hipModuleGetFunction", ctypes.byref(function), module, name.encode())
        return module, function, 64, 0, 1024

    session.machine.more_utils = {"load_binary": load_binary, "unload_module": lambda _: None}
    session.machine.launcher_cls = functools.partial(_Launcher, session, call)


class _Launcher:
    def __init__(self, session: Session, call: Any, source: Any, metadata: Any) -> None:
        self._session, self._call, self._metadata = session, call, metadata
        self._kinds = list(source.signature.values())
        session.note(front_end.described(source, metadata._asdict(), metadata.hash))

    def __call__(self, x: int, y: int, z: int, _stream: Any, function: Any, *rest: Any) -> None:
        session, metadata = self._session, self._metadata
        arguments = list(self._flat(self._kinds, rest[len(rest) - len(self._kinds) :]))
        tensors = [getattr(value, "base", value) for kind, value in arguments if kind[0] == "*"]
        tensors = [each for each in tensors if hasattr(each, "untyped_storage")]
        if x * y * z > _MOST_PROGRAMS or any(each.numel() > _MOST_ELEMENTS for each in tensors):
            session.stop("its tensors are too large")
        if not x * y * z:
            return
        # Each storage is copied once, to between the sanitizer's guards. So views stay views.
        sizes = {each.untyped_storage().data_ptr(): each.untyped_storage().nbytes() for each in tensors}
        copies = {start: self._allocate(size) for start, size in sizes.items()}
        for start, size in sizes.items():
            ctypes.memmove(copies[start], start, size)
        scratch = self._allocate(getattr(metadata, "global_scratch_size", 0) * x * y * z)
        packed = [_packed(kind, value, copies) for kind, value in arguments]
        buffers = [
            ctypes.create_string_buffer(each) for each in (*packed, struct.pack("Q", scratch), bytes(8))
        ]
        pointers = (ctypes.c_void_p * len(buffers))(*map(ctypes.addressof, buffers))
        threads = metadata.num_warps * metadata.warp_size
        session.launched(metadata.hash, (x, y, z))
        self._call(
            "hipModuleLaunchKernel", function, x, y, z, threads, 1, 1, metadata.shared, None, pointers, None
        )
        self._call("hipDeviceSynchronize")
        for start, size in sizes.items():
            if ctypes.string_at(copies[start], size) != ctypes.string_at(start, size):
                ctypes.memmove(start, copies[start], size)
        for block in (*copies.values(), scratch):
            self._call("hipFree", ctypes.c_void_p(block))

    def _allocate(self, size: int) -> int:
        block = ctypes.c_void_p()
        self._call("hipMalloc", ctypes.byref(block), ctypes.c_size_t(size or 1))
        return block.value or 0

    def _flat(self, kinds: Any, values: Any) -> Iterator[tuple[str, Any]]:
        for kind, value in zip(kinds, values, strict=True):
            if isinstance(kind, tuple):
                yield from self._flat(kind, value)
            elif kind.startswith("tensordesc"):
                self._session.stop("it makes a tensor descriptor on the host")
            elif kind != "constexpr":
                yield kind, value


def _packed(kind: str, value: Any, copies: dict[int, int]) -> bytes:
    if kind == "bf16":
        return struct.pack("f", value)[2:]
    if kind[0] != "*":
        return struct.pack(_FORMATS[kind], value)
    tensor = getattr(value, "base", value)
    if not hasattr(tensor, "untyped_storage"):  # The emulator takes an address of the host's as it is.
        return struct.pack("Q", value.data_ptr() if hasattr(value, "data_ptr") else value or 0)
    start = tensor.untyped_storage().data_ptr()
    return struct.pack("Q", copies[start] + (tensor.data_ptr() or start) - start)
