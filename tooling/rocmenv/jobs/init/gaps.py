"""What the targets of a trial leave out. It is all named, or they could pass for the whole project."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rocmenv.base.text import counted
from rocmenv.jobs.init import needs, proof
from rocmenv.jobs.init.bench import Bench, Found, and_more, built_by
from rocmenv.jobs.init.report import Tried
from rocmenv.jobs.init.settings import Settings
from rocmenv.project.root import CONFIG_NAME

AFRESH = f"delete {CONFIG_NAME} and run init again"
HOST_ONLY = ", but only of host code: it has no kernel to check"
NO_KERNEL = "the CMake project, whose C++ has no kernel, and so is the same for every arch"
_GAVE = ", which gave: "
_MOST_BUILDS = 5
_ABSENT_MODULE = re.compile(r"No module named '(\w+)'")
_ABSENT_PACKAGE = re.compile(
    r'Could NOT find (\w+)|.*provided by "([\w-]+)"|\W*(?:ERROR\W*)?(lib\w+) (?i:not found)'
)
_NO_CUDA = re.compile(r"(?i)find (nvcc|cuda)|nvcc: (command )?(not found|no such)|no CMAKE_CUDA_COMPILER")


class Gaps:
    def __init__(self, settings: Settings, bench: Bench) -> None:
        self._settings, self._bench = settings, bench
        self.extensions: dict[Path, list[Tried]] = {}
        """The scripts that gave no GPU code, each with its tries."""
        self.untried: list[Path] = []
        self.failed: dict[Path, list[Tried]] = {}
        """The folders whose build gave no target, each with its tries."""
        self.dropped: dict[Path, str] = {}
        """The sources that cannot do without a build, each with the reason."""
        self.not_run: list[Path] = []
        """The scripts and other build files that name those sources."""

    def notes(self, kept: Sequence[Found]) -> Iterator[str]:
        settings, bench = self._settings, self._bench
        if unknown := [arch for arch in settings.archs if arch not in bench.archs]:
            yield f"{', '.join(unknown)}, which the compiler does not know"
        yield from (self._on_extension(script, tries) for script, tries in self.extensions.items())
        if self.untried:
            first = settings.relative(self.untried[0])
            yield f"{counted(len(self.untried), 'more build')}, from {first} on, not tried"
        if kept:
            yield from self._on_builds()
        elif any(each.result.endswith(HOST_ONLY) for each in bench.tried):
            yield NO_KERNEL
        for reason in dict.fromkeys(self.dropped.values()):
            yield self._on_sources({file for file, why in self.dropped.items() if why == reason}, reason)
        if self.not_run:
            names = and_more(settings.relative(self.not_run[0]), len(self.not_run), "such file")
            yield f"{names}, which init does not run: put your build command in a `capture` target"
        if kept and (unbuilt := self._unbuilt(kept)):
            yield self._on_sources(unbuilt, "no target compiles it as HIP")
        yield from self._on_unknown_package()
        if absent := sorted(bench.absent):
            yield f"{', '.join(absent)}, which this nixpkgs does not have"

    def _on_extension(self, script: Path, tries: list[Tried]) -> str:
        note = f"the extension of {self._settings.relative(script)}"
        if module := _ABSENT_MODULE.search("\n".join(each.result for each in tries)):
            # setuptools brought it along until release 82.
            name = "setuptools<82" if module[1] == "pkg_resources" else "that"
            return f"{note}, which imports {module[1]}: install {name} for this Python, then {AFRESH}"
        if tries[-1].result.startswith(("torch is not", "there is no python3")):
            return f"{note}, as {tries[-1].result}: activate a Python with torch, then {AFRESH}"
        note += ", which gave no GPU code for ROCm"
        text = self._settings.index.build_text(str(script))
        if "CUDA_HOME" in text and "ROCM_HOME" not in text:
            note += ". It asks for CUDA_HOME, which is None there: have it accept ROCM_HOME too"
        return note

    def _on_builds(self) -> Iterator[str]:
        for folder, tries in list(self.failed.items())[:_MOST_BUILDS]:
            where = "the top folder" if folder == self._settings.root else self._settings.relative(folder)
            yield f"the build in {where}{_GAVE}{_furthest(tries).result}"
        if len(self.failed) > _MOST_BUILDS:
            yield f"{counted(len(self.failed) - _MOST_BUILDS, 'more build')} that gave no target"

    def _on_unknown_package(self) -> Iterator[str]:
        """The first that a failed build still missed at its last try."""
        for tries in self.failed.values():
            missed = _ABSENT_PACKAGE.match(tries[-1].result) if tries else None
            name = missed and next(filter(None, missed.groups()))
            # An example may ask for the project itself, as it is once installed.
            is_own = str(name).lower() == self._settings.root.name.lower()
            if (
                name
                and not (is_own or needs.is_known(name))
                and self._bench.matrix.builder.toolchain.kind == "nix"
            ):
                yield f"{name}, which init does not know: if nixpkgs has it, {AFRESH} with --package NAME"
                return

    def _on_sources(self, files: set[Path], reason: str) -> str:
        return and_more(f"{self._settings.relative(min(files))} ({reason})", len(files), "HIP source")

    def _unbuilt(self, kept: Sequence[Found]) -> set[Path]:
        """A build may pass over some of the project's kernels, as with its tests turned off."""
        settings = self._settings
        files = settings.own_gpu_code()
        if any("torch_extension" in found.values and not found.hip for found in kept):
            # With no torch here, nothing says which of these the extension has.
            files = set(settings.hip_sources)
        files -= self.dropped.keys()
        files -= built_by(kept)
        files = set(filter(proof.has_or_launches_a_kernel, files))
        for found in kept:
            order = self._bench.order(found.values)
            for source in found.hip:
                if files:
                    files -= set(map(Path, needs.own_files(order, source)))
        return files


def for_the_config(notes: Sequence[str]) -> list[str]:
    """Without a failed build's output, which may hold a local path or a URL. A source keeps its error."""
    return [note.partition(_GAVE)[0] for note in notes if note != NO_KERNEL]


def _furthest(tries: list[Tried]) -> Tried:
    """The first, or one that added to its arguments and so got past its error to another."""
    # That its CUDA part does not build says nothing of its HIP part.
    best = next((each for each in tries if not _NO_CUDA.search(each.result)), tries[0])
    for each in tries:
        is_next = each.what.startswith(best.what + " ") and "COMPILER" not in each.what
        if is_next and "HIP compile" not in best.result + each.result:
            best = each
    return best
