"""One piece of C++ (a file, a template or a Python string), cut down to what the preprocessor acts on."""

import bisect
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from rocmenv.sources import c_text, include_guards
from rocmenv.sources.c_text import Directive, Lines
from rocmenv.sources.faults import builtins, lane_masks, ptx, symbol_uses, warp_masks, wave_size
from rocmenv.sources.faults.site import Site

_HEADER = re.compile(r'\s*+(?:<([^>\n]{1,500})>|"([^"\n]{1,500})")')
_DEFINE = re.compile(r"(\w++)(\()?(.*)")


class Include(NamedTuple):
    start: int
    header: str
    quoted: bool
    conditional: bool


class Define(NamedTuple):
    start: int
    name: str
    value: str | bool


class Branch(NamedTuple):
    start: int
    kind: str
    """One of if, elif and endif."""
    condition: str


Step = Include | Define | Branch | Site


class Source:
    def __init__(
        self,
        path: str,
        text: str,
        line_in_file: Callable[[int], int] | None = None,
        branches: Iterable[Branch] = (),
    ) -> None:
        """Embedded C++ gives `line_in_file`; a template also its own branches."""
        self.path, self.text = path, text
        self.embedded = line_in_file is not None
        self._line_in_file = line_in_file or int
        self.code = c_text.blank(text)
        self._directives = list(c_text.directives(self.code))
        self.guard = include_guards.guard(self.code, self._directives)
        self._control = [*branches, *self._read_directives()]
        self.includes = [step for step in self._control if isinstance(step, Include)]
        self.conditions = [step.condition for step in self._control if isinstance(step, Branch)]

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self.text)

    def line(self, offset: int) -> int:
        return self._line_in_file(self._lines.number(offset))

    @cached_property
    def steps(self) -> list[Step]:
        """Directives and sites, in order. Only what a HIP build reaches pays for finding the sites."""
        steps: list[Step] = [*self._control, *ptx.sites(self.text, self.code), *builtins.sites(self.code)]
        steps += [*wave_size.sites(self.code), *lane_masks.sites(self.code)]
        for found in (*warp_masks.find(self.code), *symbol_uses.find(self.code)):
            steps.append(found if isinstance(found, Site) else Define(*found))
        return sorted(steps, key=lambda step: step.start)

    def directive_at(self, offset: int) -> Directive | None:
        index = bisect.bisect_right(self._directives, offset, key=lambda directive: directive.start) - 1
        return self._directives[index] if index >= 0 and offset < self._directives[index].end else None

    def macro_at(self, offset: int) -> str | None:
        """The macro in whose definition `offset` lies, past its name."""
        around = self.directive_at(offset)
        if around is None or around.name != "define":
            return None
        match = _DEFINE.match(around.rest[:200])
        return match[1] if match and offset > around.end - len(around.rest) else None

    def _read_directives(self) -> Iterator[Include | Define | Branch]:
        depth = 0
        for directive in self._directives:
            name, rest, start, _ = directive
            if name in ("include", "include_next"):
                if header := _HEADER.match(self._written(directive)):
                    yield Include(start, header[1] or header[2], bool(header[2]), depth > 0)
            elif name in ("define", "undef"):
                if macro := _DEFINE.match(rest):
                    # What a macro with parameters expands to is not followed.
                    body = True if macro[2] else macro[3].strip()
                    yield Define(start, macro[1], body if name == "define" else False)
            elif self.guard and start == self.guard.start:
                yield Branch(start, "if", "1")
            elif name in ("if", "ifdef", "ifndef"):
                depth += 1
                yield Branch(start, "if", self._condition(directive))
            elif name in ("elif", "elifdef", "elifndef", "else"):
                yield Branch(start, "elif", self._condition(directive))
            elif name == "endif":
                depth = max(0, depth - 1)
                yield Branch(start, "endif", "")

    def _written(self, directive: Directive) -> str:
        return self.text[directive.end - len(directive.rest) : directive.end]

    def _condition(self, directive: Directive) -> str:
        if directive.name == "else":
            return "1"
        if directive.name.endswith("def"):
            macro = "".join(directive.rest.split()[:1])
            return f"{'!' if directive.name.endswith('ndef') else ''}defined {macro}"
        return c_text.without_comments(self._written(directive)) if '"' in directive.rest else directive.rest
