"""What kind of system this is, which decides what a fix looks like."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from rocmenv.jobs.doctor.check import Context


@dataclass(frozen=True)
class Host:
    name: str = "unknown"
    kernel: str = "unknown"
    nixos: bool = False
    container: bool = False
    wsl: bool = False


def read_text(path: Path, most: int = 1 << 20) -> str:
    """The start of a file that may be absent or unreadable."""
    try:
        with path.open("rb") as file:
            return file.read(most).decode("utf-8", "replace")
    except OSError:
        return ""


def is_wsl(context: Context) -> bool:
    marks = (context.sysroot / name for name in ("proc/sys/kernel/osrelease", "proc/version"))
    named = any("microsoft" in read_text(mark).lower() for mark in marks if os.path.isfile(mark))
    return named or os.path.exists(context.sysroot / "dev/dxg")


def gather(context: Context) -> Host:
    root = context.sysroot
    release = dict(re.findall(r"""(?m)^(\w+)=["']?([^"'\r\n]*)""", read_text(root / "etc/os-release")))
    kernel = read_text(root / "proc/sys/kernel/osrelease").strip()
    return Host(
        name=release.get("PRETTY_NAME") or (platform.system() if context.live else "unknown"),
        kernel=kernel or (platform.release() if context.live else "unknown"),
        nixos=release.get("ID") == "nixos" or os.path.exists(root / "etc/NIXOS"),
        container=any(os.path.exists(root / name) for name in (".dockerenv", "run/.containerenv"))
        or bool(re.search("docker|kubepods|libpod|lxc", read_text(root / "proc/1/cgroup"))),
        wsl=is_wsl(context),
    )
