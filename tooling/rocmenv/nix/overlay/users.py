"""Which overlays running programs use."""

import contextlib
import os
from pathlib import Path


def in_use(overlays: list[Path]) -> set[Path]:
    """Those named in a process's environment or command line, or under which it has a file open.

    A rocm-shell holds one open, since /proc shows only the environment that a process began with.
    """
    names = {overlay: {os.fsencode(overlay), os.fsencode(overlay.resolve())} for overlay in overlays}
    used: set[Path] = set()
    for process in Path("/proc").glob("[0-9]*"):
        seen = _mentions(process)
        used.update(
            overlay for overlay, spellings in names.items() if any(name in seen for name in spellings)
        )
    return used


def _mentions(process: Path) -> bytes:
    parts = []
    for name in ("environ", "cmdline"):
        with contextlib.suppress(OSError):
            parts.append((process / name).read_bytes())
    with contextlib.suppress(OSError):
        for link in (process / "cwd", *(process / "fd").iterdir()):
            with contextlib.suppress(OSError):
                parts.append(os.fsencode(link.readlink()))
    return b"\0".join(parts)
