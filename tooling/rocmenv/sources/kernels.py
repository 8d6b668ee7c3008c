"""Whether a file has GPU code, and where it defines a kernel, by its text."""

import os
import re
from collections.abc import Iterator
from typing import Any

from rocmenv.project.root import shown
from rocmenv.sources import c_text

_GLOBAL = r"(?:__global__|__attribute__\(\(global\)\))"
DEFINITION = re.compile(
    _GLOBAL + r"(?:\s*\w+\s*\((?:[^()]|\([^()]*\))*\)(?=\s*\w)|[^;{}(])*?\b(\w+)\s*\([^;{}]*\{"
)
"""In text without comments and strings. Its group is the kernel's name."""
KERNEL = re.compile(_GLOBAL)
KERNEL_OR_LAUNCH = re.compile(rf"{_GLOBAL}|<<<|\bhipLaunchKernelGGL\b")
DEVICE_CODE = re.compile(rf"{KERNEL_OR_LAUNCH.pattern}|__device__|__constant__")
_TRITON = re.compile(r"(?m)^[ \t]*@(?:triton\.)?jit\b")


def _text(path: str | os.PathLike[str]) -> str:
    try:
        return c_text.read(path)
    except OSError:
        return ""


def has(pattern: re.Pattern[str], path: str | os.PathLike[str]) -> bool:
    """Not in a string or a comment, as a program that writes kernels has them."""
    text = _text(path)
    return bool(pattern.search(text) and pattern.search(c_text.blank(text)))


def has_triton(path: str | os.PathLike[str]) -> bool:
    text = _text(path)
    return "triton" in text and bool(_TRITON.search(re.sub(r"(?s)('''|\"\"\").*?\1", "", text)))


def _definitions(text: str) -> Iterator[re.Match[str]]:
    return DEFINITION.finditer(c_text.blank(text) if KERNEL.search(text) else "")


def names(path: str | os.PathLike[str]) -> set[str]:
    return {found[1] for found in _definitions(_text(path))}


def place(file: str, name: str) -> dict[str, Any]:
    """The fields of a finding about the kernel with the bare name `name`, which `file` may define."""
    text = _text(file)
    start = next(
        (found.start(1) for found in _definitions(text if name in text else "") if found[1] == name), None
    )
    if start is None:
        return {"file": shown(file), "line": None, "excerpt": None}
    line = text.count("\n", 0, start)
    return {"file": shown(file), "line": line + 1, "excerpt": text.split("\n")[line].strip()[:200]}
