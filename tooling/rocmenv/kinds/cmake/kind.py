"""`cmake` targets. CMake says what is compiled, and how, for each arch.

We then compile that ourselves, which shares the host passes and the cache. Ninja builds it where the
target is to be linked, or where the project has chosen a compiler that is not this ROCm's.
"""

import functools
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from rocmenv.building.builder import refused_write
from rocmenv.building.work import PlannedCell, Task
from rocmenv.findings import wording
from rocmenv.findings.model import Finding
from rocmenv.gpu import archs
from rocmenv.kinds import artifacts, cells
from rocmenv.kinds.cmake import arch_option, ninja_build
from rocmenv.kinds.cmake.project import Project
from rocmenv.kinds.context import Context
from rocmenv.kinds.host_side import HostSide
from rocmenv.kinds.kind import Kind
from rocmenv.kinds.listing import Compile, Listing
from rocmenv.project import globs
from rocmenv.project.compile_commands import Entry
from rocmenv.project.config import Target
from rocmenv.project.root import shown
from rocmenv.toolchain.cmake import missing_tool
from rocmenv.toolchain.model import Toolchain


@dataclass
class CMakeListing(Listing):
    project: Project = field(kw_only=True)
    entries: list[Entry] = field(default_factory=list)
    """Those of `gpu`, as CMake gives them."""

    def fill(self) -> None:
        """From the project as it is now, with what it has generated."""
        project, self.view = self.project, self.project.sandbox.view()
        extra = [] if project.passes_own_flags(self.entries) else project.own_flags
        self.gpu = [Compile.of(entry, extra, self.view) for entry in self.entries]
        others = (Compile.of(entry, [], self.view) for entry in project.entries if not entry.is_hip)
        self.host = [
            each for each in others if not globs.is_excluded(project.root, each.file, self.target.exclude)
        ]
        self.context.builder.forget_files()

    def of_host_file(self, file: Path) -> Self:
        named = [entry for entry in self.project.entries if entry.source.resolve() == file.resolve()]
        listing = replace(self, entries=[], problems=self.project.generate(named) if named else [])
        if named:
            listing.fill()
        return Listing.of_host_file(listing, file)

    @property
    def needs_ninja(self) -> bool:
        toolchain = self.context.builder.toolchain
        is_linked = self.project.links and self.left_out is None
        return is_linked or not all(
            _is_our_compiler(program, toolchain) for program in {e.program for e in self.entries}
        )


class CMake(Kind):
    noun = "CMake project"
    runs_in_parallel = True

    def compiles(self, target: Target, arch: str, context: Context) -> Listing:
        if tool := missing_tool(context.builder.toolchain):
            missing = Finding(code="tool-missing", message=f"{tool} is not on PATH", fix="install it")
            return Listing(target, arch, context, context.view, problems=[missing], is_complete=False)
        project = Project(target, arch, context)
        listing = CMakeListing(target, arch, context, context.view, project=project)
        if project.configured.ok:
            listing.entries = project.hip_entries()
            listing.problems = _unusable(project, listing.entries) or project.generate(listing.entries)
        else:
            listing.problems = project.why_not_configured()
        if listing.problems:
            listing.is_complete = False
            return listing
        listing.fill()
        if project.configured.refused:
            listing.problems.append(refused_write(project.configured))
        listing.unlisted = project.custom_compiles()
        return listing

    def has_whole_checks(self, target: Target) -> bool:
        return bool(target.cmake_targets)  # They are linked.

    def build_host_side(self, listing: Listing) -> HostSide:
        return ninja_build.host_side(
            Project(listing.target, listing.arch, listing.context, is_host_only=True)
        )

    def build(self, listings: Sequence[Listing]) -> list[PlannedCell]:
        by_ninja = [each for each in listings if isinstance(each, CMakeListing) and each.needs_ninja]
        planned = cells.of_compiles(
            [each for each in listings if not any(each is other for other in by_ninja)]
        )
        for listing in by_ninja:
            cores = max(1, listing.context.builder.jobs // len(listings))
            build = functools.partial(ninja_build.run, listing.project, listing.entries, listing, cores)
            planned.append(
                PlannedCell(
                    listing.target.name,
                    listing.arch,
                    [Task(build, cores, label=f"building {listing.target.name}")],
                )
            )
        if listings[0].left_out is None and arch_option.is_given(listings[0].target):
            check = Task(functools.partial(arch_option.check, listings[0]))
            for cell in planned:
                cell.tasks.append(check)
        return planned


def _unusable(project: Project, entries: list[Entry]) -> list[Finding]:
    name = project.target.name
    findings = [
        Finding.worded(
            wording.wrong_arch(name, entry.archs or ["the default arch"]),
            file=shown(project.sandbox.outside(str(entry.source))),
        )
        for entry in entries
        if not any(archs.serves(built, project.arch) for built in entry.archs)
    ]
    if not entries:
        fix = 'turn on the project\'s HIP back end, as in cmake_args = ["-DUSE_HIP=ON"]; if it calls the '
        fix += "compiler from rules of its own, use a `capture` target"
        findings = [artifacts.no_gpu_code(f"CMake compiles no HIP source for {name}", fix)]
    again = (
        project.builder.log_and_rerun(project.configured.log, project.rerun(), project.root)
        if findings
        else {}
    )
    return [finding.model_copy(update=again) for finding in findings]


def _is_our_compiler(program: str, toolchain: Toolchain) -> bool:
    folders = [toolchain.root / "bin", toolchain.root / "llvm/bin"]
    ours = [toolchain.clang[0], *(toolchain.hipcc or ())]
    ours += [str(folder / name) for folder in folders for name in ("clang++", "amdclang++", "hipcc")]
    path = shutil.which(program, path=toolchain.env.get("PATH")) or program
    return os.path.realpath(path) in map(os.path.realpath, ours)
