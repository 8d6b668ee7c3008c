"""Follows the macros in a line of source, where the compiler's message does not."""

import os
import re
from collections import defaultdict
from pathlib import Path

from rocmenv.sources import c_text

_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(.*)", re.MULTILINE)
# A member, as in props.warpSize, is another thing of the same name.
_NAME = re.compile(r"(?<![\w.])(?<!->)[A-Za-z_]\w*")
_NOT_CONSTANT = re.compile(r"variable length array|constant expression|integer constant")
_MOST_FILES = 200


def blames_warp_size(message: str, line: str, file: Path) -> bool:
    """Of an array's size, clang shows the macro's name and not what it stands for."""
    return bool(_NOT_CONSTANT.search(message)) and _hides_warp_size(line, file)


def has_line(file: Path, line: str) -> bool:
    """Whether `file` is here, and is the one that a log quotes."""
    return "".join(c_text.without_comments(line).split()) in "".join(_code(file).split())


def _hides_warp_size(line: str, file: Path) -> bool:
    """Whether a macro in `line`, defined in `file` or in a header near it, uses warpSize."""
    uses = _names_by_macro(file)
    waiting = _NAME.findall(c_text.blank(line))
    while waiting:
        names = uses.pop(waiting.pop(), [])
        if "warpSize" in names:
            return True
        waiting += names
    return False


def _names_by_macro(file: Path) -> dict[str, list[str]]:
    uses: dict[str, list[str]] = defaultdict(list)
    seen: set[str] = set()
    waiting = [file]
    while waiting and len(seen) < _MOST_FILES:
        path = waiting.pop()
        if not os.path.isfile(path) or os.path.realpath(path) in seen:
            continue
        seen.add(os.path.realpath(path))
        code = _code(path)
        for macro, body in _DEFINE.findall(code):
            uses[macro] += _NAME.findall(body)
        waiting += [path.parent / header for header in c_text.included_names(path)]
    return uses


def _code(path: Path) -> str:
    try:
        return c_text.without_comments(c_text.read(path))
    except (OSError, ValueError):
        return ""
