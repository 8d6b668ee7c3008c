"""What the text of a project's files tells of its HIP build."""

import os
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.gpu.catalogue import BASE
from rocmenv.gpu.present import present_archs
from rocmenv.jobs.init import cmake_files, include_dirs, make_flags
from rocmenv.kinds import coverage
from rocmenv.project.files import is_vendored
from rocmenv.sources import survey
from rocmenv.sources.files.scope import Scope
from rocmenv.sources.hip_build import HipBuild

Value = str | list[str] | dict[str, str]
Values = dict[str, Value]


class ProjectSurvey:
    def __init__(self, root: Path, archs: list[str], archs_from: str = "--arch") -> None:
        self.root = Path(os.path.realpath(root))
        found = survey.take(Scope([root], exclude=()), config=None)
        self.index = found.index
        # The survey lists the whole repository, of which the project may be one folder.
        listed = map(Path, dict.fromkeys(found.scope.files))
        self.files = [path for path in listed if path.is_relative_to(self.root)]
        self.own_files = coverage.own_files(self.root)
        self.cmake = cmake_files.read(self._cmake_files(self.root, vendored=False), self.index)
        self.archs, self.archs_from = self._archs(archs, archs_from)
        self.build = HipBuild(found, self.archs)
        self.components = [name for name in self.build.components() if name not in BASE]
        self.cuda_compat = self.build.includes("math_constants.h")
        own = self._own(self.build.hip_sources())
        self.hipified_sources = self._own(self.build.hipified_sources())
        _, self.needing_torch = include_dirs.find(own, self.files, self.index)
        self.hip_sources = [path for path in own if path not in self.needing_torch]
        # Another project's code counts only in one that has no HIP of its own, and so is a wrapper.
        self.targets = self._cmake_targets() or self.sources_target(self.hip_sources)
        if not (self.targets or self.needing_torch or self.build.runs_hipify()):
            self.targets = self._cmake_targets(vendored=True)

    def own_gpu_code(self) -> set[Path]:
        return {*self.hip_sources, *self.needing_torch, *self.hipified_sources}

    def _archs(self, given: list[str], given_by: str) -> tuple[list[str], str]:
        for archs, origin in ((given, given_by), (self.cmake.archs, "the CMake files")):
            if archs:
                return archs, origin
        if present := present_archs():
            return present, "this machine's GPUs"
        raise UserError(
            "arch-unset",
            "no arch was given, the project's CMake files name none, and this machine has no AMD GPU",
            "name the GPUs, as in `rocmenv init --arch gfx1100,gfx1200`; `rocmenv archs` lists them",
        )

    def _own(self, sources: list[Path]) -> list[Path]:
        # What a CMake project keeps there is for testing the compiler.
        checks = {path.with_name("cmake") for path in self.files if path.name == "CMakeLists.txt"}
        inside = (path for path in sources if path.is_relative_to(self.root))
        return [
            path for path in inside if not is_vendored(path, self.root) and checks.isdisjoint(path.parents)
        ]

    def _cmake_files(self, folder: Path, vendored: bool) -> list[Path]:
        found = [
            path for path in self.files if cmake_files.is_cmake_file(path) and path.is_relative_to(folder)
        ]
        if not vendored:
            found = [path for path in found if not is_vendored(path, self.root)]
        return sorted(found, key=lambda path: (len(path.parts), path))

    def name(self, folder: Path) -> str:
        name = self.root.name if folder == self.root else self.relative(folder)
        return name.encode(errors="replace").decode() or "project"

    def _cmake_targets(self, vendored: bool = False) -> list[Values]:
        """One for each outermost CMake project that builds HIP."""
        targets: list[Values] = []
        tops: set[Path] = set()
        for file in self._cmake_files(self.root, vendored=False):
            if file.name == "CMakeLists.txt" and tops.isdisjoint(file.parents):
                folder = file.parent
                tops.add(folder)
                facts = cmake_files.read(self._cmake_files(folder, vendored), self.index)
                if facts.builds_hip and facts.is_project:
                    where = self.relative(folder)
                    targets.append({"name": self.name(folder), "cmake": where, "cmake_args": facts.arguments})
        return targets

    def sources_target(self, own: list[Path]) -> list[Values]:
        folders, _ = include_dirs.find(own, self.files, self.index)
        makefile = self.root / "Makefile"
        target: Values = {
            "name": self.name(self.root),
            "sources": self._patterns(own),
            "include_dirs": [self.relative(folder) for folder in folders],
            "flags": make_flags.read(self.index.build_text(str(makefile))),
        }
        return [target] if own else []

    def left_out(self) -> list[str]:
        """The GPU code that no target covers, and that only the user can write one for."""
        notes = []
        has_cmake = any("cmake" in target for target in self.targets)
        if not has_cmake and (self.needing_torch or self.build.runs_hipify()):
            notes.append(
                "sources that need PyTorch or hipify, which take a `torch_extension` or `capture` target"
            )
        if self.build.survey.evidence.triton:
            notes.append("Triton kernels, which take a `triton` target")
        return notes

    def _patterns(self, sources: list[Path]) -> list[str]:
        """A glob where it selects just the sources of a folder, so that a new file joins by itself."""
        patterns: dict[str, None] = {}
        chosen, alike = set(sources), {}
        for source in sources:
            group = (source.parent, source.suffix)
            if group not in alike:
                alike[group] = set(source.parent.glob(f"*{source.suffix}")) <= chosen
            glob = self.relative(source.with_name(f"*{source.suffix}"))
            plain = not set(self.relative(source.parent)) & set("*?[") and not source.name.startswith(".")
            patterns[glob if alike[group] and plain else self.relative(source)] = None
        return list(patterns)

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()
