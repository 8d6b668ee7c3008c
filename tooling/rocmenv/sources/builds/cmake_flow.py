"""Which commands of a CMake file a HIP build runs, going by if() and return()."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rocmenv.sources.builds import cmake_syntax, vendor
from rocmenv.sources.builds.cmake_syntax import Command
from rocmenv.sources.preprocessor import logic
from rocmenv.sources.preprocessor.logic import Truth


@dataclass
class _If:
    outside: Truth
    left: Truth
    tested: set[str]
    """The words of the conditions so far."""


class Flow:
    """Whether a HIP build runs the command that comes next in a file."""

    def __init__(self, live: Truth) -> None:
        self.live = live
        self.ifs: list[_If] = []
        # For each open function() or macro(): the liveness outside it, and how many if()s are around it.
        self._definitions: list[tuple[Truth, int]] = []

    def follow(self, command: Command) -> bool:
        """Acts on a command that steers the flow, and says whether this is one."""
        name = command.name
        if name == "if":
            self.ifs.append(_If(self.live, self.live, set()))
        if name in ("if", "elseif", "else") and self.ifs:
            holds = name == "else" or cmake_syntax.condition(command.arguments, _switch)
            block = self.ifs[-1]
            self.live = logic.every([block.left, holds])
            block.left = logic.every([block.left, logic.negation(holds)])
            block.tested.update(command.arguments)
        elif name == "endif" and self.ifs:
            self.live = self.ifs.pop().outside
        elif name in ("function", "macro"):
            self._definitions.append((self.live, len(self.ifs)))
        elif name in ("endfunction", "endmacro") and self._definitions:
            self.live, _ = self._definitions.pop()
        elif name == "return":
            # In a definition, it ends that body and not the file.
            first = self._definitions[-1][1] if self._definitions else 0
            if self.live is True:
                for block in self.ifs[first:]:
                    block.outside = False
        else:
            return False
        return True

    def tested(self) -> Iterator[str]:
        """The words of the nearest conditions around this place."""
        for block in self.ifs[-10:]:
            yield from block.tested


def _switch(name: str) -> Truth:
    last = name.rpartition("_")[2].upper()
    if last in ("HIP", "ROCM", "CUDA", "MUSA") and not re.search(r"(?i)(^|_)(NO|DISABLE|WITHOUT)_", name):
        return vendor.of(last)
    return vendor.switch(name)
