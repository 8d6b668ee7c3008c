"""The includes that open a source, followed into the headers that they open with."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rocmenv.building.builder import Builder
from rocmenv.building.includes import Includes, is_own
from rocmenv.building.unit import Unit
from rocmenv.project import flags

_SKIPPED = re.compile(rb"(?:\s+|//[^\n\\]*\n|/\*.*?\*/)*+", re.DOTALL)
_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*(?:<([^>\n\\]+)>|"([^"\n\\]+)")(?=[ \t]*(?:/[/*]|\r?\n|\Z))')
_ONCE = re.compile(rb"#[ \t]*pragma[ \t]+once\b")
_GUARD = re.compile(rb"#[ \t]*ifndef[ \t]+(\w+)\s+#[ \t]*define[ \t]+\1(?:[ \t]+1)?(?=[ \t]*\r?\n)")
_HIP_HEADER = re.compile(r"hip/hip_[a-z0-9_]+\.h")
# They only repeat in std the types that every HIP source has already, so their place makes no difference.
_ONLY_TYPES = ("cstdint", "cstddef")
_MOST_ENTERED, _MOST_INCLUDES = 8, 32


class Include(NamedTuple):
    name: str
    quoted: bool


class Start(NamedTuple):
    """What stands in a file before anything else."""

    includes: list[Include]
    guard: str | None
    once: bool


class SharedPrefix(NamedTuple):
    """Includes that mean the same when they come before the source, because each is read only once."""

    lines: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """What those lines should find. HIP's own are left out."""
    through: tuple[str, ...] = ()
    """The files that were open when the source got to them, which they must not include."""
    guards: tuple[str, ...] = ()
    """The macros that those files had defined by then, which they must not mention."""

    def then(self, inner: "SharedPrefix") -> "SharedPrefix":
        return SharedPrefix(*(mine + its for mine, its in zip(self, inner, strict=True)))


def start_of(text: bytes) -> Start:
    at = 3 if text.startswith(b"\xef\xbb\xbf") else 0
    includes: list[Include] = []
    guard, once = None, False
    while (skipped := _SKIPPED.match(text, at)) and len(includes) < _MOST_INCLUDES:
        if found := _INCLUDE.match(text, skipped.end()):
            includes.append(Include(os.fsdecode(found[1] or found[2]), quoted=bool(found[2])))
        elif found := _ONCE.match(text, skipped.end()):
            once = True
        elif not (includes or guard) and (found := _GUARD.match(text, skipped.end())):
            guard = found[1].decode()
        else:
            break
        at = found.end()
    return Start(includes, guard, once)


class Leading:
    def __init__(self, builder: Builder, includes: Includes) -> None:
        self._builder, self._includes = builder, includes
        self._read_once: dict[str, bool] = {}

    def prefixes(self, unit: Unit, is_in_already: Callable[[str], bool]) -> list[SharedPrefix]:
        """From the shortest to the longest. `is_in_already` knows what the compiler includes by itself."""
        source = str(unit.source)
        return [SharedPrefix(through=(source,)), *self._within(unit, source, is_in_already, set())]

    def _within(
        self, unit: Unit, file: str, is_in_already: Callable[[str], bool], entered: set[str]
    ) -> Iterator[SharedPrefix]:
        """Only the first few headers are entered: the ways through a large project's are beyond counting."""
        start = start_of(self._builder.files.text(file))
        so_far = SharedPrefix(through=(file,), guards=(start.guard,) if start.guard else ())
        for name, quoted in start.includes:
            if not quoted and _HIP_HEADER.fullmatch(name):
                so_far = so_far.then(SharedPrefix((f"#include <{name}>",)))
                yield so_far
                continue
            path = self._includes.resolve(unit, file, name, quoted)
            if path is None or os.path.basename(path) in ("assert.h", "cassert"):
                return
            if path in so_far.files:
                continue
            if is_own(path, unit):
                if path not in entered and len(entered) < _MOST_ENTERED:
                    entered.add(path)
                    yield from map(so_far.then, self._within(unit, path, is_in_already, entered))
            elif name in _ONLY_TYPES or (self._is_read_once(path) and is_in_already(path)):
                continue
            line = self._line(unit, file, Include(name, quoted), path)
            if line is None or not self._is_read_once(path):
                return
            so_far = so_far.then(SharedPrefix((line,), (path,)))
            yield so_far

    def _line(self, unit: Unit, includer: str, include: Include, path: str) -> str | None:
        """An #include that finds the same file under the same name, from a file in the working directory."""
        if not include.quoted:
            return f"#include <{include.name}>"
        if path == os.path.join(os.path.dirname(includer), include.name):
            # The compiler would spell it from the includer's name, which a relative -I makes relative.
            is_plain = os.path.isabs(path) and not set(path) & set('"\\\n')
            return f'#include "{path}"' if is_plain and not _has_relative_folder(unit) else None
        shadowed = self._builder.files.kind(os.path.join(unit.cwd, include.name))
        return None if shadowed else f'#include "{include.name}"'

    def _is_read_once(self, path: str) -> bool:
        if path not in self._read_once:
            text = self._builder.files.text(path)
            self._read_once[path] = start_of(text).once or _is_wholly_guarded(os.fsdecode(text))
        return self._read_once[path]


def _has_relative_folder(unit: Unit) -> bool:
    return not all(map(os.path.isabs, flags.search_dirs(unit.flags)))


def _is_wholly_guarded(text: str) -> bool:
    from rocmenv.sources import c_text, include_guards

    code = c_text.blank(text)
    directives = list(c_text.directives(code))
    guard = include_guards.guard(code, directives)
    if guard is None or guard.start != directives[0].start or code[directives[-1].end :].strip():
        return False
    # The guard must close with the last directive, and the header must not undo it.
    depth = 0
    for directive in directives[:-1]:
        if directive.name.startswith("if"):
            depth += 1
        elif directive.name == "endif":
            depth -= 1
        if depth == 0 or (directive.name == "undef" and directive.rest.strip() == guard.name):
            return False
    return True
