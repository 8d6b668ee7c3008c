"""Compressed offload bundles (CCOB), unpacked as a stream so that one code object is in memory at a time."""

import io
import struct
import zlib
from collections.abc import Iterator

from rocmenv.binaries.containers import limits
from rocmenv.binaries.containers.span import Damaged, Span, Unsupported

MAGIC = b"CCOB"

# After the magic, version and method: the bundle's own size (from version 2), its unpacked size, and a hash.
_HEADERS = {1: "<8xI8x", 2: "<8xII8x", 3: "<8xQQ8x"}
_ZLIB, _ZSTD = 0, 1
_CHUNK = 1 << 20
_WHAT = "a compressed bundle"


class Compressed:
    """The bundle at the start of `span`. Its `content` can be read forwards only."""

    def __init__(self, span: Span, budget: limits.Budget) -> None:
        version, method = span.unpack("<4xHH", 0, _WHAT)
        if version not in _HEADERS or method not in (_ZLIB, _ZSTD):
            raise Unsupported(f"{_WHAT} has version {version} and method {method}, which are unknown")
        *stated, unpacked = span.unpack(_HEADERS[version], 0, _WHAT)
        limits.check_size(f"{_WHAT}, unpacked,", unpacked, limits.BUNDLE_BYTES)
        budget.expand(unpacked)
        self._header = struct.calcsize(_HEADERS[version])
        self._packed = span.part(self._header, (stated[0] if stated else span.size) - self._header, _WHAT)
        self._stated, self._used = bool(stated), 0
        self._chunks = self._inflate() if method == _ZLIB else self._unzstd()
        self._chunk, self._chunk_start = b"", 0
        self.content = Span(self._fetch, 0, unpacked)

    def finish(self) -> int:
        """Check the rest of the stream, and return how many bytes the bundle takes in the file."""
        total = self._chunk_start + len(self._chunk)
        while total <= self.content.size and (chunk := next(self._chunks, None)) is not None:
            total += len(chunk)
        if total != self.content.size:
            raise Damaged(f"{_WHAT} does not unpack to its stated size")
        return self._header + (self._packed.size if self._stated else self._used)

    def _fetch(self, offset: int, count: int) -> bytes:
        if offset < self._chunk_start:
            raise Damaged(f"the entries of {_WHAT} overlap")
        gathered, end = io.BytesIO(), offset + count
        while True:
            start = self._chunk_start
            gathered.write(memoryview(self._chunk)[max(0, offset - start) : end - start])
            if end <= start + len(self._chunk) or (chunk := next(self._chunks, None)) is None:
                return gathered.getvalue()
            self._chunk_start, self._chunk = start + len(self._chunk), chunk

    def _inflate(self) -> Iterator[bytes]:
        inflater = zlib.decompressobj()
        while not inflater.eof:
            data = inflater.unconsumed_tail
            if not data:
                data = self._packed.peek(self._used, 1 << 16)
                self._used += len(data)
            try:
                chunk = inflater.decompress(data, _CHUNK)
            except zlib.error as error:
                raise Damaged(f"{_WHAT} does not unpack ({error})") from error
            if not data and not chunk and not inflater.eof:
                raise Damaged(f"{_WHAT} is cut short")
            yield chunk
        self._used -= len(inflater.unused_data)

    def _unzstd(self) -> Iterator[bytes]:
        import zstandard

        try:
            frame = self._packed
            if not self._stated:
                self._used = _frame_size(frame, zstandard.frame_header_size(frame.peek(0, 18)))
                frame = frame.part(0, self._used, _WHAT)
            unpacker = zstandard.ZstdDecompressor(max_window_size=limits.IMAGE_BYTES)
            yield from unpacker.read_to_iter(_Stream(frame), write_size=min(_CHUNK, self.content.size + 1))
        except zstandard.ZstdError as error:
            raise Damaged(f"{_WHAT} does not unpack ({error})") from error


class _Stream(io.BytesIO):
    """A span, as the file that zstandard wants."""

    def __init__(self, span: Span) -> None:
        self._span, self._offset = span, 0

    def read(self, size: int | None = -1, /) -> bytes:
        data = self._span.peek(self._offset, size if size and size > 0 else self._span.size)
        self._offset += len(data)
        return data


def _frame_size(frame: Span, header_size: int) -> int:
    """Version 1 does not say where it ends, so step over the blocks of the zstd frame."""
    offset, last, count = header_size, False, 0
    while not last:
        limits.check_count("zstd blocks", count := count + 1, limits.PARTS)
        block = int.from_bytes(frame.read(offset, 3, _WHAT), "little")
        last, is_run = bool(block & 1), block >> 1 & 3 == 1
        offset += 3 + (1 if is_run else block >> 3)
    has_checksum = frame.read(4, 1, _WHAT)[0] & 4
    return offset + (4 if has_checksum else 0)
