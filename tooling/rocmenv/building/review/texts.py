"""The project's files that a unit read: as they are written, and as one pass sees them."""

import functools
import os
import re
from pathlib import Path
from typing import Any

from rocmenv.building.builder import Builder
from rocmenv.building.unit import Unit
from rocmenv.findings.model import Severity
from rocmenv.findings.wording import Wording
from rocmenv.sources import c_text

Note = dict[str, Any]
"""The fields of a finding."""
_MARKER = re.compile(r'# (\d+) "(.*)"')
_LINE_DIRECTIVE = re.compile(r'(?:#include .*\n)?#line 1 "(.*)"\n')


@functools.lru_cache(maxsize=2048)
def _read(content: bytes) -> tuple[str | None, str, str]:
    """The file that a translation stands for, the text, and the text without comments and strings."""
    text = content.decode("utf-8", "replace").replace("\r\n", "\n")
    original = _LINE_DIRECTIVE.match(text)
    text = text[original.end() :] if original else text
    return original and original[1], text, _with_lines_of(text, c_text.blank(text))


def _with_lines_of(text: str, code: str) -> str:
    """`blank` takes the line ends out of comments and raw strings too, and lines are counted here."""
    lines, start = [], 0
    for line in text.split("\n"):
        lines.append(code[start : start + len(line)])
        start += len(line) + 1
    return "\n".join(lines)


class Texts:
    def __init__(self, builder: Builder, unit: Unit, paths: list[str], scratch: Path) -> None:
        self.builder, self.unit, self.scratch = builder, unit, scratch
        self.written: dict[str, str] = {}
        """By normalised path, without comments and strings."""
        self.raw: dict[str, str] = {}
        for path in paths:
            original, text, code = _read(builder.files.text(path))
            name = os.path.normpath(unit.cwd / original if original else path)
            self.raw[name], self.written[name] = text, code

    @functools.cached_property
    def on_gpu(self) -> dict[str, str]:
        return self._live(self.unit)

    @functools.cached_property
    def on_host(self) -> dict[str, str]:
        return self._live(self.unit._replace(arch=None))

    def _live(self, unit: Unit) -> dict[str, str]:
        """`written`, with each line blank that an #if removes."""
        output = self.scratch / "live.txt"
        argv = [
            *unit.command(self.builder),
            "-w",
            "-E",
            "-fdirectives-only",
            *unit.input(),
            "-o",
            str(output),
        ]
        if not self.builder.run(argv, unit.cwd, unit.timeout, self.scratch).ok:
            return {}
        live: dict[str, set[int]] = {path: set() for path in self.written}
        numbers, number = None, 0
        for line in os.fsdecode(output.read_bytes()).split("\n"):
            if line.startswith("# ") and (marker := _MARKER.match(line)):
                numbers, number = live.get(os.path.normpath(unit.cwd / marker[2])), int(marker[1])
                continue
            if numbers is not None and line.strip():
                numbers.add(number)
            number += 1
        return {path: _only(code, self.raw[path], live[path]) for path, code in self.written.items()}

    def note(self, said: Wording, path: str, line: int, severity: Severity = "warning") -> Note:
        excerpt = "".join(self.raw[path].split("\n")[line - 1 : line]).strip()[:200]
        return {**said._asdict(), "severity": severity, "file": path, "line": line, "excerpt": excerpt}


def line_at(code: str, offset: int) -> int:
    return code.count("\n", 0, offset) + 1


def _only(code: str, raw: str, numbers: set[int]) -> str:
    lines, continued = [], False
    for number, (line, written) in enumerate(zip(code.split("\n"), raw.split("\n"), strict=False), 1):
        is_live = number in numbers or continued
        lines.append(line if is_live else "")
        continued = is_live and written.endswith("\\")
    return "\n".join(lines)
