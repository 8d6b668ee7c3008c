"""Mistakes in a target that would leave something out, or pass something on, without a word."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from rocmenv.base.spelling import distance
from rocmenv.findings.model import Finding
from rocmenv.project import globs
from rocmenv.project.config import Target
from rocmenv.project.root import shown

_PLACEHOLDERS = ("arch", "ARCH", "rocm", "build", "program")
_TAKE_PLACEHOLDERS = ("command", "capture", "prepare", "run", "cmake_args", "artifacts")


def find(target: Target, root: Path) -> Iterator[Finding]:
    for folder in target.include_dirs:
        if not (root / folder).is_dir():
            message = f'"{folder}", in the include_dirs of {target.name}, is not a folder'
            yield _invalid(message, "correct it: paths are relative to rocmenv.toml")
    for key in _TAKE_PLACEHOLDERS:
        for name in dict.fromkeys(re.findall(r"(?<!\$)\{(\w+)\}", str(getattr(target, key)))):
            if meant := _near_miss(name):
                message = f"{{{name}}}, in the {key} of {target.name}, is no placeholder, and stays as it is"
                yield _invalid(message, f"did you mean {{{meant}}}?")
    for path, why in _passed_over(target.sources or target.headers or [], root).items():
        if not globs.is_excluded(root, path, target.exclude):
            fix = "fix that, or add it to the target's exclude"
            yield Finding(
                code="file-skipped",
                severity="warning",
                message=f"not built: {why}",
                fix=fix,
                file=shown(path),
            )


def _invalid(message: str, fix: str) -> Finding:
    return Finding(code="target-invalid", severity="warning", message=message, fix=fix)


def _near_miss(name: str) -> str | None:
    if name in _PLACEHOLDERS:
        return None
    for known in ("arch", "rocm", "build", "program"):
        if distance(name.lower(), known) <= 1 or sorted(name.lower()) == sorted(known):
            return "ARCH" if known == "arch" and name.isupper() else known
    return None


def _passed_over(patterns: list[str], root: Path) -> dict[Path, str]:
    """What a glob would have matched, or looked into, if it could."""
    found = {}
    for pattern in patterns:
        for name in glob.glob(pattern, root_dir=root, recursive=True):
            if not os.path.exists(root / name):
                found[root / name] = "it is a link to nothing"
        folders = os.path.join(os.path.dirname(pattern), "")
        for name in glob.glob(folders, root_dir=root, recursive=True) if folders else ():
            if not os.access(root / name, os.R_OK | os.X_OK):
                found[root / name] = "the folder cannot be read"
    return found
