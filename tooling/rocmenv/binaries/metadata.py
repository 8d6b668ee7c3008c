"""A code object's MessagePack metadata, unpacked a kernel at a time: as objects it is many times its size."""

import contextlib
import io
from collections.abc import Iterable, Iterator
from typing import Any

import msgpack

from rocmenv.binaries.containers import bundle, limits
from rocmenv.binaries.containers.span import Damaged

Record = dict[str, Any]


class Metadata:
    """What `notes` say together. A link leaves one for each of its inputs."""

    def __init__(self, notes: Iterable[bytes]) -> None:
        self.target: str | None = None
        self._kernels: list[bytes] = []
        self.others: list[bytes] = []
        """What else the runtime reads, such as the formats of printf."""
        for note in notes:
            with _as_damage():
                self._index(note)

    def kernels(self) -> Iterator[Record]:
        for packed in self._kernels:
            with _as_damage():
                record = msgpack.unpackb(packed, unicode_errors="replace")
            if not isinstance(record, dict):
                raise Damaged("a kernel's metadata is not a map")
            yield record

    def _index(self, note: bytes) -> None:
        reader = msgpack.Unpacker(io.BytesIO(note), max_buffer_size=limits.METADATA_BYTES)

        def next_value() -> bytes:
            start = reader.tell()
            reader.skip()
            limits.check_size("one kernel's metadata", reader.tell() - start, limits.KERNEL_METADATA_BYTES)
            return note[start : reader.tell()]

        keys = reader.read_map_header()
        limits.check_count("keys in a code object's metadata", keys, limits.BUNDLE_ENTRIES)
        for _ in range(keys):
            key = msgpack.unpackb(next_value())
            if key == "amdhsa.kernels":
                count = reader.read_array_header()
                limits.check_count("kernels in one code object", len(self._kernels) + count, limits.KERNELS)
                self._kernels += [next_value() for _ in range(count)]
            elif key == "amdhsa.target":
                self.target = self.target or bundle.target_of(str(msgpack.unpackb(next_value()))[:256])
            elif key == "amdhsa.printf":
                self.others.append(next_value())
            else:
                reader.skip()


@contextlib.contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, RecursionError, msgpack.UnpackException) as error:
        raise Damaged("a code object's metadata is not the MessagePack that it should be") from error
