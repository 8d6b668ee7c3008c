"""The flags of a Makefile that decide whether its sources compile."""

import re

_FLAG = re.compile(r"-std=(?:c|gnu)\+\+\w+|-D\w+(?:=[\w.+-]+)?")
_ASSIGNMENT = re.compile(r"(?:override |export )?\s*\w+\s*[:+?]*=")


def read(makefile: str) -> list[str]:
    """Those that its text writes out, under no condition, in a variable or a command for hipcc."""
    if "hipcc" not in makefile:
        return []
    flags: dict[str, str] = {}
    depth = 0
    for line in makefile.replace("\\\n", " ").split("\n"):
        code = line.partition("#")[0]
        words = code.split() or [""]
        if words[0] in ("ifdef", "ifndef", "ifeq", "ifneq"):
            depth += 1
        elif words[0] == "endif":
            depth -= 1
        wanted = _ASSIGNMENT.match(code) or "hipcc" in code.lower()
        if depth == 0 and wanted and not re.search(r"(?i)nvcc|cuda|debug|\$[({]if ", code):
            for word in words:
                if match := _FLAG.fullmatch(word if word.startswith("-") else word.partition("=")[2]):
                    flags.setdefault(match[0].partition("=")[0], match[0])
    return list(flags.values())
