"""Copies the CMake guard into a project."""

import os
from pathlib import Path
from typing import Literal

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.base.paths import DATA
from rocmenv.findings.model import Report
from rocmenv.project.root import shown

GUARD = DATA / "cmake" / "RocmenvRequire.cmake"
Action = Literal["written", "replaced", "unchanged"]


class GuardReport(Report):
    path: str
    action: Action | None = None


def copy(folder: Path, force: bool) -> GuardReport:
    target, content = folder / GUARD.name, GUARD.read_bytes()
    name = shown(target)
    action: Action = "replaced" if os.path.lexists(target) else "written"
    try:
        # git may have checked the copy out with CRLF.
        if target.is_file() and target.read_bytes().replace(b"\r\n", b"\n") == content:
            return GuardReport(path=name, action="unchanged")
        if action == "replaced" and not force:
            raise UserError(
                "file-exists",
                f"{name} differs from this rocmenv's guard: it was edited, or is of another version",
                "give --force to replace it; `rocmenv cmake-guard --path` names the file to compare it with",
            )
        folder.mkdir(parents=True, exist_ok=True)
        cache.write(target, content, 0o666)
    except OSError as error:
        raise UserError(
            "io-error", f"cannot write {name}: {error.strerror}", "name a folder that you can write to"
        ) from error
    return GuardReport(path=name, action=action)
