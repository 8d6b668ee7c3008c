"""What we refuse to read. Each limit is far above real use."""

from rocmenv.base.text import size
from rocmenv.binaries.containers.span import Unsupported

FILE_BYTES = 64 << 30
IMAGE_BYTES = 1 << 30
METADATA_BYTES = 256 << 20
KERNEL_METADATA_BYTES = 1 << 20
BUNDLE_BYTES = 16 << 30
BUNDLE_ENTRIES = 1024
NESTING = 8
SECTIONS = 1_000_000
PARTS = 200_000
KERNELS = 200_000
SYMBOLS = 2_000_000

# A small file may expand to the floor, and a large one by the ratio.
_EXPANDED_FLOOR = 2 << 30
_EXPANDED_RATIO = 200


def check_size(what: str, found: int, most: int) -> None:
    if found > most:
        raise Unsupported(f"{what} is {size(found)}, and the limit is {size(most)}")


def check_count(what: str, found: int, most: int) -> None:
    if found > most:
        raise Unsupported(f"it has more than {most:,} {what}")


class Budget:
    """The work that one file may cause, however its parts nest, repeat or overlap."""

    def __init__(self) -> None:
        self._on_disk = self._expanded = self._parts = 0

    def open(self, count: int) -> None:
        self._on_disk += count
        check_size("the file", self._on_disk, FILE_BYTES)

    def expand(self, count: int) -> None:
        self._expanded += count
        most = max(_EXPANDED_FLOOR, self._on_disk * _EXPANDED_RATIO)
        check_size("its unpacked content", self._expanded, most)

    def enter(self, depth: int) -> None:
        self._parts += 1
        check_count("levels of nesting", depth, NESTING)
        check_count("members, bundles and code objects", self._parts, PARTS)
