"""Tries the candidates of each folder, and keeps those that really compile the project's GPU code."""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from rocmenv.findings.model import Finding
from rocmenv.jobs.init import needs as needed
from rocmenv.jobs.init.builds import Build, Builds
from rocmenv.jobs.init.needs import Needs
from rocmenv.jobs.init.trial import Candidate, Trial, TrialContext
from rocmenv.kinds import coverage
from rocmenv.kinds.listing import Listing
from rocmenv.project.config import Target
from rocmenv.toolchain.targeted import archs_of

_MOST_TRIES = 24
_MOST_BUILDS = 150
# Such a folder may build sources from elsewhere, but most often builds for the host or for OpenMP.
_MOST_WITH_NO_GPU_SOURCE = 8


@dataclass
class Search:
    context: TrialContext
    sources: list[Path]
    """The project's GPU sources, less those that the user excludes."""
    files: list[Path]
    """All its files."""
    needs: Needs = field(default_factory=Needs)
    kept: list[Trial] = field(default_factory=list)
    failed: dict[Build, list[Trial]] = field(default_factory=dict)
    untried: list[Build] = field(default_factory=list)
    wider: list[Trial] = field(default_factory=list)
    """Those that failed, and would have compiled more than the one that was kept."""
    listings: dict[str, list[Listing]] = field(default_factory=dict)
    """By arch, those of the config's targets and of the kept ones."""

    @property
    def errors(self) -> list[Finding]:
        return [error for trial in self.kept for error in trial.errors[:1]]

    def uncovered(self, arch: str | None = None) -> set[Path]:
        """For `arch`, else for every arch."""
        listings = self.listings.get(arch, []) if arch else itertools.chain(*self.listings.values())
        return coverage.uncovered(self.sources, list(listings))

    def add_target(self, target: Target, needs: Needs) -> None:
        """Note what it compiles and needs, for each of its archs."""
        context, archs = self.context, archs_of(target, self.context.archs, asked=False)
        while True:
            listings = context.listings(target, needs, archs)
            more = Needs()
            for listing in listings:
                more = more.joined(needed.of_listing(listing, [listing.arch]))
            if needs.covers(more.without(context.absent)):
                break
            needs = needs.joined(more)
        self.needs = self.needs.joined(needs).without(context.absent)
        for listing in listings:
            self.listings.setdefault(listing.arch, []).append(listing)

    def keep(self, trial: Trial) -> None:
        self.kept.append(trial)
        self.add_target(trial.listing.target, trial.needs)

    def try_all(self, builds: Builds) -> None:
        numbers: Counter[bool] = Counter()
        folders: list[Path] = []
        for build in builds.all():
            left = self.uncovered()
            is_inner = build.is_optional or any(folder in build.folder.parents for folder in folders)
            if (is_inner or self.listings) and not builds.may_add(build, left, is_inner):
                folders += [] if is_inner or not builds.has_gpu_source(build) else [build.folder]
                continue
            has_source = builds.has_gpu_source(build)
            numbers[has_source] += 1
            if numbers[has_source] > (_MOST_BUILDS if has_source else _MOST_WITH_NO_GPU_SOURCE):
                self.untried.append(build)
                continue
            # One below another build may need what that would have made or installed.
            must_stand_alone = is_inner or any(other.folder in build.folder.parents for other in self.failed)
            if self.try_build(build, left, must_stand_alone and not build.is_optional):
                folders.append(build.folder)

    def try_build(
        self, build: Build, left: set[Path], must_stand_alone: bool = False, is_given: bool = False
    ) -> bool:
        """Returns whether it gave a target. `left` are the sources that none has yet."""
        trials = self._trials(build.candidates())
        gains = {id(trial): len(left - coverage.uncovered(left, [trial.listing])) for trial in trials}

        def rank(trial: Trial) -> tuple[object, ...]:
            lacks_own = any(
                error.facts.header and self._has_header(error.facts.header) for error in trial.errors
            )
            # A header that one of its sources misses is no reason to prefer a build that lacks that source.
            is_sound = trial.status == "works" or any(error.facts.header for error in trial.errors)
            is_sound = is_sound and trial.listing.is_complete
            return is_sound, gains[id(trial)], trial.status == "works", not lacks_own, not trial.flaw

        usable = [
            trial for trial in trials if trial.listing.gpu and trial.status not in ("for-nvidia", "host-only")
        ]
        best = max(
            usable, key=rank, default=next((each for each in trials if each.status == "skipped"), None)
        )
        is_needless = not is_given and best and best.listing.gpu and self.listings and not gains[id(best)]
        if best is None or (must_stand_alone and self._leans_on_another(best)):
            self.failed[build] = trials
        elif not is_needless:
            self.wider += [trial for trial in usable if gains[id(trial)] > gains[id(best)]]
            self.keep(best)
            return True
        return False

    def _leans_on_another(self, trial: Trial) -> bool:
        """A plain name of a header that is nowhere in the project is a fault of the source's."""
        absent = needed.first_absent(trial.listing)
        if absent and trial.status in ("works", "wrong-settings"):
            return "/" in absent or self._has_header(absent)
        return trial.status != "works"

    def _has_header(self, name: str) -> bool:
        return any(path.as_posix().endswith(f"/{name}") for path in self.files)

    def _trials(self, pending: list[Candidate]) -> list[Trial]:
        """Once one works, only those that it suggests are tried."""
        trials: list[Trial] = []
        while pending and len(trials) < _MOST_TRIES:
            candidate = pending.pop(0)
            if all(candidate.values != each.candidate.values for each in trials):
                trials.append(trial := self.context.attempt(candidate))
                is_done = trial.status in ("works", "skipped") and not trial.flaw
                pending = [*candidate.after(trial), *([] if is_done else pending)]
        return trials
