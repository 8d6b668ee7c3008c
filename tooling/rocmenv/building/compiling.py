"""Compiles units, each once, by the shortest way that gives what the plain compile would."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from rocmenv.building import code
from rocmenv.building.builder import Builder, Made
from rocmenv.building.cache import identity
from rocmenv.building.cache.witness import PRESENT
from rocmenv.building.includes import Includes, is_own
from rocmenv.building.shortcuts.leading import Opening
from rocmenv.building.shortcuts.openings import Openings
from rocmenv.building.unit import Unit
from rocmenv.building.work import Outcome, Task
from rocmenv.findings.model import Finding
from rocmenv.project import flags
from rocmenv.project.root import shown

_NEEDS_LINKER = re.compile(r"-fgpu-rdc|-Xoffload-linker|-f(offload-)?lto|-fsanitize|-fprofile")
# Host code is never run, so it is optimised only where that could fail the build.
_HEARS_THE_OPTIMISER = re.compile(r"-Werror|-Wframe|-D_FORTIFY|-f(offload-)?lto|-fsanitize|-fprofile|-fcoro")
_RECORDS_LINES = re.compile(r"-g(?!0$).*|-fsanitize.*|-f.*(profile|coverage).*")
_ASKS_FOR_LINES = re.compile(rb"__builtin_(?:LINE|COLUMN)|source_location")
_HOLDS_LINES = re.compile(rb"\((?:lambda|unnamed|anonymous)[a-z ]* at ")


class Compiler:
    def __init__(self, builder: Builder, shortcuts: bool = True) -> None:
        self.builder, self.includes = builder, Includes(builder)
        self._openings = Openings(builder, self.includes) if shortcuts else None
        self._tasks: dict[Unit, Task] = {}
        self.asked: dict[str, Any] = {}
        """What planners have learnt from builds, for a target that is planned more than once."""

    def task(self, unit: Unit) -> Task:
        """The one task of `unit`. Plan them all before any runs."""
        if unit not in self._tasks:
            name = f"{unit.source.parent.name}/{unit.source.name} {unit.arch}"
            self._tasks[unit] = Task(lambda: self._outcome(unit), name=name, size=_size(unit))
            if self._openings:
                self._openings.expect(unit, is_built=True)
        return self._tasks[unit]

    def leave_out(self, unit: Unit) -> None:
        if self._openings:
            self._openings.expect(unit, is_built=False)

    def fingerprint(self, unit: Unit) -> str | None:
        """Equal for two units, of any checkout, only if they compile alike. None if that cannot be told."""
        reach, files = self.includes.reach(unit), self.builder.files
        if not reach.is_whole:
            return None
        contents = {path: self._content(path, unit) for path in reach.paths if files.kind(path) == PRESENT}
        hidden = sorted(unit.places.hide(json.dumps(pair)) for pair in contents.items())
        command = unit.places.hide(json.dumps([unit.command(self.builder), unit.input(), str(unit.cwd)]))
        return identity.digest(self.builder.identity.digest, command, hidden)

    def _content(self, path: str, unit: Unit) -> str:
        """A generated or translated file may name the project's folder."""
        files = self.builder.files
        if not path.startswith(unit.places.folders[1:]):
            return files.digest(path)
        return identity.digest(unit.places.hide(json.dumps(os.fsdecode(files.text(path)))))

    def review(self, unit: Unit) -> list[Finding]:
        """The faults of a source that another build has compiled, where they depend on the wave size."""
        from rocmenv.building.review import review

        def make(scratch: Path) -> Made:
            made = unit.invoke(
                self.builder, ["-w", "-E", *unit.input(), "-o", str(scratch / "text")], scratch
            )
            if made.ok and made.trace:
                made.trace.read.append(str(unit.source))
                own = [path for path in dict.fromkeys(made.trace.read) if is_own(path, unit)]
                made.notes = review.of_waves(self.builder, unit, own, scratch)
            return made

        if not review.has_wave64(unit):
            return []
        key = ["review", unit.command(self.builder), unit.source, unit.cwd]
        return _findings_of(self.builder.cached(key, unit.source.parent, make, unit.places))

    def _outcome(self, unit: Unit) -> Outcome:
        builder, command = self.builder, [*unit.command(self.builder), "-c", *unit.input()]
        opening = self._openings.of(unit) if self._openings else None
        text = None
        if self._openings and opening and opening.files and builder.store.reuse:
            text = self._openings.preprocessed(unit, opening)
            if not self._openings.suits(unit, opening, text):
                opening, text = Opening(), None
        key = [command, unit.cwd, builder.files.digest(str(unit.source)), text and text.digest]
        made = builder.cached(
            key, unit.source.parent, lambda scratch: self._compile(unit, opening, text, scratch), unit.places
        )
        log, rerun = made.log, shlex.join([*command, "-o", os.devnull])
        found = builder.findings(made, rerun, unit.cwd, [unit.source]) if log or not made.ok else []
        found += builder.compiler_warnings(made, unit.cwd)
        found += _findings_of(made)
        name = str(unit.named)
        return Outcome(
            findings=[f if f.file else f.model_copy(update={"file": shown(name)}) for f in found],
            code=[(name, made.code)] if made.code else (),
            launched=[(name, made.launched)] if made.launched else (),
            cached=made.cached,
            product=made.product,
            receipt=lambda: builder.receipt(log, rerun, unit.cwd),
        )

    def _compile(self, unit: Unit, opening: Opening | None, text: Made | None, scratch: Path) -> Made:
        output = scratch / ("code.bc" if flags.is_relocatable(unit.flags) else "code.o")
        arguments = ["-c", *unit.input(), "-o", str(output)]
        # A failure is never left to a shortcut: the plain compile has the last word.
        made = self._by_shortcuts(unit, opening, text is not None, arguments, output)
        made = made or unit.invoke(self.builder, arguments, scratch)
        if made.trace:
            made.trace.read.append(str(unit.source))
        if made.ok:
            self._read_output(unit, made, output)
        if made.ok and made.trace and unit.arch:
            from rocmenv.building.review import review

            own = [path for path in dict.fromkeys([*made.contains, *made.trace.read]) if is_own(path, unit)]
            made.notes = review.notes(self.builder, unit, made, own, scratch)
        if made.trace and (text is None or self._depends_on_lines(unit, made, output)):
            made.trace.read.extend(made.contains)
        made.contains = []
        if any("__has_include" in word for word in unit.flags):
            made.trace = None
        return made

    def _read_output(self, unit: Unit, made: Made, output: Path) -> None:
        if unit.arch is None:
            made.launched = code.launched(output)
            return
        if output.suffix == ".bc":
            made.product = output
        else:
            self.builder.read_code(made, output)
            if made.ok and not made.code:
                made.status, made.log = 1, f"{made.log}error: the compiler wrote no GPU code\n"
        if made.ok and not any(map(_RECORDS_LINES.fullmatch, unit.flags)):
            content = output.read_bytes()
            made.is_portable = not any(
                os.fsencode(folder) + b"/" in content for folder in unit.places.folders
            )

    def _depends_on_lines(self, unit: Unit, made: Made, output: Path) -> bool:
        """Whether the result could change with an edit to the opening that its preprocessed text hides."""
        files, read = self.builder.files, made.trace.read if made.trace else []
        own = [path for path in read if is_own(path, unit)]
        said = made.log + str(made.notes)
        return (
            any(map(_RECORDS_LINES.fullmatch, unit.flags))
            or any(os.path.basename(path) in said for path in made.contains if is_own(path, unit))
            or any(
                files.lookups_in(path).computed or _ASKS_FOR_LINES.search(files.text(path)) for path in own
            )
            or any(path.endswith("/source_location") for path in (*read, *made.contains))
            or (made.ok and bool(_HOLDS_LINES.search(output.read_bytes())))
        )

    def _by_shortcuts(
        self, unit: Unit, opening: Opening | None, is_keyed: bool, arguments: list[str], output: Path
    ) -> Made | None:
        """Compile with a precompiled header and no link, if that can stand for the plain compile.

        The result's `contains` are the headers of the opening. `is_keyed`: their text is in the key.
        """
        if self._openings is None:
            return None
        header, has_instances = None, False
        if opening is not None and self._openings.pays(unit, opening):
            header, has_instances = self._openings.precompiled(unit, opening)
        if header and opening and not self._openings.suits(unit, opening, header):
            header = None
        options = flags.for_clang(["-include-pch", str(header.product)]) if header else []
        # With no linker to run, the driver compiles in its own process: LLVM is loaded once, not three times.
        unlinked = unit.arch is not None and not any(map(_NEEDS_LINKER.match, unit.flags))
        if unlinked:
            options += ["-S", *flags.for_clang(["-emit-obj"])]
        elif unit.arch is None and not any(map(_HEARS_THE_OPTIMISER.match, unit.flags)):
            options += flags.for_clang(["-disable-llvm-passes"])
        if not options:
            return None
        lists_skipped = not (header and is_keyed)
        made = unit.invoke(self.builder, [*options, *arguments], output.parent, lists_skipped=lists_skipped)
        if made.timed_out:
            return made
        if not made.ok or not made.trace or (unlinked and not code.cannot_fail_to_link(output)):
            return None
        if header and opening is not None:
            # The source must have come to the opening by the way that was foreseen.
            entered = set(map(os.path.realpath, [str(unit.source), *made.trace.read]))
            if not entered.issuperset(map(os.path.realpath, opening.through)):
                return None
            if has_instances and not self._openings.keeps_instances(unit, header, made.trace.read):
                return None
            made.log, made.contains = header.log + made.log, header.contains
        made.trace = made.trace._replace(lists_skipped=lists_skipped)
        return made


def _findings_of(made: Made) -> list[Finding]:
    return [Finding.model_validate(note | {"file": shown(note["file"])}) for note in made.notes]


def _size(unit: Unit) -> int:
    try:
        size = unit.source.stat().st_size
    except OSError:
        return 0
    return size if unit.arch else size // 4
