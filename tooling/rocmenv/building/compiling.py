"""Compiles units, each once, by the shortest way that gives what the plain compile would."""

import json
import os
import re
import shlex
from collections import Counter
from functools import partial
from pathlib import Path

from rocmenv.base.once import Once
from rocmenv.building import code, headers, listed
from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.cache import identity, same_code
from rocmenv.building.cache.inputs import PRESENT, Trace
from rocmenv.building.headers import Headers
from rocmenv.building.includes import Includes, is_own
from rocmenv.building.origin import Origin
from rocmenv.building.prefix.leading import SharedPrefix
from rocmenv.building.prefix.shared import SharedPrefixes
from rocmenv.building.unit import Unit
from rocmenv.building.work import Outcome, Task
from rocmenv.findings.model import Finding
from rocmenv.project import flags
from rocmenv.project.root import shown
from rocmenv.project.sandbox.view import original

_NEEDS_LINKER = re.compile(r"-fgpu-rdc|-Xoffload-linker|-f(offload-)?lto|-fsanitize|-fprofile")
# Host code is never run, so it is optimised only where that could fail the build.
_HEARS_THE_OPTIMISER = re.compile(r"-Werror|-Wframe|-D_FORTIFY|-f(offload-)?lto|-fsanitize|-fprofile|-fcoro")
_UNOPTIMISED = (
    *flags.for_clang(["-disable-llvm-passes"]),
    *("-mllvm", "-fast-isel", "-mllvm", "-optimize-regalloc=false", "-mllvm", "-regalloc=fast"),
)
_RECORDS_LINES = re.compile(r"-g(?!0$).*|-fsanitize.*|-f.*(profile|coverage).*")
_ASKS_FOR_LINES = re.compile(rb"__builtin_(?:LINE|COLUMN)|source_location")
_HOLDS_LINES = re.compile(rb"\((?:lambda|unnamed|anonymous)[a-z ]* at ")


class Compiler:
    def __init__(self, builder: Builder, shortcuts: bool = True) -> None:
        self.builder, self.includes = builder, Includes(builder)
        self._prefixes = SharedPrefixes(builder, self.includes) if shortcuts and builder.store.reuse else None
        self._shortcuts = shortcuts
        self._tasks: dict[Unit, Task] = {}
        self._once = Once()

    def task(self, unit: Unit) -> Task:
        """The one task of `unit`. Plan them all before any runs."""
        if unit not in self._tasks:
            name = f"{unit.source.parent.name}/{unit.source.name} {unit.arch}"
            self._tasks[unit] = Task(
                lambda: self._outcome(unit),
                name=name,
                size=_size(unit),
                file=original(str(unit.named)),
                reads=lambda: self.includes.reach(unit).paths,
            )
            if self._prefixes:
                self._prefixes.expect(unit)
        return self._tasks[unit]

    def leave_out(self, unit: Unit) -> None:
        if self._prefixes:
            self._prefixes.expect(unit)

    def fingerprint(self, unit: Unit) -> str | None:
        """Equal for two units, of any checkout, only if they compile alike. None if that cannot be told."""
        reach, files = self.includes.reach(unit), self.builder.files
        if not reach.is_whole:
            return None
        contents = {path: self._content(path, unit) for path in reach.paths if files.kind(path) == PRESENT}
        hidden = sorted(unit.path_map.hide(json.dumps(pair)) for pair in contents.items())
        command = unit.path_map.hide(json.dumps([unit.command(self.builder), unit.input(), str(unit.cwd)]))
        return identity.digest(self.builder.identity.digest, command, hidden)

    def _content(self, path: str, unit: Unit) -> str:
        """A generated or translated file may name the project's folder."""
        files = self.builder.files
        if not path.startswith(unit.path_map.folders[1:]):
            return files.digest(path)
        return identity.digest(unit.path_map.hide(json.dumps(os.fsdecode(files.text(path)))))

    def headers(self, unit: Unit) -> Headers:
        return self._once(unit, lambda: headers.of(self.builder, unit))

    def review(self, unit: Unit) -> list[Finding]:
        """The faults of a source that another build has compiled, where they depend on the wave size."""
        from rocmenv.building.review import review

        def make(scratch: Path) -> ToolResult:
            made = unit.invoke(
                self.builder, ["-w", "-E", *unit.input(), "-o", str(scratch / "text")], scratch
            )
            if made.ok and made.trace:
                made.trace.read.append(str(unit.source))
                own = [path for path in dict.fromkeys(made.trace.read) if is_own(path, unit)]
                made.notes = review.of_waves(self.builder, unit, own, scratch)
            return made

        key = ["review", unit.command(self.builder), unit.source, unit.cwd]
        return _findings_of(self.builder.cached(key, unit.source.parent, make, unit.path_map))

    def _outcome(self, unit: Unit) -> Outcome:
        builder, command = self.builder, [*unit.command(self.builder), "-c", *unit.input()]
        shared = self._prefixes.of(unit) if self._prefixes else None
        key = [command, unit.cwd, builder.files.digest(str(unit.source)), shared and shared[1].digest]
        made = builder.cached(
            key, unit.source.parent, lambda scratch: self._compile(unit, shared, scratch), unit.path_map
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
            file=original(name),
            origin=Origin(name, lambda: self.includes.reach(unit).paths, partial(listed.of, builder, unit)),
            host=made.digest,
            product=made.product,
            log_and_rerun=lambda: builder.log_and_rerun(log, rerun, unit.cwd),
        )

    def _compile(
        self, unit: Unit, shared: tuple[SharedPrefix, ToolResult] | None, scratch: Path
    ) -> ToolResult:
        output = scratch / ("code.bc" if flags.is_relocatable(unit.flags) else "code.o")
        arguments = ["-c", *unit.input(), "-o", str(output)]
        made = self._by_shortcuts(unit, arguments, output, lists_skipped=not shared)
        if made is None:
            made = unit.invoke(self.builder, arguments, scratch)
            self._read_output(unit, made, output)
        if made.trace:
            made.trace.read.append(str(unit.source))
        if made.ok and made.trace and unit.arch:
            from rocmenv.building.review import review

            own = [path for path in dict.fromkeys(made.trace.read) if is_own(path, unit)]
            made.notes = review.notes(self.builder, unit, made, own, scratch)
        if shared and made.ok and made.trace and not made.trace.lists_skipped:
            made.trace = self._after_prefix(unit, made, made.trace, *shared) or made.trace
        if any("__has_include" in word for word in unit.flags):
            made.trace = None
        return made

    def _read_output(self, unit: Unit, made: ToolResult, output: Path) -> None:
        if not made.ok:
            return
        content = output.read_bytes()
        made.holds_lines = bool(_HOLDS_LINES.search(content))
        if unit.arch is None:
            from rocmenv.binaries import host_code

            made.launched, made.digest = code.launched(output), host_code.digest(output)
            return
        if output.suffix == ".bc":
            made.product = output
        else:
            self.builder.read_code(made, output, is_listed=False)
            if made.ok and not made.code:
                made.status, made.log = 1, f"{made.log}error: the compiler wrote no GPU code\n"
        if made.ok and not any(map(_RECORDS_LINES.fullmatch, unit.flags)):
            made.is_portable = not any(
                os.fsencode(folder) + b"/" in content for folder in unit.path_map.folders
            )

    def _after_prefix(
        self, unit: Unit, made: ToolResult, trace: Trace, prefix: SharedPrefix, text: ToolResult
    ) -> Trace | None:
        """`trace` without the prefix's headers, if their preprocessed text, which is in the key, says all."""
        # The source must have come to the prefix by the way that was foreseen.
        if not set(map(os.path.realpath, trace.read)).issuperset(map(os.path.realpath, prefix.through)):
            return None
        # A header with no guard, which is read again later, stays.
        later = list(Counter(trace.read) - Counter(text.contains))
        files, printed = self.builder.files, made.log + str(made.notes)
        depends_on_lines = (
            any(map(_RECORDS_LINES.fullmatch, unit.flags))
            or any(os.path.basename(path) in printed for path in text.contains if is_own(path, unit))
            or any(
                files.lookups_in(path).computed or _ASKS_FOR_LINES.search(files.text(path))
                for path in later
                if is_own(path, unit)
            )
            or any(path.endswith("/source_location") for path in trace.read)
            or made.holds_lines
        )
        return None if depends_on_lines else trace._replace(read=later)

    def _by_shortcuts(
        self, unit: Unit, arguments: list[str], output: Path, lists_skipped: bool
    ) -> ToolResult | None:
        """Compile with no link, and the host's side with no optimiser, where that changes no verdict."""
        if not self._shortcuts:
            return None
        # With no linker to run, the driver compiles in its own process: LLVM is loaded once, not three times.
        unlinked = unit.arch is not None and not any(map(_NEEDS_LINKER.match, unit.flags))
        options = ["-S", *flags.for_clang(["-emit-obj"])] if unlinked else []
        if unit.arch is None and not any(map(_HEARS_THE_OPTIMISER.match, unit.flags)):
            options = list(_UNOPTIMISED)
        if not options:
            return None
        watch = self._watch(unit, output.parent) if unlinked else None
        options += watch.options if watch else []
        until = watch.has_seen_it if watch else None
        made = unit.invoke(self.builder, [*options, *arguments], output.parent, "", lists_skipped, until)
        if watch and watch.complete(made):
            return made
        # The plain compile has the last word on a failure, unless it would differ only in the link.
        if not made.ok:
            return made if made.timed_out or (unlinked and made.is_repeatable()) else None
        if unlinked and not code.cannot_fail_to_link(output):
            return None
        self._read_output(unit, made, output)
        if watch:
            watch.keep(made)
        return made

    def _watch(self, unit: Unit, scratch: Path) -> same_code.Watch | None:
        builder, arch = self.builder, unit.arch or ""
        if builder.store.reuse and self._once("dumps", lambda: same_code.is_possible(builder, arch)):
            watch = same_code.Watch(builder, unit, scratch, self.includes.reach(unit).paths)
            return watch if watch.is_safe else None
        return None


def _findings_of(made: ToolResult) -> list[Finding]:
    return [Finding.model_validate(note | {"file": shown(note["file"])}) for note in made.notes]


def _size(unit: Unit) -> int:
    try:
        size = unit.source.stat().st_size
    except OSError:
        return 0
    return size if unit.arch else size // 4
