"""A ballot that is kept in 32 bits, which loses lanes 32 to 63."""

import os
import re
from collections.abc import Iterator

from rocmenv.building.review.texts import Note, Texts, line_at
from rocmenv.findings.wording import Wording

_BALLOT = (
    r"(?:__ballot(?:_sync)?|__activemask|__match_any(?:_sync)?|__lanemask_\w\w|__builtin_amdgcn_ballot_w64)"
)
_CALL = re.compile(rf"{_BALLOT}\s*\(")
_WRAPPER = re.compile(r"(?i)\b\w*ballot\w*\s*\(")
_NARROW = r"(?:std::)?(?:u?int32_t|unsigned(?:\s+int)?|int)"
_CAST = re.compile(rf"(?:\(\s*{_NARROW}\s*\)|static_cast\s*<\s*{_NARROW}\s*>\s*\()\s*{_BALLOT}\s*\(")
_SHORTENED = re.compile(
    r"(?m)^(?P<file>[^\n:]+):(?P<line>\d+):\d+:(?P<ranges>(?:\{[\d:-]+\})*):?"
    r" warning: .*\[-Wshorten-64-to-32\]$"
)
# Code that picks a half on purpose.
_HALVED = re.compile(r">>|&\s*0[xX][fF]{8}\b|(?:==|<)\s*32\b")
_SAID = Wording(
    "warp-mask",
    "a ballot has 64 bits on this arch, and keeping it in 32 loses lanes 32 to 63",
    "keep it in `unsigned long long`, and use __popcll and __ffsll on it",
)


def find(texts: Texts) -> Iterator[Note]:
    if not any(map(_CALL.search, texts.written.values())):
        return
    places = list(_shortened(texts))
    # A cast silences the compiler, and loses the same lanes.
    if any(map(_CAST.search, texts.written.values())):
        places += [
            (path, line_at(code, m.start()))
            for path, code in texts.on_gpu.items()
            for m in _CAST.finditer(code)
        ]
    for path, line in dict.fromkeys(places):
        around = texts.written[path].split("\n")[max(line - 2, 0) : line + 1]
        if not _HALVED.search("\n".join(around)):
            yield texts.note(_SAID, path, line)


def _shortened(texts: Texts) -> Iterator[tuple[str, int]]:
    """Where the compiler says that 64 bits become 32, and the value is a ballot."""
    unit = texts.unit._replace(flags=tuple(word for word in texts.unit.flags if word != "-w"))
    options = [
        "-fsyntax-only",
        "-Wno-everything",
        "-Wno-error",
        "-Wshorten-64-to-32",
        "-fno-caret-diagnostics",
    ]
    argv = [*unit.command(texts.builder), *options, "-fdiagnostics-print-source-range-info", *unit.input()]
    for warning in _SHORTENED.finditer(texts.builder.run(argv, unit.cwd, unit.timeout, texts.scratch).log):
        path, line = os.path.normpath(unit.cwd / warning["file"]), int(warning["line"])
        if path not in texts.written:
            continue
        lines = texts.written[path].split("\n")
        if _is_ballot(
            _expression(lines, line, warning["ranges"]), "\n".join(lines[max(line - 60, 0) : line])
        ):
            yield path, line


def _expression(lines: list[str], line: int, ranges: str) -> str:
    """The text that is converted, which is the first range."""
    found = re.match(r"\{(\d+):(\d+)-(\d+):(\d+)\}", ranges)
    if found is None:
        return "".join(lines[line - 1 : line])
    first, start, last, end = map(int, found.groups())
    chosen = lines[first - 1 : last] or [""]
    chosen[-1] = chosen[-1][: end - 1]
    chosen[0] = chosen[0][start - 1 :]
    return " ".join(chosen)


def _is_ballot(expression: str, before: str) -> bool:
    """It is one, or masks one, by a call or by a variable that the lines `before` set to one."""
    for operand in re.split(r"[&|^](?![^()]*\))", expression):
        operand = operand.strip().lstrip("~( ")
        if _CALL.match(operand) or _WRAPPER.match(operand):
            return True
        name = operand.rstrip(") ")
        values = re.findall(rf"\b{name}\s*=\s*~?([^;]+);", before) if name.isidentifier() else []
        if values and (_CALL.match(values[-1]) or _WRAPPER.match(values[-1])):
            return True
    return False
