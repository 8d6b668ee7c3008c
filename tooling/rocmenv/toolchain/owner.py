"""Asks dpkg or rpm whether one of AMD's amdrocm packages installed a path."""

import os
import re
import shutil
from pathlib import Path

from rocmenv.base import process

_OWNER = re.compile(r"\bamdrocm-[a-z-]*[a-z](\d+\.\d+)?")


def amdrocm_release(path: Path, manager: str | None, sysroot: Path) -> str | None:
    """The X.Y that the package's name ends in, or "" if it has none. None if no such package did."""
    # /opt/rocm/share is a link, by way of the alternatives, into /opt/rocm/core-X.Y.
    real, top = Path(os.path.realpath(path)), os.path.realpath(sysroot)
    if not real.is_relative_to(top):
        return None
    inside = f"/{real.relative_to(top).as_posix()}"
    if manager == "apt":
        question = ["dpkg-query", f"--admindir={sysroot / 'var/lib/dpkg'}", "--search", inside]
    else:
        question = ["rpm", "--root", top, "--query", "--queryformat", "%{NAME}\\n", "--file", inside]
    if manager not in ("apt", "dnf", "zypper") or not shutil.which(question[0]):
        return None
    answer = process.run(question, env=os.environ, timeout=30)
    found = _OWNER.search(answer.stdout.partition(": /")[0]) if answer.ok else None
    return (found[1] or "") if found else None
