"""Where in the project's source a program was, from the addresses that it noted."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rocmenv.binaries import demangle
from rocmenv.project import files
from rocmenv.project.root import shown
from rocmenv.project.sandbox.view import original
from rocmenv.toolchain.symbolizer import Address, Line, Symbolizer


class HostLines:
    def __init__(self, symbolizer: Symbolizer, top: Path, written: Mapping[str, str] = {}) -> None:
        """`written` says where the files are kept that a sandbox showed at other paths."""
        self._symbolizer, self._top, self._written = symbolizer, top, written

    def _kept(self, addresses: Iterable[Address]) -> list[Address]:
        return [Address(self._written.get(file, file), offset) for file, offset in addresses]

    def look_up(self, stacks: Iterable[Sequence[Address]]) -> None:
        self._symbolizer.look_up(each for stack in stacks for each in self._kept(stack))

    def own(self, stack: Sequence[Address]) -> list[Line]:
        """The project's own lines, innermost first. A kernel's stub is the compiler's."""
        lines = (
            line._replace(file=original(os.path.join(self._top, line.file)))
            for line in self._symbolizer.lines(self._kept(stack))
            if line.number and "__device_stub__" not in line.function
        )
        return list(
            dict.fromkeys(line for line in lines if self.is_own(line.file) and os.path.isfile(line.file))
        )

    def source_name(self, stack: Sequence[Address]) -> str:
        """That of the file which was compiled to code with no line table, without its folder."""
        return next((os.path.basename(line.file) for line in self._symbolizer.lines(self._kept(stack))), "")

    def function(self, addresses: Sequence[Address]) -> str | None:
        """The one that the code there was inlined into."""
        names = [line.function for line in self._symbolizer.lines(self._kept(addresses))]
        return demangle.without_parameters(names[-1]).removeprefix("void ") if names else None

    def is_own(self, path: str) -> bool:
        file = Path(original(path))
        if not file.is_relative_to(self._top):
            return path in self._written
        return not any(files.is_a_tools(str(each)) for each in file.parents if each.is_relative_to(self._top))

    def place(self, stack: Sequence[Address]) -> dict[str, Any]:
        """The fields of a finding. There are none if the program has no line table."""
        return next(map(place_of, self.own(stack)), {})


def place_of(line: Line) -> dict[str, Any]:
    text = Path(line.file).read_text("utf-8", "replace").split("\n")[line.number - 1 : line.number]
    return {"file": shown(line.file), "line": line.number, "excerpt": "".join(text).strip()[:200]}
