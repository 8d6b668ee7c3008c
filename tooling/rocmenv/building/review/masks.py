"""Lane masks in 32 bits: those that the text shows, as to `scan`, and those that only the compiler sees."""

import functools
import os
import re
from collections.abc import Iterator

from rocmenv.building.review.texts import Note, Texts, line_at
from rocmenv.findings.wording import Wording
from rocmenv.sources import constants
from rocmenv.sources.faults import lane_masks
from rocmenv.sources.faults.lane_masks import BALLOT

_WRAPPER = re.compile(r"(?i)\b\w*ballot\w*\s*\(")
_SHORTENED = re.compile(
    r"(?m)^(?P<file>[^\n:]+):(?P<line>\d+):\d+:(?P<ranges>(?:\{[\d:-]+\})*):?"
    r" warning: .*\[-Wshorten-64-to-32\]$"
)


def find(texts: Texts) -> Iterator[Note]:
    places = list(_in_the_text(texts))
    if any(map(BALLOT.search, texts.written.values())):
        places += [(lane_masks.NARROW_BALLOT, path, line) for path, line in _shortened(texts)]
    return (texts.note(*place) for place in dict.fromkeys(places))


def _in_the_text(texts: Texts) -> Iterator[tuple[Wording, str, int]]:
    suspects = [path for path, code in texts.written.items() if _has_sites(code)]
    known = constants.definitions(texts.on_gpu.values()) if suspects else {}
    bodies = {name: min(values) for name, values in known.items() if len(values) == 1}
    for path in suspects:
        code = texts.on_gpu.get(path, "")
        for site in lane_masks.sites(code):
            if site.when is None or site.when(bodies.get):
                yield Wording(site.code, site.message, site.fix), path, line_at(code, site.start)


@functools.lru_cache(maxsize=1024)
def _has_sites(code: str) -> bool:
    """Asked again of a header for each source that includes it."""
    return any(lane_masks.sites(code))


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
        before = "\n".join(lines[max(line - 60, 0) : line])
        expression = _expression(lines, line, warning["ranges"])
        is_meant = lane_masks.picks_a_half(texts.written[path], len("\n".join(lines[:line])))
        if _is_ballot(expression, before) and not is_meant:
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
        if BALLOT.match(operand) or _WRAPPER.match(operand):
            return True
        name = operand.rstrip(") ")
        values = re.findall(rf"\b{name}\s*=\s*~?([^;]+);", before) if name.isidentifier() else []
        if values and (BALLOT.match(values[-1]) or _WRAPPER.match(values[-1])):
            return True
    return False
