"""`cmake` targets: configured and built in our cache, one folder for each arch."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.building import commands
from rocmenv.building.builder import Builder, Made
from rocmenv.building.cache import identity
from rocmenv.building.cache.ninja import Freshness
from rocmenv.building.targets import artifacts
from rocmenv.building.targets.order import Order
from rocmenv.building.work import Outcome, PlannedCell, Task, settled
from rocmenv.findings.model import Finding
from rocmenv.project import compile_commands, flags
from rocmenv.project.config import Target
from rocmenv.toolchain.model import Toolchain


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
    """One target, built for one arch."""

    def __init__(self, builder: Builder, target: Target, root: Path, arch: str) -> None:
        self.builder, self.target, self.root, self.arch = builder, target, root, arch
        self.source = source_folder(target, root)
        self.timeout = builder.timeout(target.timeout)
        own_flags = command_line(flags.of_target(target, root))
        inherited = builder.toolchain.env.get("HIPFLAGS", "")
        # Projects turn ccache on by themselves, and it may hand back the very object that was found stale.
        self.variables = {"CCACHE_DISABLE": "1"}
        self.variables |= {"HIPFLAGS": f"{inherited} {own_flags}"} if own_flags else {}
        values = commands.placeholders(builder, arch)
        self.arguments = [commands.substitute(word, values) for word in target.cmake_args]

    def folder(self) -> Path:
        tools = identity.programs(self.builder.toolchain.env, "cmake", "ninja", "c++", "g++")
        settings = [self.source, self.arch, self.arguments, self.variables, self.target.cmake_targets]
        key = identity.digest(self.builder.identity.digest, tools, self.target.name, settings)
        with cache.explained():
            return self.builder.store.build_folder(key)

    def build(self, cores: int) -> Outcome:
        folder = self.folder()
        with cache.locked(folder), self.builder.store.task_folder() as scratch:
            freshness = Freshness(self.builder, folder, scratch)
            freshness.drop_stale_settings()
            configure = [*configure_command(self.source, folder, self.arch), *self.arguments]
            made, rerun = self._run(configure, scratch)
            if not made.ok:
                freshness.drop_settings()
                return Outcome(self.builder.findings(made, rerun, self.source, [self.source]))
            database = folder / "compile_commands.json"
            entries = compile_commands.read(database) if database.exists() else []
            hip = compile_commands.hip_entries(database, self.target, self.root) if entries else []
            objects = {entry.output: entry.source for entry in hip if entry.output}
            goals = self.target.cmake_targets or [os.path.relpath(path, folder) for path in objects]
            idle = False
            if goals:
                freshness.drop_stale_products(entries)
                ninja = ["ninja", "-C", str(folder), "-k", "0", "-j", str(cores), "--", *goals]
                made, building = self._run(ninja, scratch)
                idle = "ninja: no work to do" in made.log
                if not (idle or made.timed_out) and freshness.drop_overtaken_objects():
                    made, _ = self._run(ninja, scratch)
                if self.builder.store.reuse:
                    freshness.record(entries, self.arch, cores)
                rerun += f" && {building}"
            outcome = self._judge(made, rerun, folder, objects)
        outcome.cached = idle
        outcome.receipt = lambda: self.builder.receipt(made.log, rerun, self.root)
        return outcome

    def _run(self, argv: list[str], scratch: Path) -> tuple[Made, str]:
        made = self.builder.run(argv, self.root, self.timeout, scratch, **self.variables)
        return made, commands.as_typed(argv, self.variables)

    def _judge(self, made: Made, rerun: str, folder: Path, objects: dict[Path, Path]) -> Outcome:
        if not made.ok:
            unbuilt = [source for path, source in objects.items() if not path.exists()]
            return Outcome(self.builder.findings(made, rerun, folder, unbuilt))
        objects = {path: source for path, source in objects.items() if path.exists()}
        if not objects:
            message = f"CMake compiles no HIP source for {self.target.name}"
            fix = 'turn on the project\'s HIP back end, as in cmake_args = ["-DUSE_HIP=ON"]'
            return Outcome([artifacts.no_gpu_code(message, fix)])
        return artifacts.inspect(self.builder, objects, self.arch, self.timeout)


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


def plan(order: Order) -> list[PlannedCell]:
    compiler, target, root, archs, _ = order
    builder = compiler.builder
    cores = max(1, builder.jobs // len(archs))

    def task(arch: str) -> Task:
        if tool := missing_tool(builder.toolchain):
            return settled(
                Outcome([Finding(code="tool-missing", message=f"{tool} is not on PATH", fix="install it")])
            )
        project = Project(builder, target, root, arch)
        return Task(lambda: project.build(cores), cores)

    return [PlannedCell(target.name, arch, [task(arch)], target.allow_empty) for arch in archs]
