"""The ROCm version of an install, from its files."""

import re
from pathlib import Path

from rocmenv.toolchain.layout import matching

_ROCM_HEADERS = ("include/rocm-core/rocm_version.h", "include/rocm_version.h")
_HIP_FILES = ("include/hip/hip_version.h", "share/hip/version", "bin/.hipVersion")


def of(root: Path) -> str | None:
    if found := re.match(r"\s*(\d+(\.\d+)+)", _text(root / ".info/version")):
        return found[1]
    if root.name.startswith("_rocm_sdk_"):
        for record in matching(root.parent, "rocm_sdk_core-*.dist-info"):
            return record.stem.partition("-")[2]
    # HIP's patch number counts builds, and is not ROCm's.
    sources = [(name, "ROCM", ("MAJOR", "MINOR", "PATCH")) for name in _ROCM_HEADERS]
    for name, prefix, parts in [*sources, *((name, "HIP", ("MAJOR", "MINOR")) for name in _HIP_FILES)]:
        text = _text(root / name)
        numbers = [re.search(rf"\b{prefix}_VERSION_{part}[ \t=]+(\d+)", text) for part in parts]
        if all(numbers):
            return ".".join(number[1] for number in numbers if number)
    return None


def _text(path: Path) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(1 << 16)
    except OSError:
        return ""
