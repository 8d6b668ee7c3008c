"""A CMake project, configured for one arch in a folder of our cache."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.building import commands, confined
from rocmenv.building.builder import ToolResult
from rocmenv.building.cache import identity
from rocmenv.findings.model import Finding
from rocmenv.kinds import host_side
from rocmenv.kinds.cmake import custom_commands, ninja
from rocmenv.kinds.cmake.folder_state import BuildFolderState
from rocmenv.kinds.context import Context
from rocmenv.project import compile_commands, flags, globs
from rocmenv.project.compile_commands import Entry
from rocmenv.project.config import Target
from rocmenv.toolchain.cmake import QUICK_DETECTION, command_line, configure_command

_PROBED = re.compile(r"Could NOT find (Threads|OpenMP)")
_REFUSED_FLAG = re.compile(r"error: (?:unknown argument:?|unrecognized command.line option) ['‘](-[^'’]+)")


class Project:
    def __init__(self, target: Target, arch: str, context: Context, is_host_only: bool = False) -> None:
        """Configures it, in a sandbox of its own. That always runs: CMake does not say all that it reads."""
        builder, root = context.builder, context.root
        self.builder, self.target, self.root, self.arch = builder, target, root, arch
        self.source = _source_folder(target, context)
        self.timeout = builder.timeout(target.timeout)
        values = commands.placeholders(builder, arch)
        self.arguments = [commands.substitute(word, values) for word in target.cmake_args]
        tools = identity.programs(builder.toolchain.env, "cmake", "ninja", "c++", "g++")
        purpose = builder.purpose if target.run else "build"
        is_run = purpose in ("run", "emulate")
        self.links = is_host_only or is_run or (purpose == "build" and bool(target.cmake_targets))
        """Whether Ninja is to make its programs."""
        self.goals = target.cmake_targets or (["all"] if self.links else [])
        added = host_side.HOST_ONLY if is_host_only else host_side.LINES if purpose == "emulate" else []
        # Not for the configure step, whose checks must get true answers.
        self._for_ninja = host_side.for_every_clang(added) if added else {}
        key = ("cmake", self.source, arch, self.arguments, target.cmake_targets, is_run, added)
        # Its programs may hold the paths of what it wrote in the project, and are run with no sandbox.
        self.sandbox = context.lasting_sandbox(*key, outlives=is_run)
        self.own_flags = list(map(self.sandbox.inside, flags.of_target(target, root)))
        # Projects turn ccache on by themselves, and it may hand back the very object that was found stale.
        self._variables = {"CCACHE_DISABLE": "1"}
        if self.own_flags and self.links:
            inherited = builder.toolchain.env.get("HIPFLAGS", "")
            self._variables["HIPFLAGS"] = f"{inherited} {command_line(self.own_flags)}"
        work = builder.store.work
        settings = (builder.identity.digest, tools, key, self._variables, context.tree.is_confined)
        self.folder = work.hold(work.own_folder(*settings, emptied=False))
        self.state = BuildFolderState(builder, self.folder)
        with cache.explained():
            self.state.clear(context.tree)
        self.trace = self.folder / "trace.json" if context.is_traced else None
        tracing = ["--trace-format=json-v1", f"--trace-redirect={self.trace}"] if self.trace else []
        self.configured = self.run(
            [*map(self.sandbox.inside, self._configure_command()), QUICK_DETECTION, *tracing]
        )
        database = self.folder / compile_commands.NAME
        self.entries = compile_commands.read(database) if self.configured.ok and database.exists() else []
        if self.configured.ok:
            self.state.record_downloads(context.tree)

    def why_not_configured(self) -> list[Finding]:
        first, *rest = self.builder.findings(self.configured, self.rerun(), self.source, [self.source])
        record = self.folder / "CMakeFiles/CMakeConfigureLog.yaml"
        # These are sought by compiling, so a flag that the compiler refuses makes them seem absent.
        if _PROBED.match(first.facts.quoted) and record.is_file():
            last_probe = record.read_text("utf-8", "replace").rpartition('kind: "try_compile')[2]
            if refused := _REFUSED_FLAG.search(last_probe):
                message = f"the project gives the compiler {refused[1]}, which it refuses: {first.message}"
                fix = 'choose the compiler that it is for, as in cmake_args = ["-DCMAKE_CXX_COMPILER=hipcc"]'
                fix += ", or drop the flag. Some, such as -parallel-jobs, are in AMD's build of clang alone"
                first = first.model_copy(update={"code": "compile-error", "message": message, "fix": fix})
        return [first, *rest]

    def _configure_command(self) -> list[str]:
        return [*configure_command(self.source, self.folder, self.arch), *self.arguments]

    def custom_compiles(self) -> list[Path]:
        """The HIP sources that custom commands compile. They are in no compile_commands.json."""
        sources = custom_commands.hip_sources(self.folder / "build.ninja")
        return [
            Path(self.sandbox.outside(str(source))) for source in sources if not self._is_excluded(source)
        ]

    def _is_excluded(self, source: Path) -> bool:
        return globs.is_excluded(self.root, Path(self.sandbox.outside(str(source))), self.target.exclude)

    def hip_entries(self) -> list[Entry]:
        """Those of `cmake_targets`, if there are any."""
        hip = [entry for entry in self.entries if entry.is_hip and not self._is_excluded(entry.source)]
        if not self.target.cmake_targets:
            return hip
        listed = "\n".join(ninja.ask(self.builder, self.folder, "commands", "--", *self.target.cmake_targets))
        # For an unknown target Ninja lists nothing, and the build will say so.
        return [
            e for e in hip if not listed or (e.output and os.path.relpath(e.output, self.folder) in listed)
        ]

    def passes_own_flags(self, entries: Sequence[Entry]) -> bool:
        """Whether CMake gives each of them the target's defines, flags and include folders."""
        return "HIPFLAGS" in self._variables and all(
            set(self.own_flags) <= set(entry.words) for entry in entries
        )

    def generate(self, entries: Sequence[Entry]) -> list[Finding]:
        """Make the files that `entries` need. Returns the failure, if that fails."""
        goals = ninja.generated_for(self.builder, self.folder, [e.output for e in entries if e.output])
        if not goals:
            return []
        command = self.ninja_command(goals, self.builder.jobs)
        made = self.run(command)
        return [] if made.ok else self.builder.findings(made, self.rerun(command), self.folder)

    def run(self, argv: list[str]) -> ToolResult:
        variables = self._variables | (self._for_ninja if argv[0] == "ninja" else {})
        return confined.run(
            self.builder, self.sandbox, argv, self.root, self.timeout, variables, [self.folder]
        )

    def ninja_command(self, goals: Sequence[str], cores: int) -> list[str]:
        return ["ninja", "-C", str(self.folder), "-k", "0", "-j", str(cores), "--", *goals]

    def rerun(self, *then: list[str]) -> str:
        return " && ".join(
            commands.as_typed(argv, self._variables) for argv in (self._configure_command(), *then)
        )


def _source_folder(target: Target, context: Context) -> Path:
    path = Path(os.path.normpath(context.root / (target.cmake or ".")))
    folder = path.parent if path.name == "CMakeLists.txt" else path
    if not context.view.place(folder / "CMakeLists.txt").is_file():
        message = f'"{target.cmake}" has no CMakeLists.txt'
        raise UserError("target-invalid", message, "name the folder that has it", subject=target.cmake)
    return folder
