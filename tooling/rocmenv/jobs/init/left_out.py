"""The GPU sources that no target compiles. Each is named with its reason, or the rest could pass for all."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.text import counted
from rocmenv.jobs.init import command
from rocmenv.jobs.init.builds import Build, Builds
from rocmenv.jobs.init.search import Search
from rocmenv.jobs.init.survey import ProjectSurvey
from rocmenv.jobs.init.trial import Candidate, Trial, obstacle, stop_alike
from rocmenv.kinds import coverage
from rocmenv.project import git

NOT_FOR_AMD = "not meant for AMD"
_MOST_BUILDS = 5


class Group(NamedTuple):
    reason: str
    """It goes in the config, so it quotes no build: that may print a local path or a URL."""
    files: list[Path]


def with_no_build(
    survey: ProjectSurvey, builds: Builds, search: Search, given: Candidate | None
) -> list[Path]:
    """The HIP sources that no target has, and that no build is known to be for."""
    folders = {build.folder for build in builds.all() if not build.is_optional}
    folders -= {build.folder for build in search.failed if not _has_own_build(build, search)}
    folders |= {survey.root} if given else set()
    left = sorted(search.uncovered().intersection(survey.hip_sources))
    return [path for path in left if folders.isdisjoint(path.parents) and not builds.not_run(path)]


def _has_own_build(build: Build, search: Search) -> bool:
    """Not one that ran to its end and compiles no HIP, as a Makefile that only enters other folders."""
    return any(trial.status != "nothing" and not trial.candidate.is_forced for trial in search.failed[build])


def groups(survey: ProjectSurvey, builds: Builds, search: Search) -> list[Group]:
    nowhere = search.uncovered()
    somewhere = set().union(*(search.uncovered(arch) for arch in search.listings)) - nowhere
    reasons = dict.fromkeys(sorted(somewhere), "its build compiles it for some archs only")
    # With no torch here, nothing says which of these the extension has.
    skipped = {trial.listing.folder for trial in search.kept if trial.status == "skipped"}
    for path in sorted(nowhere):
        if path.suffix == ".py" or skipped.isdisjoint(path.parents) or path in survey.hip_sources:
            reasons[path] = _reason(path, survey, builds, search)
    return [
        Group(why, [path for path in reasons if reasons[path] == why])
        for why in dict.fromkeys(reasons.values())
    ]


def _reason(path: Path, survey: ProjectSurvey, builds: Builds, search: Search) -> str:
    if path.suffix == ".py":
        return "init runs no test, benchmark or example in Python"
    if any(not coverage.uncovered([path], [trial.listing]) for trial in search.wider):
        return "the build that has it could not be run to its end"
    if path not in survey.own_gpu_code():
        return NOT_FOR_AMD
    if script := builds.not_run(path):
        return f"init does not run {survey.relative(script)}"
    for build in sorted([*search.failed, *search.untried], key=lambda build: -len(build.folder.parts)):
        if build.folder in path.parents:
            return f"init could not run {build.title}"
    return "no build that init could run compiles it"


def patterns(group: Group, survey: ProjectSurvey, sources: list[Path]) -> list[str]:
    """For `exclude`. A folder that has only CUDA gets one pattern, which a new HIP source there is not in."""
    chosen = set(group.files)
    mixed = {folder for path in sources if path not in chosen for folder in path.parents} | {survey.root}
    groups: dict[Path, list[Path]] = {}
    for path in group.files:
        folders = [each for each in path.parents if each not in mixed and each.is_relative_to(survey.root)]
        is_cuda = folders and group.reason == NOT_FOR_AMD and path.suffix == ".cu"
        groups.setdefault(folders[-1] if is_cuda else path, []).append(path)
    return [
        glob.escape(survey.relative(Path(os.path.commonpath(paths)))) + ("/*.cu" if len(paths) > 1 else "")
        for paths in groups.values()
    ]


def notes(found: list[Group], survey: ProjectSurvey, search: Search) -> Iterator[str]:
    """For people, with what the builds said."""
    failed = [(build, trials) for build, trials in search.failed.items() if _matters(build, trials, found)]
    for build, trials in failed[:_MOST_BUILDS]:
        yield f"{build.title}, which gave: {_words(_furthest(trials))}"
    if len(failed) > _MOST_BUILDS:
        yield f"{counted(len(failed) - _MOST_BUILDS, 'more build')} that gave no target"
    if search.untried:
        yield f"{counted(len(search.untried), 'more build')}, not tried"
    for trial in search.wider:
        yield f"`{trial.candidate.what}`, which compiles more, and gave: {_words(trial)}"
    for reason, files in found:
        more = f" and {counted(len(files) - 1, 'more GPU source')}" if len(files) > 1 else ""
        yield f"{survey.relative(files[0])}{more} ({reason})"
    if absent := sorted(search.context.absent):
        yield f"{', '.join(absent)}, which this nixpkgs does not have"
    if (failed or search.errors) and (empty := git.empty_submodules(survey.root)):
        yield f"{', '.join(empty)}: run `git submodule update --init`, then init again"


def advice(found: list[Group], search: Search) -> str | None:
    """What to do about them. None if nothing that is for AMD is left out."""
    stops = (obstacle(_furthest(trials).listing) for trials in search.failed.values() if trials)
    if stop := next((each for each in stops if each and (each.facts.module or each.facts.component)), None):
        return f"{stop.fix}, then run init again"
    is_stuck = any(group.reason != NOT_FOR_AMD for group in found) or not search.listings
    return f"{command.HOW}. Add a package of nixpkgs that it lacks with --package NAME" if is_stuck else None


def _matters(build: Build, trials: list[Trial], found: list[Group]) -> bool:
    """Not a test of the installed library, say: nothing is left out with it."""
    has_sources = any(build.folder in path.parents for group in found for path in group.files)
    return bool(trials) and (has_sources or any(trial.status != "nothing" for trial in trials))


def _furthest(trials: list[Trial]) -> Trial:
    """The first, or one that improved on it and so got past its error to another."""
    best = trials[0]
    for trial in trials:
        is_next = trial.candidate.before is best and trial.status != "nothing"
        if is_next and not stop_alike(trial.listing, best.listing) and not trial.candidate.is_forced:
            best = trial
    return best


def _words(trial: Trial) -> str:
    return trial.errors[0].message if trial.errors else trial.result
