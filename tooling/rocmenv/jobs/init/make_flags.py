"""The flags of a Makefile that decide whether its sources compile."""

import re
from pathlib import Path

from rocmenv.sources import c_text

_FLAG = re.compile(r"-std=(?:c|gnu)\+\+\w+|-D\w+(?:=[\w.+-]+)?")
_ASSIGNMENT = re.compile(r"(?:override |export )?\s*\w+\s*[:+?]*=")


def read(makefile: Path) -> list[str]:
    """Those that are written out, under no condition, in a variable or a command for hipcc."""
    try:
        text = c_text.read(str(makefile))
    except OSError:
        return []
    flags: dict[str, str] = {}
    depth = 0
    for line in text.replace("\\\n", " ").split("\n") if "hipcc" in text else []:
        code = line.partition("#")[0]
        first, *_ = words = code.split() or [""]
        depth += (first in ("ifdef", "ifndef", "ifeq", "ifneq")) - (first == "endif")
        wanted = _ASSIGNMENT.match(code) or "hipcc" in code.lower()
        if depth == 0 and wanted and not re.search(r"(?i)nvcc|cuda|debug|\$[({]if ", code):
            for word in words:
                if match := _FLAG.fullmatch(word if word.startswith("-") else word.partition("=")[2]):
                    flags.setdefault(match[0].partition("=")[0], match[0])
    return list(flags.values())
