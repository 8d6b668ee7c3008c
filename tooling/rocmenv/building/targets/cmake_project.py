"""A CMake project, configured for one arch in a folder of our cache."""

import contextlib
import functools
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.building import commands
from rocmenv.building.builder import Builder, Made
from rocmenv.building.cache import identity, ninja
from rocmenv.building.cache.ninja import Freshness
from rocmenv.building.targets import custom_commands
from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.project import compile_commands, flags, globs
from rocmenv.project.compile_commands import Entry
from rocmenv.project.config import Target
from rocmenv.toolchain.model import Toolchain

# CMake identifies the compiler with a file that uses no header and no GPU library, and takes 2 s to read
# them all the same. It tries these flags first, and its own if they fail.
QUICK_DETECTION = "-DCMAKE_HIP_COMPILER_ID_TEST_FLAGS_FIRST=-v -nogpuinc -nogpulib"
_PROBED = re.compile(r"Could NOT find (Threads|OpenMP)")
_REFUSED_FLAG = re.compile(r"error: (?:unknown argument:?|unrecognized command.line option) ['‘](-[^'’]+)")


def missing_tool(toolchain: Toolchain) -> str | None:
    return next(
        (name for name in ("cmake", "ninja") if not shutil.which(name, path=toolchain.env.get("PATH"))), None
    )


def command_line(words: Sequence[str]) -> str:
    """Flags for a CMake variable. CMake splits them itself in places, and then knows only double quotes."""
    escaped = (re.sub(r'["\\$`]', r"\\\g<0>", word) if os.name != "nt" else word for word in words)
    return " ".join(word if shlex.quote(word) == word else f'"{word}"' for word in escaped)


def configure_command(source: Path, build: Path, arch: str) -> list[str]:
    settings = dict.fromkeys(("CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "AMDGPU_TARGETS"), arch)
    settings |= {"CMAKE_BUILD_TYPE": "Release", "CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}
    options = [f"-D{name}={value}" for name, value in settings.items()]
    return ["cmake", "-S", str(source), "-B", str(build), "-G", "Ninja", "--no-warn-unused-cli", *options]


class Project:
    def __init__(self, builder: Builder, target: Target, root: Path, arch: str) -> None:
        self.builder, self.target, self.root, self.arch = builder, target, root, arch
        self.source = source_folder(target, root)
        self.timeout = builder.timeout(target.timeout)
        # Projects turn ccache on by themselves, and it may hand back the very object that was found stale.
        self.variables = {"CCACHE_DISABLE": "1"}
        self.own_flags = flags.of_target(target, root)
        if self.own_flags and (target.cmake_targets or target.run):
            inherited = builder.toolchain.env.get("HIPFLAGS", "")
            self.variables["HIPFLAGS"] = f"{inherited} {command_line(self.own_flags)}"
        values = commands.placeholders(builder, arch)
        self.arguments = [commands.substitute(word, values) for word in target.cmake_args]

    @functools.cached_property
    def folder(self) -> Path:
        tools = identity.programs(self.builder.toolchain.env, "cmake", "ninja", "c++", "g++")
        settings = [self.source, self.arch, self.arguments, self.variables, self.target.cmake_targets]
        with cache.explained():
            return self.builder.store.build_folder(
                identity.digest(self.builder.identity.digest, tools, settings)
            )

    @contextlib.contextmanager
    def opened(self) -> Iterator[Freshness]:
        with cache.locked(self.folder):
            yield Freshness(self.builder, self.folder)

    def configure(self, freshness: Freshness) -> Outcome | None:
        """Returns the failure, if it fails. It always runs: CMake does not say all that it reads."""
        freshness.drop_stale_settings()
        made = self.run([*self._configure_command(), QUICK_DETECTION])
        if made.ok:
            return None
        freshness.drop_settings()
        return Outcome(self.why_not_configured(made))

    def why_not_configured(self, made: Made) -> list[Finding]:
        first, *rest = self.builder.findings(made, self.rerun(), self.source, [self.source])
        record = self.folder / "CMakeFiles/CMakeConfigureLog.yaml"
        # These are sought by compiling, so a flag that the compiler refuses makes them seem absent.
        if _PROBED.match(first.message) and record.is_file():
            last_probe = record.read_text("utf-8", "replace").rpartition('kind: "try_compile')[2]
            if refused := _REFUSED_FLAG.search(last_probe):
                message = f"the project gives the compiler {refused[1]}, which it refuses: {first.message}"
                fix = 'choose the compiler that it is for, as in cmake_args = ["-DCMAKE_CXX_COMPILER=hipcc"]'
                fix += ", or drop the flag. Some, such as -parallel-jobs, are in AMD's build of clang alone"
                first = first.model_copy(update={"code": "compile-error", "message": message, "fix": fix})
        return [first, *rest]

    def _configure_command(self) -> list[str]:
        return [*configure_command(self.source, self.folder, self.arch), *self.arguments]

    def entries(self) -> list[Entry]:
        database = self.folder / compile_commands.NAME
        return compile_commands.read(database) if database.exists() else []

    def own_rules(self) -> int:
        """How many custom commands compile HIP. They are in no compile_commands.json."""
        # Chosen targets are built by Ninja, with their custom commands.
        if self.target.cmake_targets:
            return 0
        sources = custom_commands.hip_sources(self.folder / "build.ninja")
        return sum(not globs.is_excluded(self.root, source, self.target.exclude) for source in sources)

    def hip_entries(self, entries: list[Entry]) -> list[Entry]:
        """Those of `cmake_targets`, if there are any."""
        hip = [
            e for e in entries if e.is_hip and not globs.is_excluded(self.root, e.source, self.target.exclude)
        ]
        if not self.target.cmake_targets:
            return hip
        listed = "\n".join(ninja.ask(self.builder, self.folder, "commands", "--", *self.target.cmake_targets))
        # For an unknown target Ninja lists nothing, and the build will say so.
        return [
            e for e in hip if not listed or (e.output and os.path.relpath(e.output, self.folder) in listed)
        ]

    def ninja_command(self, goals: Sequence[str], cores: int) -> list[str]:
        return ["ninja", "-C", str(self.folder), "-k", "0", "-j", str(cores), "--", *goals]

    def run(self, argv: list[str]) -> Made:
        with self.builder.store.task_folder() as scratch:
            return self.builder.run(argv, self.root, self.timeout, scratch, **self.variables)

    def rerun(self, *then: list[str]) -> str:
        return " && ".join(
            commands.as_typed(argv, self.variables) for argv in (self._configure_command(), *then)
        )


def source_folder(target: Target, root: Path) -> Path:
    path = Path(os.path.normpath(root / (target.cmake or ".")))
    folder = path.parent if path.name == "CMakeLists.txt" else path
    if not (folder / "CMakeLists.txt").is_file():
        raise UserError(
            "target-invalid",
            f'"{target.cmake}" has no CMakeLists.txt',
            "name the folder that has it",
            subject=target.cmake,
        )
    return folder
