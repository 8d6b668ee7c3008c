"""The members of a static library: GNU, BSD, Microsoft or thin."""

import re
from collections.abc import Iterator

from rocmenv.binaries.containers import limits
from rocmenv.binaries.containers.span import Damaged, Span

_THIN = b"!<thin>\n"
MAGICS = (b"!<arch>\n", _THIN)

_HEADER_BYTES = 60
_LONG_NAME = re.compile(rb"[^\n\0]{0,4096}")


def members(file: Span) -> Iterator[tuple[str, Span | None]]:
    """Each member's name and content. In a thin archive the name is a path, and there is no content."""
    thin, offset, long_names, count = file.peek(0, 8) == _THIN, 8, b"", 0
    while offset < file.size:
        limits.check_count("members", count := count + 1, limits.PARTS)
        name, digits, end = file.unpack("16s32x10s2s", offset, "an archive member's header")
        if end != b"`\n" or not digits.strip().isdigit():
            raise Damaged(f"there is no archive member at byte {offset}")
        name, size, offset = name.rstrip(), int(digits), offset + _HEADER_BYTES
        is_table = name[:1] == b"/" and not name[1:2].isdigit()
        content = None
        if is_table or not thin:
            content = file.part(offset, size, "an archive member")
            offset += size + size % 2
        if content and name == b"//":
            limits.check_size("the table of member names", size, limits.METADATA_BYTES)
            long_names = content.peek(0, size)
        elif content and name[:3] == b"#1/" and name[3:].isdigit():
            length = int(name[3:])
            body = content.part(length, size - length, "an archive member")
            yield _text(content.peek(0, min(length, 4096)).rstrip(b"\0")), body
        elif not is_table:
            # A long name is given as "/" and its place in the table.
            if (number := re.match(rb"/(\d+)", name)) and (
                found := _LONG_NAME.match(long_names, int(number[1]))
            ):
                name = found[0]
            if b"\0" in name:
                raise Damaged("an archive member's name has a NUL in it")
            yield _text(name.removesuffix(b"/")), content


def _text(name: bytes) -> str:
    # Not os.fsdecode, which on Windows refuses bytes that are not UTF-8.
    return name.decode("utf-8", "surrogateescape")
