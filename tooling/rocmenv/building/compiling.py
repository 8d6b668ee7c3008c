"""Compiles one file for one arch, or for the host, with the leading HIP includes precompiled."""

import os
import re
import shlex
import threading
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from rocmenv.building import code
from rocmenv.building.builder import Builder, Made
from rocmenv.building.cache import trace
from rocmenv.building.work import Outcome, Task
from rocmenv.project import flags
from rocmenv.project.root import shown

_SKIPPED = re.compile(rb"(?:\s+|//[^\n\\]*\n|/\*.*?\*/)*+", re.DOTALL)
_HIP_INCLUDE = re.compile(rb"#[ \t]*include[ \t]*<(hip/hip_[a-z0-9_]+\.h)>")
_NEEDS_LINKER = re.compile(r"-fgpu-rdc|-Xoffload-linker|-f(offload-)?lto|-fsanitize|-fprofile")
# A precompiled header takes 12 MB, so one that only one file uses is made only in a small run.
_SMALL_RUN = 32


class Unit(NamedTuple):
    source: Path
    flags: tuple[str, ...]
    cwd: Path
    arch: str | None
    """None for the host pass."""
    timeout: float
    is_header: bool = False
    original: Path | None = None
    """The file to name in findings, if not `source`."""


def leading_includes(source: bytes) -> str:
    """The HIP includes that only comments precede. Including them earlier cannot change their meaning."""
    at, lines = 3 if source.startswith(b"\xef\xbb\xbf") else 0, ""
    while (skipped := _SKIPPED.match(source, at)) and (found := _HIP_INCLUDE.match(source, skipped.end())):
        at, lines = found.end(), f"{lines}#include <{found[1].decode()}>\n"
    return lines


class Compiler:
    def __init__(self, builder: Builder, shortcuts: bool = True) -> None:
        self.builder, self._shortcuts = builder, shortcuts
        self._tasks: dict[Unit, Task] = {}
        self._sharing: Counter[object] = Counter()
        self._headers: dict[object, Made] = {}
        self._making: dict[object, threading.Lock] = {}

    def task(self, unit: Unit) -> Task:
        """The one task of `unit`. Plan them all before any runs."""
        if unit not in self._tasks:
            self._tasks[unit] = Task(lambda: self._outcome(unit))
            self._sharing[unit.flags, unit.cwd, unit.arch] += 1
        return self._tasks[unit]

    def _command(self, unit: Unit) -> list[str]:
        # The device link takes bare bitcode for an empty bundle, and says nothing.
        bundling = "--gpu-bundle-output" if flags.is_relocatable(unit.flags) else "--no-gpu-bundle-output"
        device = [f"--offload-arch={unit.arch}", "--cuda-device-only", bundling]
        side = device if unit.arch else ["--cuda-host-only"]
        # Each pass gets the other's flags too, which -Werror must not hold against it.
        return [*self.builder.toolchain.clang, "-x", "hip", *side, *unit.flags, "-Qunused-arguments"]

    @staticmethod
    def _input(unit: Unit) -> list[str]:
        return (
            ["-c", "-include", str(unit.source), os.devnull] if unit.is_header else ["-c", str(unit.source)]
        )

    def _outcome(self, unit: Unit) -> Outcome:
        command = [*self._command(unit), *self._input(unit)]
        key = [command, unit.cwd, self.builder.files.digest(str(unit.source))]
        made = self.builder.cached(key, unit.source.parent, lambda scratch: self._compile(unit, scratch))
        log, named = made.log, unit.original or unit.source

        def rerun() -> str:
            return shlex.join([*command, "-o", os.devnull])

        found = self.builder.findings(made, rerun(), unit.cwd, [unit.source]) if log or not made.ok else ()
        return Outcome(
            findings=[f if f.file else f.model_copy(update={"file": shown(named)}) for f in found],
            code=[(str(named), made.code)] if made.code else (),
            cached=made.cached,
            product=made.product,
            receipt=lambda: self.builder.receipt(log, rerun(), unit.cwd),
        )

    def _compile(self, unit: Unit, scratch: Path) -> Made:
        output = scratch / ("code.bc" if flags.is_relocatable(unit.flags) else "code.o")
        arguments = [*self._input(unit), "-o", str(output)]
        # A failure is never left to a shortcut: the plain compile has the last word.
        made = self._by_shortcuts(unit, arguments, output) or self._invoke(unit, arguments, scratch)
        if made.trace:
            made.trace.read.append(str(unit.source))
        if made.ok and unit.arch and output.suffix == ".bc":
            made.product = output
        elif made.ok and unit.arch:
            made.read_code(output)
            if made.ok and not made.code:
                made.status, made.log = 1, f"{made.log}error: the compiler wrote no GPU code\n"
        return made

    def _by_shortcuts(self, unit: Unit, arguments: list[str], output: Path) -> Made | None:
        """Compile with a precompiled header and no link, if that can stand for the plain compile."""
        if not self._shortcuts:
            return None
        header = self._precompiled(unit)
        options = (
            ["-Xclang", "-include-pch", "-Xclang", str(header.product)] if header and header.product else []
        )
        # With no linker to run, the driver compiles in its own process: LLVM is loaded once, not three times.
        unlinked = unit.arch is not None and not any(map(_NEEDS_LINKER.match, unit.flags))
        if unlinked:
            options += ["-S", "-Xclang", "-emit-obj"]
        if not options:
            return None
        made = self._invoke(unit, [*options, *arguments], output.parent)
        if made.trace and header:
            made.trace.read.extend(header.contains)
        passes = made.ok and (not unlinked or code.cannot_fail_to_link(output))
        return made if passes or made.timed_out else None

    def _invoke(self, unit: Unit, arguments: list[str], scratch: Path, stdin: str = "") -> Made:
        tracing = trace.clang_flags(scratch) if self.builder.store.reuse else []
        argv = [*self._command(unit), "-fno-crash-diagnostics", *tracing, *arguments]
        made = self.builder.run(argv, unit.cwd, unit.timeout, scratch, stdin)
        made.log, made.trace = trace.extract(
            made.log, scratch, unit.cwd, flags.named_files(unit.flags, unit.cwd)
        )
        if made.trace and (forced := flags.forced_includes(unit.flags)):
            made.trace.search_dirs.append(str(unit.cwd))
            made.trace.sought.extend(forced)
        return made

    def _precompiled(self, unit: Unit) -> Made | None:
        """clang reads most of libstdc++ before any HIP source, so even no includes are worth precompiling."""
        shared = self._sharing[unit.flags, unit.cwd, unit.arch] > 1
        for_later = self.builder.store.reuse and len(self._sharing) <= _SMALL_RUN
        if not (shared or for_later) or flags.forced_includes(unit.flags):
            return None
        try:
            with open(unit.source, "rb") as source:
                includes = leading_includes(source.read(1 << 16))
        except OSError:
            return None
        key = (unit.flags, unit.cwd, unit.arch, includes)
        with self._making.setdefault(key, threading.Lock()):
            if key not in self._headers:
                self._headers[key] = self._precompile_header(unit, includes)
        return self._headers[key]

    def _precompile_header(self, unit: Unit, includes: str) -> Made:
        def make(scratch: Path) -> Made:
            product = scratch / "includes.pch"
            arguments = [
                "-S",
                "-Xclang",
                "-emit-pch",
                "-Xclang",
                "-fno-pch-timestamp",
                "-",
                "-o",
                str(product),
            ]
            made = self._invoke(unit, arguments, scratch, includes or "\n")
            # With a warning, the source's log would lack it.
            made.product = None if made.log.strip() else product
            made.contains = made.trace.read if made.trace else []
            return made

        return self.builder.cached(["pch", self._command(unit), unit.cwd, includes], unit.source.parent, make)
