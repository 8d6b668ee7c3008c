"""The builds that a project's files suggest. Each is yet to be tried."""

import os
import re
from pathlib import Path

from rocmenv.jobs.init import torch_scripts
from rocmenv.jobs.init.settings import Settings
from rocmenv.project.kinds import GPU_SUFFIXES, is_for_make, kind_of
from rocmenv.sources.builds import vendor
from rocmenv.sources.builds.triton_kernels import launching_files

_NAMES_HIP = re.compile(r"(?i)(?<![a-z])(hip|hipcc|rocm)(?![a-z])")
_CALLS_HIP = re.compile(r"(?i)hipcc|hipcxx|amdclang|--offload-arch|-x ?hip")
_NO_LIBRARY = re.compile(r"(?i)tests?|testing|bench(marks?)?|examples?|docs?|tutorials?|scripts|dev")
_SEARCHED_BELOW = re.compile(r"-I ?\$[({](\w+)[)}]/(\w[\w/.-]*)")
_ENTERS_ANY_FOLDER = re.compile(r'(-C|\bcd|(?i:add_subdirectory)\s*\()\s*"?\$(?!\{\w+\}/)')
_OTHER_BUILD_FILES = {"meson.build", "Makefile.am", "BUILD", "BUILD.bazel", "SConstruct", "SConscript"}
_INCLUDED = re.compile(r"(?m)^ *[-s]?include +([\w./-]+) *$")


def _kind(path: Path) -> str | None:
    return "make" if is_for_make(str(path)) else kind_of(str(path))


class Candidates:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._own = [path for path in settings.files if not settings.is_vendored(path)]
        self._build_files = [path for path in self._own if _kind(path) in ("cmake", "make")]
        self.extensions, self.scripts = torch_scripts.find(self._own, self._read)
        self.cmake = [
            path.parent
            for path in self._build_files
            if path.name == "CMakeLists.txt"
            and re.search(r"(?im)^\s*project\s*\(", self._read(path))
            and not self._needs_the_one_above(path)
            and _NAMES_HIP.search(self.text_below(path.parent, "cmake"))
        ]
        self.make = [
            path.parent
            for path in self._build_files
            if path.name.lower().startswith(("makefile", "gnumakefile"))
            and _kind(path) == "make"
            and (_CALLS_HIP.search(self.text_below(path.parent, "make")) or self.templates(path.parent))
        ]
        self.triton = self._triton_files()
        self.gpu_sources = {
            *settings.hip_sources,
            *(path for path in self._own if path.suffix in GPU_SUFFIXES),
        }
        self.with_gpu_source = {folder for path in self.gpu_sources for folder in path.parents}

    def folders(self) -> list[Path]:
        """Outermost first, but those with no GPU source last."""
        folders = {*self.extensions, *self.cmake, *self.make}
        return sorted(folders, key=lambda path: (path not in self.with_gpu_source, len(path.parts), path))

    def _read(self, path: Path) -> str:
        return self._settings.index.build_text(str(path))

    def _needs_the_one_above(self, file: Path) -> bool:
        """A part may call project(), but CMake does not start from a file that asks for no version."""
        above = (folder / file.name for folder in file.parents[1:])
        return "cmake_minimum_required" not in self._read(file).lower() and any(
            each in self._build_files for each in above
        )

    def text_below(self, folder: Path, kind: str) -> str:
        """Of the build files of one kind, outermost first, without comments."""
        paths = [p for p in self._build_files if _kind(p) == kind and p.is_relative_to(folder)]
        text = "\n".join(map(self._read, sorted(paths, key=lambda path: (len(path.parts), path))))
        return re.sub(r"(?m)^\s*#.*", "", text)

    def calling_hip(self, folder: Path) -> list[str]:
        """The files for make that call HIP's compiler, by their paths from `folder`."""
        paths = [p for p in self._build_files if _kind(p) == "make" and p.is_relative_to(folder)]
        return sorted(p.relative_to(folder).as_posix() for p in paths if _CALLS_HIP.search(self._read(p)))

    def is_hip_build(self, folder: Path) -> bool:
        """Not a Makefile that is a candidate only for what the folders below it have."""
        below = {other for other in self.make if folder in other.parents}
        return folder in self.cmake or any(
            below.isdisjoint((folder / name).parents) for name in self.calling_hip(folder)
        )

    def may_be_part_of_another(self, folder: Path) -> bool:
        """Of a build above it, which would give it flags that it lacks alone."""
        if any(each in folder.parents for each in self.extensions):
            return True
        name = re.compile(rf"(?<![\w.-]){re.escape(folder.name)}(?![\w.-])")
        above = [self._read(path) for path in self._build_files if path.parent in folder.parents]
        return any(name.search(text) or _ENTERS_ANY_FOLDER.search(text) for text in above)

    def scripted(self, sources: list[Path]) -> dict[Path, Path]:
        """Those that a script above them may compile for HIP. A script may do anything, so none is tried."""
        scripts = [path for path in self._own if path.suffix in (".sh", ".bash")]
        return self._named_in([path for path in scripts if _CALLS_HIP.search(self._read(path))], sources)

    def in_other_builds(self, sources: list[Path]) -> dict[Path, Path]:
        """Those of a build system that is not tried, such as Meson."""
        return self._named_in([path for path in self._own if path.name in _OTHER_BUILD_FILES], sources)

    def _named_in(self, files: list[Path], sources: list[Path]) -> dict[Path, Path]:
        """Each source that one of `files` above it names, with that file."""
        found: dict[Path, Path] = {}
        for file in files:
            text = self._read(file)
            for source in (each for each in sources if file.parent in each.parents):
                by_pattern = re.search(rf"(\*|\$\{{?\w+\}}?){re.escape(source.suffix)}\b", text)
                if by_pattern or re.search(rf"(?<![\w.-]){re.escape(source.name)}\b", text):
                    found.setdefault(source, file)
        return found

    def top_folders(self, folder: Path, text: str) -> list[str]:
        """Values for the variables that a Makefile leaves to the user, where a folder above it fits."""
        above = [each for each in (folder, *folder.parents) if each.is_relative_to(self._settings.root)]
        found: dict[str, str] = {}
        for name, rest in _SEARCHED_BELOW.findall(text):
            fitting = [each for each in above if (each / rest).is_dir()]
            is_set = re.search(rf"(?m)^\s*(export +|override +)?{name}\s*[:?+!]*=", text)
            if fitting and not is_set and vendor.of(name) is None:
                found.setdefault(name, os.path.relpath(fitting[0], folder))
        return [f"{name}={path}" for name, path in found.items()]

    def templates(self, folder: Path) -> dict[Path, Path]:
        """Each absent file that the Makefile includes, with the project's sample of it for HIP."""
        makefiles = [path for path in self._build_files if path.parent == folder and _kind(path) == "make"]
        names = _INCLUDED.findall("\n".join(map(self._read, makefiles)))
        found = {}
        for absent in (Path(os.path.normpath(folder / name)) for name in names):
            samples = [path for path in self._build_files if path.name.startswith(absent.name + ".")]
            samples = [path for path in samples if _CALLS_HIP.search(self._read(path))]
            if samples and absent.is_relative_to(self._settings.root) and not absent.exists():
                found[absent] = min(samples, key=lambda path: (not _NAMES_HIP.search(path.name), path))
        return found

    def _triton_files(self) -> list[Path]:
        """Those of tests and the like count only where there are no others."""
        root = self._settings.root
        if not self._settings.build.survey.evidence.triton:
            return []
        files = launching_files(root, self._own)
        library = [f for f in files if not any(map(_NO_LIBRARY.fullmatch, f.relative_to(root).parts[:-1]))]
        return library or files

    def triton_patterns(self) -> list[str]:
        """A glob for each package, so that a new kernel joins by itself."""
        root, patterns = self._settings.root, set()
        for file in self.triton:
            above = [folder for folder in file.parents if folder.is_relative_to(root) and folder != root]
            packages = [folder for folder in above if (folder / "__init__.py").is_file()]
            path = packages[-1] / "**/*.py" if packages else file
            patterns.add(path.relative_to(root).as_posix())
        return sorted(patterns)
