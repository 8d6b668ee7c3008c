"""Builds a `sources` target into programs: one for each file with a `main`, with all the other files."""

import functools
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.binaries import entry_point
from rocmenv.building import schedule
from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.cache import identity, trace
from rocmenv.building.work import Outcome, Task
from rocmenv.findings.model import Finding
from rocmenv.gpu.catalogue import COMPONENTS
from rocmenv.kinds import files
from rocmenv.project.config import Target


class Linked(NamedTuple):
    programs: dict[Path, Path]
    """By the source that has the `main`."""
    steps: list[Outcome]


class Linker:
    def __init__(
        self, builder: Builder, target: Target, root: Path, components: list[str], extra: Sequence[str] = ()
    ) -> None:
        """`extra` are flags for its compiles."""
        self._builder, self._target, self._root = builder, target, root
        self._flags = files.flags_of(target, root)
        self._extra = extra
        self._timeout = builder.timeout(target.timeout)
        self._libraries = _libraries(builder, components)

    def build(self, archs: list[str]) -> dict[str, Linked]:
        sources, jobs = files.Sources().named_files(self._target, self._root), self._builder.jobs
        compiles = {
            arch: {source: Task(functools.partial(self._compile, source, arch)) for source in sources}
            for arch in archs
        }
        done = schedule.perform([task for tasks in compiles.values() for task in tasks.values()], jobs)
        links = {
            arch: self._links({source: done[task] for source, task in compiles[arch].items()}, arch)
            for arch in archs
        }
        done |= schedule.perform([task for tasks in links.values() for task in tasks.values()], jobs)
        return {
            arch: Linked(
                {main: program for main, task in links[arch].items() if (program := done[task].product)},
                [done[task] for task in (*compiles[arch].values(), *links[arch].values())],
            )
            for arch in archs
        }

    def _links(self, compiled: dict[Path, Outcome], arch: str) -> dict[Path, Task]:
        objects = {source: outcome.product for source, outcome in compiled.items() if outcome.product}
        if len(objects) < len(compiled):
            return {}
        mains = [source for source, path in objects.items() if entry_point.is_in(path)]
        shared = [path for source, path in objects.items() if source not in mains]
        if not mains:  # A library may have it, as gtest_main does.
            return {Path(self._target.name): Task(functools.partial(self._link, None, shared, arch))}
        return {m: Task(functools.partial(self._link, m, [objects[m], *shared], arch)) for m in mains}

    def _command(self, arch: str) -> list[str]:
        return [*self._builder.toolchain.clang, f"--offload-arch={arch}", "-Qunused-arguments"]

    def _compile(self, source: Path, arch: str) -> Outcome:
        builder, root = self._builder, self._root
        command = [*self._command(arch), *self._extra, *self._flags, "-c", "-x", "hip", str(source)]

        def make(scratch: Path) -> ToolResult:
            output = scratch / "code.o"
            made = builder.run(
                [*command, *trace.clang_flags(scratch), "-o", output], root, self._timeout, scratch
            )
            made.log, made.trace = trace.of_compile(made.log, scratch, root, self._flags, [str(source)])
            made.product = output
            return made

        made = builder.cached(["object", command, root], root, make)
        rerun = shlex.join([*command, "-o", os.devnull])
        return Outcome([] if made.ok else builder.findings(made, rerun, root, [source]), product=made.product)

    def _link(self, main: Path | None, objects: list[Path], arch: str) -> Outcome:
        """Never cached, as the linker does not say where it looked for a library."""
        builder = self._builder
        # A kept object's name stands for its content, so a run that waits in a queue keeps its program.
        folder = builder.store.work.shared_folder(identity.digest("program", objects))
        program = folder / ((main.stem if main else "program") + (".exe" if os.name == "nt" else ""))
        command = [
            *self._command(arch),
            *self._extra,
            "--hip-link",
            *map(str, objects),
            *self._flags,
            *self._libraries,
        ]
        with builder.store.work.task_folder() as scratch:
            made = builder.run([*command, "-o", scratch / "linked"], self._root, self._timeout, scratch)
            if made.ok:
                # In one step, since another run may be starting the one that is there.
                return Outcome(product=(scratch / "linked").replace(program))
        rerun = shlex.join([*command, "-o", str(program)])
        if main is None and entry_point.is_missed_in(made.log):
            finding = Finding(
                code="target-invalid",
                message=f"{self._target.name} has no program to run: none of its sources has a main",
                fix="add a test with a main to its sources, or give its run a command",
            )
            return Outcome(
                [finding], log_and_rerun=lambda: builder.log_and_rerun(made.log, rerun, self._root)
            )
        return Outcome(builder.findings(made, rerun, self._root))


def _libraries(builder: Builder, components: list[str]) -> list[str]:
    """The runtime, and those of the components that a program turns out to call."""
    toolchain = builder.toolchain
    names = [name for each in components if each in COMPONENTS for name in COMPONENTS[each].libraries]
    present = [name for name in names if any(any(d.glob(f"*{name}.*")) for d in toolchain.lib_dirs)]
    words = [word for name in (*present, "amdhip64") for word in toolchain.link_with(name)]
    return [*toolchain.link_flags, *(["-Wl,--as-needed"] if sys.platform == "linux" else []), *words]
