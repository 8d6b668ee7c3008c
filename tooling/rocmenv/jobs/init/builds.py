"""The builds that a project's files suggest. Each is yet to be tried."""

import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.jobs.init import make_candidates, torch_candidates, torch_scripts
from rocmenv.jobs.init.cmake_candidates import CMakeCandidate
from rocmenv.jobs.init.make_candidates import MakeCandidate
from rocmenv.jobs.init.survey import ProjectSurvey
from rocmenv.jobs.init.trial import Candidate
from rocmenv.kinds.triton.kernels import launching_files
from rocmenv.project.file_types import GPU_SUFFIXES, is_for_make, kind_of

_NAMES_HIP = re.compile(r"(?i)(?<![a-z])(hip|hipcc|rocm)(?![a-z])")
_CALLS_HIP = re.compile(r"(?i)hipcc|hipcxx|amdclang|--offload-arch|-x ?hip")
_NO_LIBRARY = re.compile(r"(?i)tests?|testing|bench(marks?)?|examples?|docs?|tutorials?|scripts|dev")
_ENTERS_ANY_FOLDER = re.compile(r'(-C|\bcd|(?i:add_subdirectory)\s*\()\s*"?\$(?!\{\w+\}/)')
_OTHER_BUILD_FILES = {"meson.build", "Makefile.am", "BUILD", "BUILD.bazel", "SConstruct", "SConscript"}
_MOST_SCRIPTS = 12


class Build(NamedTuple):
    folder: Path
    title: str
    """As in "the build in src"."""
    candidates: Callable[[], list[Candidate]]
    is_optional: bool = False
    """A script beside the folder's own build, which is worth a try while some GPU source has no target."""


def _kind(path: Path) -> str | None:
    return "make" if is_for_make(str(path)) else kind_of(str(path))


class Builds:
    def __init__(self, survey: ProjectSurvey) -> None:
        self._survey, self._own = survey, survey.own_files
        self._build_files = [path for path in self._own if _kind(path) in ("cmake", "make")]
        self._extensions, self._scripts = torch_scripts.find(self._own, self._read)
        self._cmake = {
            path.parent
            for path in self._build_files
            if path.name == "CMakeLists.txt"
            and re.search(r"(?im)^\s*project\s*\(", self._read(path))
            and not self._needs_the_one_above(path)
            and _NAMES_HIP.search(self._text_below(path.parent, "cmake"))
        }
        self._make = {
            path.parent
            for path in self._build_files
            if path.name.lower().startswith(("makefile", "gnumakefile"))
            and _CALLS_HIP.search(self._text_below(path.parent, "make"))
        }
        sources = {*survey.hip_sources, *(path for path in self._own if path.suffix in GPU_SUFFIXES)}
        self._with_gpu_source = {folder for path in sources for folder in path.parents}

    def all(self) -> Iterator[Build]:
        """Outermost first, but those with no GPU source last. Then the other scripts."""
        survey, folders = self._survey, {*self._extensions, *self._cmake, *self._make}
        for folder in sorted(
            folders, key=lambda path: (path not in self._with_gpu_source, len(path.parts), path)
        ):
            where = "the top folder" if folder == survey.root else survey.relative(folder)
            yield Build(folder, f"the build in {where}", functools.partial(self._candidates, folder))
        for script in self._scripts[:_MOST_SCRIPTS]:
            name = survey.relative(script)
            first = functools.partial(torch_candidates.first, name.removesuffix(".py"), name)
            yield Build(script.parent, f"the extension of {name}", first, is_optional=True)

    def _candidates(self, folder: Path) -> list[Candidate]:
        survey, found = self._survey, []
        name, where = survey.name(folder), survey.relative(folder)
        if script := self._extensions.get(folder):
            found += torch_candidates.first(name, survey.relative(script))
        if folder in self._cmake:
            found.append(CMakeCandidate(name, where, {}))
        if folder in self._make:
            paths = [path for path in self._build_files if _kind(path) == "make" and path.parent == folder]
            for_hip = sorted(path.name for path in paths if _CALLS_HIP.search(self._read(path)))
            text = self._text_below(folder, "make")
            found += [
                MakeCandidate(name, each, text) for each in make_candidates.commands(where, text, for_hip)
            ]
        return found

    def has_gpu_source(self, build: Build) -> bool:
        return build.folder in self._with_gpu_source

    def may_add(self, build: Build, left: set[Path], is_inner: bool) -> bool:
        """Whether it may compile some of the sources `left`, which no target has."""
        if build.is_optional or (is_inner and build.folder in self._extensions):
            return any(path.suffix in GPU_SUFFIXES for path in left)
        own = left & self._survey.own_gpu_code() if is_inner else left
        if not any(build.folder in path.parents and path.suffix != ".py" for path in own):
            return False
        return not (is_inner and self._may_be_part_of_another(build.folder))

    def _may_be_part_of_another(self, folder: Path) -> bool:
        """Of a build above it, which would give it flags that it lacks alone."""
        name = re.compile(rf"(?<![\w.-]){re.escape(folder.name)}(?![\w.-])")
        above = [self._read(path) for path in self._build_files if path.parent in folder.parents]
        is_entered = any(name.search(text) or _ENTERS_ANY_FOLDER.search(text) for text in above)
        return is_entered or any(each in folder.parents for each in self._extensions)

    def not_run(self, source: Path) -> Path | None:
        """A script, or a file of Meson or the like, that is above `source` and names it."""
        named = re.compile(
            rf"(\*|\$\{{?\w+\}}?){re.escape(source.suffix)}\b|(?<![\w.-]){re.escape(source.name)}\b"
        )
        above = (file for file in self._other_builds if file.parent in source.parents)
        return next((file for file in above if named.search(self._read(file))), None)

    @functools.cached_property
    def _other_builds(self) -> list[Path]:
        scripts = [
            path
            for path in self._own
            if path.suffix in (".sh", ".bash") and _CALLS_HIP.search(self._read(path))
        ]
        return [*scripts, *(path for path in self._own if path.name in _OTHER_BUILD_FILES)]

    def triton(self, left: set[Path]) -> list[Candidate]:
        """With a glob for each package, so that a new kernel joins by itself."""
        root, patterns = self._survey.root, set()
        with_kernels = sorted(path for path in left if path.suffix == ".py")
        files = [*launching_files(root, self._own), *with_kernels] if with_kernels else []
        library = [f for f in files if not any(map(_NO_LIBRARY.fullmatch, f.relative_to(root).parts[:-1]))]
        if library and left.isdisjoint(library):
            return []
        for file in library or files:
            above = [folder for folder in file.parents if folder.is_relative_to(root) and folder != root]
            packages = [folder for folder in above if (folder / "__init__.py").is_file()]
            patterns.add(self._survey.relative(packages[-1] / "**/*.py" if packages else file))
        return (
            [Candidate({"name": "triton-kernels", "triton": sorted(patterns)}, "the Triton kernels")]
            if files
            else []
        )

    def _read(self, path: Path) -> str:
        return self._survey.index.build_text(str(path))

    def _needs_the_one_above(self, file: Path) -> bool:
        """A part may call project(), but CMake does not start from a file that asks for no version."""
        above = (folder / file.name for folder in file.parents[1:])
        has_version = "cmake_minimum_required" in self._read(file).lower()
        return not has_version and any(each in self._build_files for each in above)

    def _text_below(self, folder: Path, kind: str) -> str:
        """Of the build files of one kind, outermost first, without comments."""
        paths = [p for p in self._build_files if _kind(p) == kind and p.is_relative_to(folder)]
        text = "\n".join(map(self._read, sorted(paths, key=lambda path: (len(path.parts), path))))
        return re.sub(r"(?m)^\s*#.*", "", text)
