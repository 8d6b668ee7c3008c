"""Chooses the prefix that sources share, and knows when an edit to it changes nothing.

It is only preprocessed, never precompiled. clang holds back an error in a __host__ __device__ or constexpr
function until it knows that the function is used, and a precompiled header does not keep what was held back.
"""

import functools
import hashlib
import json
import os
import re
from collections import Counter
from pathlib import Path

from rocmenv.base.once import Once
from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.includes import Includes, is_own
from rocmenv.building.prefix.leading import Leading, SharedPrefix
from rocmenv.building.unit import Unit
from rocmenv.project import flags

_ENOUGH_USERS = 4
# These would see that a header was included from elsewhere.
_SEES_ITS_INCLUDER = re.compile(rb"__INCLUDE_LEVEL__|__BASE_FILE__|__TIMESTAMP__")
# With these, the preprocessed text does not show all that an edit did.
_HIDES_FROM_PREPROCESSOR = re.compile(
    rb'\b(?:u8|[uUL])?R"|push_macro|poison|__COUNTER__'
    rb"|__builtin_(?:LINE|COLUMN)|source_location|#[ \t]*line\b"
)
_PRAGMA = re.compile(
    rb"pragma[ \t]+(?:once|\w+[ \t]+(?:system_header|final|deprecated|restrict_expansion).*)"
)
# Of a line marker, only one that says where a header starts or ends is kept, and without its number.
_MARKER = re.compile(rb'\n# \d+ (?:(".*" [12]\b.*)|".*)')
_BLANK_LINES = re.compile(rb"\n\s*\n")


class SharedPrefixes:
    def __init__(self, builder: Builder, includes: Includes) -> None:
        self._builder, self._leading = builder, Leading(builder, includes)
        self._members: dict[tuple[object, ...], dict[Path, Unit]] = {}
        self._once = Once()

    def expect(self, unit: Unit) -> None:
        """A source counts even if this run leaves it out, so that every run makes the same choice."""
        self._members.setdefault(unit.group, {})[unit.source] = unit

    def of(self, unit: Unit) -> tuple[SharedPrefix, ToolResult] | None:
        """The prefix of `unit` and its preprocessed text, if it has one with a header of the project's."""
        if flags.forced_includes(unit.flags):
            return None
        prefix = self._once(("choice", unit.group), lambda: self._choose(unit))[unit.source]
        if not prefix.files:
            return None
        text = self._preprocessed(unit, prefix)
        return (prefix, text) if self._suits(unit, prefix, text) else None

    def _choose(self, first: Unit) -> dict[Path, SharedPrefix]:
        members = self._members[first.group]
        is_in_already = functools.partial(self._is_in_already, first) if len(members) > 1 else lambda _: False
        choices = {source: self._leading.prefixes(unit, is_in_already) for source, unit in members.items()}
        users = Counter(lines for prefixes in choices.values() for lines in {o.lines for o in prefixes})
        chosen = {}
        for source, prefixes in choices.items():
            most = max((users[prefix.lines] for prefix in prefixes if prefix.lines), default=0)
            # A longer prefix costs a pass of its own, which pays only if several share it.
            enough = max(2, min(most / 2, _ENOUGH_USERS))
            shared = [prefix for prefix in prefixes if users[prefix.lines] >= enough]
            chosen[source] = shared[-1] if most > 1 else SharedPrefix()
        return chosen

    def _is_in_already(self, unit: Unit, path: str) -> bool:
        """What clang includes by itself is the same in every pass."""

        def read() -> set[str]:
            return set(
                map(os.path.normpath, self._preprocessed(unit._replace(arch=None), SharedPrefix()).contains)
            )

        return os.path.normpath(path) in self._once(("base", unit.flags, unit.cwd), read)

    def _suits(self, unit: Unit, prefix: SharedPrefix, made: ToolResult) -> bool:
        """Whether `prefix` means the same ahead of the source. `made` says what it read."""
        if not made.ok:
            return False
        read, text = self._once(("read", unit.group, prefix.lines), lambda: self._what_it_read(unit, made))
        if not read.issuperset(map(os.path.realpath, prefix.files)) or _SEES_ITS_INCLUDER.search(text):
            return False
        if not read.isdisjoint(map(os.path.realpath, prefix.through)):
            return False
        everything = text + os.fsencode(" ".join(unit.flags))
        # ROCm's and the system's macros start so, and their headers are not in `text`.
        return not any(
            g.encode() in everything or g.startswith(("__", "_GLIBCXX", "HIP_")) for g in prefix.guards
        )

    def _what_it_read(self, unit: Unit, made: ToolResult) -> tuple[set[str], bytes]:
        own = [path for path in made.contains if is_own(path, unit)]
        named = [path for path in made.contains if "/bits/" not in path]
        return set(map(os.path.realpath, named)), b"\n".join(
            map(self._builder.files.text, dict.fromkeys(own))
        )

    def _preprocessed(self, unit: Unit, prefix: SharedPrefix) -> ToolResult:
        """Its `digest` stays the same through an edit that changes nothing that the compiler sees."""

        def make(scratch: Path) -> ToolResult:
            lines = "".join(f"{line}\n" for line in prefix.lines) or "\n"
            arguments = ["-E", "-dD", "-", "-o", str(scratch / "text")]
            made = unit.invoke(self._builder, arguments, scratch, lines, lists_skipped=False)
            made.contains = list(made.trace.read) if made.trace else []
            if made.ok:
                made.digest = self._digest(unit, made, (scratch / "text").read_bytes())
            return made

        key = ["prefix", unit.command(self._builder), unit.cwd, prefix.lines]
        near = Path(unit.path_map.folders[0]) if unit.path_map.folders else unit.cwd
        return self._once(
            ("text", unit.group, prefix.lines), lambda: self._builder.cached(key, near, make, unit.path_map)
        )

    def _digest(self, unit: Unit, made: ToolResult, text: bytes) -> str:
        files = self._builder.files
        text = _BLANK_LINES.sub(b"\n", _MARKER.sub(rb"\n\1", text))
        for number, folder in sorted(enumerate(unit.path_map.folders), key=lambda pair: -len(pair[1])):
            text = text.replace(os.fsencode(folder) + b"/", b"\0%d/" % number)
        unseen = [
            files.digest(path)
            if _HIDES_FROM_PREPROCESSOR.search(files.text(path))
            else repr(_PRAGMA.findall(files.text(path)))
            for path in dict.fromkeys(made.contains)
            if is_own(path, unit)
        ]
        return hashlib.sha256(text + unit.path_map.hide(json.dumps([unseen, made.log])).encode()).hexdigest()
