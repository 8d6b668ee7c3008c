"""Where a source defines a kernel."""

import re
from typing import Any

from rocmenv.project.root import shown


def _line(file: str, name: str) -> tuple[int | None, str | None]:
    """Where `file` defines the kernel, if it is a source and does so itself."""
    try:
        with open(file, "rb") as source:
            text = source.read(1 << 22).decode("utf-8", "replace")
    except OSError:
        return None, None
    found = "\0" not in text and re.search(rf"__global__[^;{{}}]{{0,400}}?\b({re.escape(name)})\s*\(", text)
    if not found:
        return None, None
    line = text.count("\n", 0, found.start(1))
    return line + 1, text.split("\n")[line].strip()[:200]


def place(file: str, name: str) -> dict[str, Any]:
    """The fields of a finding about the kernel with the bare name `name`."""
    line, excerpt = _line(file, name)
    return {"file": shown(file), "line": line, "excerpt": excerpt}
