"""Chooses the opening that sources share, precompiles it, and knows when an edit to it changes nothing."""

import functools
import hashlib
import json
import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rocmenv.building.builder import Builder, Made
from rocmenv.building.cache.witness import PRESENT
from rocmenv.building.includes import Includes, is_own
from rocmenv.building.shortcuts import templates
from rocmenv.building.shortcuts.leading import Leading, Opening
from rocmenv.building.unit import Unit
from rocmenv.project import flags

T = TypeVar("T")

# A precompiled header takes 12 MB or more, so one that only one file uses is made only in a small run.
_SMALL_RUN = 32
_ENOUGH_USERS = 4
# A second header, for the sources that cannot use the one with instances, takes the time of this many.
_ENOUGH_FOR_TWO_HEADERS = 12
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


class Header(NamedTuple):
    made: Made
    has_instances: bool


class Openings:
    def __init__(self, builder: Builder, includes: Includes) -> None:
        self._builder, self._includes, self._leading = builder, includes, Leading(builder, includes)
        self._members: dict[tuple[object, ...], dict[Path, Unit]] = {}
        self._building: Counter[tuple[object, ...]] = Counter()
        self._results: dict[object, Any] = {}
        self._locks: dict[object, threading.Lock] = {}

    def expect(self, unit: Unit, *, is_built: bool) -> None:
        """A source counts even if this run leaves it out, so that every run makes the same choice."""
        self._members.setdefault(unit.group, {})[unit.source] = unit
        if is_built:
            self._building[unit.group] += 1

    def of(self, unit: Unit) -> Opening | None:
        """clang reads most of libstdc++ before any HIP source, so even an empty opening is worth having."""
        for_later = self._builder.store.reuse and len(self._building) <= _SMALL_RUN
        if not (self._building[unit.group] > 1 or for_later) or flags.forced_includes(unit.flags):
            return None
        return self._chosen(unit)[unit.source]

    def pays(self, unit: Unit, opening: Opening) -> bool:
        """A header for one source only is left to the run in which that source alone has changed."""
        chosen = self._chosen(unit)
        is_shared = sum(other.lines == opening.lines for other in chosen.values()) > 1
        return is_shared or self._building[unit.group] == 1

    def _chosen(self, unit: Unit) -> dict[Path, Opening]:
        return self._once(("choice", unit.group), lambda: self._choose(unit))

    def _choose(self, first: Unit) -> dict[Path, Opening]:
        members = self._members[first.group]
        is_in_already = functools.partial(self._is_in_already, first) if len(members) > 1 else lambda _: False
        choices = {source: self._leading.openings(unit, is_in_already) for source, unit in members.items()}
        users = Counter(lines for openings in choices.values() for lines in {o.lines for o in openings})
        chosen = {}
        for source, openings in choices.items():
            most = max((users[opening.lines] for opening in openings if opening.lines), default=0)
            # A longer opening costs a header of its own, which pays only if several share it.
            enough = max(2, min(most / 2, _ENOUGH_USERS))
            shared = [opening for opening in openings if users[opening.lines] >= enough]
            of_hip = [opening for opening in openings if not opening.files]
            chosen[source] = shared[-1] if most > 1 else of_hip[-1]
        return chosen

    def _is_in_already(self, unit: Unit, path: str) -> bool:
        """What clang includes by itself is the same in every pass."""

        def read() -> set[str]:
            return set(map(os.path.normpath, self.preprocessed(unit._replace(arch=None), Opening()).contains))

        return os.path.normpath(path) in self._once(("base", unit.flags, unit.cwd), read)

    def suits(self, unit: Unit, opening: Opening, made: Made) -> bool:
        """Whether `opening` means the same ahead of the source. `made` says what it read."""
        if not made.ok:
            return False
        if not opening.files and not opening.guards:
            return True
        read, text = self._once(("read", unit.group, opening.lines), lambda: self._what_it_read(unit, made))
        if not read.issuperset(map(os.path.realpath, opening.files)) or _SEES_ITS_INCLUDER.search(text):
            return False
        if not read.isdisjoint(map(os.path.realpath, opening.through)):
            return False
        everything = text + os.fsencode(" ".join(unit.flags))
        # ROCm's and the system's macros start so, and their headers are not in `text`.
        return not any(
            g.encode() in everything or g.startswith(("__", "_GLIBCXX", "HIP_")) for g in opening.guards
        )

    def _what_it_read(self, unit: Unit, made: Made) -> tuple[set[str], bytes]:
        own = [path for path in made.contains if is_own(path, unit)]
        named = [path for path in made.contains if "/bits/" not in path]
        return set(map(os.path.realpath, named)), b"\n".join(
            map(self._builder.files.text, dict.fromkeys(own))
        )

    def preprocessed(self, unit: Unit, opening: Opening) -> Made:
        """Its `digest` stays the same through an edit that changes nothing that the compiler sees."""

        def make(scratch: Path) -> Made:
            made = self._invoke(unit, opening, ["-E", "-dD", "-", "-o", str(scratch / "text")], scratch)
            if made.ok:
                made.digest = self._digest(unit, made, (scratch / "text").read_bytes())
            return made

        key = ["opening", unit.command(self._builder), unit.cwd, opening.lines]
        near = Path(unit.places.folders[0]) if unit.places.folders else unit.cwd
        return self._once(
            ("text", unit.group, opening.lines), lambda: self._builder.cached(key, near, make, unit.places)
        )

    def _digest(self, unit: Unit, made: Made, text: bytes) -> str:
        files = self._builder.files
        text = _BLANK_LINES.sub(b"\n", _MARKER.sub(rb"\n\1", text))
        for number, folder in sorted(enumerate(unit.places.folders), key=lambda pair: -len(pair[1])):
            text = text.replace(os.fsencode(folder) + b"/", b"\0%d/" % number)
        unseen = [
            files.digest(path)
            if _HIDES_FROM_PREPROCESSOR.search(files.text(path))
            else repr(_PRAGMA.findall(files.text(path)))
            for path in dict.fromkeys(made.contains)
            if is_own(path, unit)
        ]
        return hashlib.sha256(text + unit.places.hide(json.dumps([unseen, made.log])).encode()).hexdigest()

    def precompiled(self, unit: Unit, opening: Opening) -> Header:
        if self._once(("instances", unit.group, opening.lines), lambda: self._instances_pay(unit, opening)):
            made, reach = self._precompiled(unit, opening, True), self._includes.reach(unit)
            if made.product and reach.is_whole and self.keeps_instances(unit, made, reach.paths):
                return Header(made, has_instances=True)
        return Header(self._precompiled(unit, opening, False), has_instances=False)

    def _instances_pay(self, unit: Unit, opening: Opening) -> bool:
        chosen = self._chosen(unit)
        users = [str(source) for source, other in chosen.items() if other.lines == opening.lines]
        suited = sum(not templates.could_change_them(self._builder.files.text(user)) for user in users)
        return suited >= (_ENOUGH_USERS if suited == len(users) else _ENOUGH_FOR_TWO_HEADERS)

    def keeps_instances(self, unit: Unit, header: Made, read: Iterable[str]) -> bool:
        """Whether a source that reads these files leaves the header's instances as they are."""
        files, inside = self._builder.files, set(map(os.path.normpath, header.contains))
        later = (path for path in map(os.path.normpath, read) if path not in inside and is_own(path, unit))
        texts = [files.text(path) for path in later if files.kind(path) == PRESENT]
        return not any(map(templates.could_change_them, [*texts, os.fsencode(" ".join(unit.flags))]))

    def _precompiled(self, unit: Unit, opening: Opening, with_instances: bool) -> Made:
        """It has no product if it cannot be made, or if the instances are not safe to keep."""

        def make(scratch: Path) -> Made:
            product, trace = scratch / "includes.pch", scratch / "trace.json"
            options = [
                "-emit-pch",
                "-fno-pch-timestamp",
                *(templates.options(trace) if with_instances else ()),
            ]
            made = self._invoke(
                unit, opening, ["-S", *flags.for_clang(options), "-", "-o", str(product)], scratch
            )
            own = (self._builder.files.text(path) for path in made.contains if is_own(path, unit))
            is_safe = not with_instances or (
                templates.are_the_libraries(trace) and not any(map(templates.has_a_macro_that_could, own))
            )
            made.product = product if is_safe else None
            return made

        # It holds absolute paths, so it is not shared between checkouts.
        key = ["pch", unit.command(self._builder), unit.cwd, opening.lines, with_instances]
        return self._once(
            ("pch", unit.group, opening.lines, with_instances),
            lambda: self._builder.cached(key, unit.source.parent, make),
        )

    def _invoke(self, unit: Unit, opening: Opening, arguments: list[str], scratch: Path) -> Made:
        made = unit.invoke(
            self._builder, arguments, scratch, "".join(f"{line}\n" for line in opening.lines) or "\n"
        )
        made.contains = list(dict.fromkeys(made.trace.read)) if made.trace else []
        return made

    def _once(self, key: object, make: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                self._results[key] = make()
        result: T = self._results[key]
        return result
