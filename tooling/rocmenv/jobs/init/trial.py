"""Tries the builds that a project's files suggest, and keeps those that really compile HIP."""

import functools
import itertools
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import process
from rocmenv.base.errors import UserError
from rocmenv.base.text import counted
from rocmenv.building import matrix
from rocmenv.findings.model import Finding, merge
from rocmenv.jobs.init import cmake_search, needs, proof, torch_search
from rocmenv.jobs.init.bench import Attempt, Bench, Found, built_by
from rocmenv.jobs.init.candidates import Candidates
from rocmenv.jobs.init.gaps import Gaps
from rocmenv.jobs.init.loose import Loose
from rocmenv.jobs.init.make_attempts import MakeAttempts
from rocmenv.jobs.init.needs import Needs
from rocmenv.jobs.init.proving import Kept, Prover
from rocmenv.jobs.init.report import Tried
from rocmenv.jobs.init.settings import Settings, Values
from rocmenv.jobs.init.shells import Shells
from rocmenv.toolchain.model import Toolchain

_MOST_FOLDERS = 150
# Such a folder may build sources from elsewhere, but most often builds for the host or for OpenMP.
_MOST_WITH_NO_GPU_SOURCE = 8
_MOST_SCRIPTS = 12
_SECONDS_FOR_A_STEP = 600


class Verdict(NamedTuple):
    archs: list[str]
    targets: list[Values]
    needs: Needs
    tried: list[Tried]
    errors: list[Finding]
    """Those of the files that were compiled as proof."""
    left_out: list[str]


def run(settings: Settings, shells: Shells, tell: Callable[[str], None]) -> Verdict | None:
    """None if there is nothing to try. A UserError means that nothing can be tried here."""
    candidates = Candidates(settings)
    if not (candidates.folders() or candidates.scripts or candidates.triton or settings.targets):
        return None
    tell("init will run this project's build files, aside; with --no-build it only reads them")
    toolchain = shells.having(Needs(), settings.archs)
    archs = [arch for arch in settings.archs if _is_known(arch, toolchain)]
    if not archs:
        raise UserError("arch-unknown", f"the compiler does not know {', '.join(settings.archs)}")

    def work(first: matrix.Matrix) -> Verdict:
        return _Trial(settings, candidates, Bench(settings.root, archs, shells, first, tell)).verdict()

    return matrix.use(toolchain, matrix.Options(timeout=_SECONDS_FOR_A_STEP), work)


def _is_known(arch: str, toolchain: Toolchain) -> bool:
    question = [*toolchain.clang, "-###", "-x", "hip", f"--offload-arch={arch}", "-nogpulib", "-c", "-"]
    answer = process.run(question, env=toolchain.env, timeout=60).stderr
    return "invalid target ID" not in answer and "unsupported HIP gpu architecture" not in answer


class _Trial:
    def __init__(self, settings: Settings, candidates: Candidates, bench: Bench) -> None:
        self._settings, self._candidates, self._bench = settings, candidates, bench
        self._gaps = Gaps(settings, bench)
        self._folders_tried: Counter[bool] = Counter()
        self._prover = Prover(bench, settings.files)

    def verdict(self) -> Verdict:
        builds = self._builds() or self._wrappers()
        kept = [*builds.values(), *self._loose(builds)]
        kept += self._scripts(kept)
        if files := self._candidates.triton:
            self._bench.restart()
            values: Values = {"name": "triton-kernels", "triton": self._candidates.triton_patterns()}
            smallest = min(files, key=lambda file: file.stat().st_size)
            # With the whole target, it would stand for every kernel that imports it.
            alone = values | {"triton": self._settings.relative(smallest)}
            kept.append(Kept(Found(values, []), Needs(), proof.compile_one(self._bench, alone, smallest)))
        return Verdict(
            self._bench.archs,
            _named_apart([each.found.values for each in kept]),
            functools.reduce(Needs.joined, (each.needs for each in kept), Needs()),
            self._bench.tried,
            merge(error for each in kept for error in each.proof.errors[:1]),
            list(self._gaps.notes([each.found for each in kept])),
        )

    def _builds(self) -> dict[Path, Kept]:
        kept: dict[Path, Kept] = {}
        inner = []
        for folder in self._candidates.folders():
            if folder not in self._candidates.extensions and not kept.keys().isdisjoint(folder.parents):
                inner.append(folder)
            elif best := self._try_outer(folder):
                kept[folder] = best
        for folder in inner:
            built = built_by(each.found for each in kept.values())
            if self._is_passed_over(folder, built) and (best := self._try_inner(folder)):
                kept[folder] = best
        return kept

    def _try_outer(self, folder: Path) -> Kept | None:
        """One below a build that failed may need what that would have made or installed."""
        is_below_a_failure = not self._gaps.failed.keys().isdisjoint(folder.parents)
        best = self._try_folder(folder)
        if best and is_below_a_failure and best.proof.blames_settings:
            self._gaps.failed[folder] = self._bench.tried[-1:]
            return None
        return best

    def _try_inner(self, folder: Path) -> Kept | None:
        """Only if it stands alone: it may be meant for the outer project once that is installed."""
        try:
            best = self._try_folder(folder)
        except UserError as error:
            # What this one lacks must not cost the outer build its target.
            self._gaps.failed[folder] = [Tried(what=self._settings.relative(folder), result=error.message)]
            return None
        if not best or best.proof.blames_settings:
            return None
        order = self._bench.order(best.found.values)
        misses_a_header = any(needs.included(order, source, None)[1] for source in best.found.hip)
        return None if misses_a_header else best

    def _is_passed_over(self, folder: Path, built: set[Path]) -> bool:
        """Whether it has HIP sources and a build of its own, which the builds above it know nothing of."""
        return (
            any(folder in file.parents for file in self._settings.hip_sources)
            and not any(folder in file.parents for file in built)
            and not self._candidates.may_be_part_of_another(folder)
        )

    def _try_folder(self, folder: Path) -> Kept | None:
        has_source = folder in self._candidates.with_gpu_source
        self._folders_tried[has_source] += 1
        if self._folders_tried[has_source] > (_MOST_FOLDERS if has_source else _MOST_WITH_NO_GPU_SOURCE):
            self._gaps.untried.append(folder)
            return None
        first = len(self._bench.tried)
        if best := self._prover.best(self._attempts(folder)):
            return best
        tries = self._bench.tried[first:]
        if folder in self._candidates.extensions:
            self._gaps.extensions[self._candidates.extensions[folder]] = tries
        elif self._candidates.is_hip_build(folder) and not self._is_for_the_host(folder, tries):
            self._gaps.failed[folder] = tries
        return None

    def _is_for_the_host(self, folder: Path, tries: list[Tried]) -> bool:
        """Such as a test of the installed library: nothing is left out with it."""
        has_hip = folder in self._candidates.with_gpu_source
        is_inner = folder != self._settings.root
        return is_inner and not has_hip and all(each.result == counted(0, "HIP compile") for each in tries)

    def _wrappers(self) -> dict[Path, Kept]:
        """A CMake project whose only HIP is that of another project, which it holds."""
        kept = {}
        for values in self._settings.targets:
            folder = self._settings.root / str(values.get("cmake"))
            if "cmake" in values and folder not in self._candidates.cmake:
                best = self._prover.best(iter([self._cmake_attempt(folder, vendored=True)]))
                if best and not best.proof.blames_settings:
                    kept[folder] = best
        return kept

    def _loose(self, builds: dict[Path, Kept]) -> list[Kept]:
        """A target for the sources outside the folders of `builds`, and for those that a script compiles."""
        built = built_by(each.found for each in builds.values())
        files = [file for file in self._settings.hip_sources if file not in built]
        hipified = [file for file in self._settings.hipified_sources if file not in built]
        scripted = self._candidates.scripted([*files, *hipified])
        files = sorted({*scripted, *(file for file in files if builds.keys().isdisjoint(file.parents))})
        if not files:
            return []
        with_a_build = {*self._gaps.failed, *self._gaps.untried}
        with_a_build |= {script.parent for script in self._gaps.extensions}
        doubtful = {file for file in files if not with_a_build.isdisjoint(file.parents)}
        not_run = self._candidates.in_other_builds(files) | scripted
        search = Loose(self._settings, self._bench, files, doubtful | scripted.keys(), sampled=not_run)
        best = self._prover.best(iter([search.find]))
        self._gaps.dropped = search.left_out
        self._gaps.not_run = sorted({not_run[file] for file in search.left_out if file in not_run})
        return [best] if best and not best.proof.blames_settings else []

    def _scripts(self, before: list[Kept]) -> list[Kept]:
        """A target for each other script whose extension has sources that no target has yet."""
        bench, kept = self._bench, list(before)
        for number, script in enumerate(self._candidates.scripts):
            built = built_by(each.found for each in kept)
            if self._candidates.gpu_sources <= built:
                break
            if number == _MOST_SCRIPTS:
                self._gaps.untried += self._candidates.scripts[number:]
                break
            where, first = self._settings.relative(script), len(bench.tried)
            attempt = functools.partial(torch_search.find, bench, where.removesuffix(".py"), where)
            bench.restart()
            found = attempt()
            if found is None or not found.hip:
                self._gaps.extensions[script] = bench.tried[first:]
                if found:
                    break  # There is no torch.
            elif built_by([found]) <= built:
                bench.tried[-1].result += ", which another target has"
            elif proved := self._prover.proved(found, attempt):
                kept.append(proved)
        return kept[len(before) :]

    def _attempts(self, folder: Path) -> Iterator[Attempt]:
        if script := self._candidates.extensions.get(folder):
            name, where = self._settings.name(folder), self._settings.relative(script)
            yield functools.partial(torch_search.find, self._bench, name, where)
        if folder in self._candidates.cmake:
            yield self._cmake_attempt(folder, vendored=False)
        if folder in self._candidates.make:
            self._require("make")
            yield from MakeAttempts(self._settings, self._candidates, self._bench, folder)

    def _cmake_attempt(self, folder: Path, vendored: bool) -> Attempt:
        self._require("cmake", "ninja")
        settings, text = self._settings, self._candidates.text_below(folder, "cmake")
        guess = settings.cmake_facts(folder, vendored).arguments
        return cmake_search.Search(
            self._bench, settings.name(folder), settings.relative(folder), guess, text
        ).find

    def _require(self, *tools: str) -> None:
        for tool in tools:
            if not shutil.which(tool, path=self._bench.matrix.builder.toolchain.env.get("PATH")):
                raise UserError("tool-missing", f"{tool} is not on PATH")


def _named_apart(targets: list[Values]) -> list[Values]:
    """A folder may have the name of the project, which the target of the top folder has too."""
    named: dict[str, Values] = {}
    for values in targets:
        names = (f"{values['name']}-{number}" for number in itertools.count(2))
        name = next(each for each in itertools.chain([str(values["name"])], names) if each not in named)
        named[name] = values | {"name": name}
    return list(named.values())
