"""Settles the config: by trying the project's builds where that can be done, else from their text."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.base.text import counted
from rocmenv.building import build_run
from rocmenv.findings.model import Finding, as_warnings, merge
from rocmenv.gpu.archs import facts
from rocmenv.jobs.init import command, left_out, make_candidates
from rocmenv.jobs.init.builds import Build, Builds
from rocmenv.jobs.init.cmake_result import Result
from rocmenv.jobs.init.draft import ConfigDraft
from rocmenv.jobs.init.needs import Needs
from rocmenv.jobs.init.report import InitReport, Tried
from rocmenv.jobs.init.search import Search
from rocmenv.jobs.init.shells import Shells
from rocmenv.jobs.init.survey import ProjectSurvey
from rocmenv.jobs.init.trial import Candidate, TrialContext
from rocmenv.kinds import coverage
from rocmenv.kinds.kind import kind_of_target
from rocmenv.kinds.listing import Listing
from rocmenv.nix.shell.resolve import User
from rocmenv.project.config import Config, Target
from rocmenv.toolchain import targeted

_SECONDS_FOR_A_STEP = 600


class Trying(NamedTuple):
    user: User
    rocm_path: Path | None = None
    sandboxed: bool = True
    on_try: Callable[[Tried], None] = lambda _: None


def _tests_of(listing: Listing) -> str | None:
    """For a target that the config has already."""
    capture = listing.target.capture
    if isinstance(capture, str):
        return make_candidates.tests_of(capture, listing)
    # CTest would miss the programs that cmake_targets leaves out.
    return None if listing.target.cmake_targets else Result.of(listing).tests


class Decision:
    def __init__(
        self,
        survey: ProjectSurvey,
        config: Config | None,
        given: Candidate | None,
        packages: Sequence[str],
        report: InitReport,
    ) -> None:
        """`config` is the one that is there, without what init has excluded. `given` is the user's build."""
        self._survey, self._config, self._given, self._report = survey, config, given, report
        self._targets = config.targets if config else []
        self._packages = Needs(packages=frozenset(packages))
        self._sources = list(filter(coverage.is_gpu_source, survey.own_files))
        self._notes: list[str] = []

    def draft(self, trying: Trying | None, flake: str) -> ConfigDraft:
        survey, report = self._survey, self._report
        draft = (self._by_trying(trying, flake) if trying else None) or self._by_reading()
        draft.needs = draft.needs.joined(self._packages)
        needs = draft.needs.joined(Needs.of(self._config))
        report.archs, report.components = draft.archs, sorted(needs.components)
        targets = [*self._targets, *map(Target.model_validate, draft.targets)]
        nouns = [kind_of_target(target).noun for target in targets]
        built = [
            f"the {noun}" if nouns.count(noun) == 1 else counted(nouns.count(noun), noun)
            for noun in dict.fromkeys(nouns)
        ]
        report.summary[:0] = [
            f"archs: {', '.join(draft.archs)} (from {survey.archs_from})",
            f"components: {', '.join(report.components) or 'none beyond HIP itself'}",
            *([f"packages: {', '.join(sorted(needs.packages))}"] if needs.packages else []),
            f"smoke builds: {', '.join(built) or 'the built-in probes only'}",
            *(f"left out: {note}" for note in self._notes),
        ]
        return draft

    def _is_new(self, given: Candidate) -> bool:
        """Whatever else the user has added to a target with that build."""
        keys = given.values.keys() - {"name"}
        build = Target.model_validate(given.values).model_dump(include=keys)
        return all(target.model_dump(include=keys) != build for target in self._targets)

    def _by_reading(self) -> ConfigDraft:
        survey = self._survey
        self._notes = [
            f"{arch}, if the compiler refuses it: rocmenv does not know it"
            for arch in survey.archs
            if not facts(arch)
        ]
        needs = Needs(frozenset(survey.components), cuda_compat=survey.cuda_compat)
        if self._given:
            return ConfigDraft(survey.archs, needs, [self._given.values] if self._is_new(self._given) else [])
        if self._targets:
            return ConfigDraft(survey.archs)
        self._notes += survey.left_out()
        return ConfigDraft(survey.archs, needs, survey.targets)

    def _by_trying(self, trying: Trying, flake: str) -> ConfigDraft | None:
        survey, builds = self._survey, Builds(self._survey)
        if not (self._given or self._targets or self._sources or any(builds.all())):
            return None
        base = Needs.of(self._config).joined(self._packages)
        shells = Shells(
            survey.root,
            base,
            self._config.overrides if self._config else {},
            flake,
            trying.rocm_path,
            trying.user,
        )
        try:
            trying.user.tell(
                "init will run this project's build files in a sandbox; with --no-build it only reads them"
            )
            toolchain = shells.having(Needs(), survey.archs)
            archs = [arch for arch in survey.archs if targeted.is_known(arch, toolchain.clang, toolchain.env)]
            if not archs:
                raise UserError("arch-unknown", f"the compiler does not know {', '.join(survey.archs)}")
            options = build_run.Options(timeout=_SECONDS_FOR_A_STEP, sandboxed=trying.sandboxed)
            return build_run.use(
                toolchain, options, functools.partial(self._search, builds, shells, archs, trying)
            )
        except UserError as error:
            if error.subject in self._packages.packages:
                raise UserError(
                    error.code, error.message, "correct --package", subject=error.subject
                ) from error
            if error.code == "no-sandbox":
                raise
            message = f"the config is a guess from the text of the build files, as {error.message}"
            fix = "look it over; `rocmenv smoke` shows whether it is right"
            self._report.findings.append(
                Finding(code="build-untried", severity="info", message=message, fix=fix)
            )
            return None

    def _search(
        self, builds: Builds, shells: Shells, archs: list[str], trying: Trying, run: build_run.BuildRun
    ) -> ConfigDraft:
        survey, config, report = self._survey, self._config, self._report

        def on_try(tried: Tried) -> None:
            tried.result = run.builder.store.work.secrets.hidden(tried.result)
            report.tried.append(tried)
            trying.on_try(tried)

        in_the_text = Needs(frozenset(survey.components), cuda_compat=survey.cuda_compat)
        wanted = [path for path in self._sources if not (config and coverage.is_excluded(path, config))]
        search = Search(
            TrialContext(survey.root, archs, shells, run, on_try, in_the_text), wanted, survey.files
        )
        for target in self._targets:
            search.add_target(target, Needs())
        runs = {
            listing.target.name: tests
            for listings in search.listings.values()
            for listing in listings
            if "run" not in listing.target.model_fields_set and (tests := _tests_of(listing))
        }
        if given := self._given:
            if self._is_new(given):
                search.try_build(
                    Build(survey.root, "your command", lambda: [given]), search.uncovered(), is_given=True
                )
        else:
            search.try_all(builds)
        loose = [
            Candidate(values, "the HIP sources, with no build")
            for values in survey.sources_target(left_out.with_no_build(survey, builds, search, given))
        ]
        for candidate in [*loose, *builds.triton(search.uncovered())]:
            search.keep(search.context.attempt(candidate))
        groups = left_out.groups(survey, builds, search)
        self._notes = [
            f"{arch}, which the compiler does not know" for arch in survey.archs if arch not in archs
        ]
        self._notes += map(run.builder.store.work.secrets.hidden, left_out.notes(groups, survey, search))
        report.findings += [*as_warnings(merge(search.errors)), *self._about_the_rest(groups, search)]
        # With no build to ask, the text's components still make the shell useful.
        needs = search.needs if search.listings else in_the_text
        exclude = {
            pattern: group.reason
            for group in groups
            for pattern in left_out.patterns(group, survey, self._sources)
        }
        return ConfigDraft(
            archs,
            needs,
            [
                trial.candidate.values
                | ({"run": tests} if (tests := trial.candidate.tests(trial.listing)) else {})
                for trial in search.kept
            ],
            exclude if search.listings else {},
            runs,
        )

    def _about_the_rest(self, groups: list[left_out.Group], search: Search) -> list[Finding]:
        number, fix = sum(len(group.files) for group in groups), left_out.advice(groups, search)
        if self._given and search.failed:
            message = "your command compiles no HIP source, so it gave no target"
            fix = "give the whole build in quotes, as in `rocmenv init -- 'meson setup b && ninja -C b'`"
            return [Finding(code="no-gpu-code", message=message, fix=fix)]
        if not search.listings and not number:
            message = "the project has no kernel, so no target was written"
            fix = f"`smoke` checks that its components work for each arch. If it has one, {command.HOW}"
            return [Finding(code="no-project-code", severity="info", message=message, fix=fix)]
        if not search.listings:
            message = "nothing that was tried builds the project's GPU code, so no target was written"
            return [Finding(code="no-project-code", severity="warning", message=message, fix=fix)]
        message = (
            f"rocmenv.toml excludes {number} of the project's {counted(len(self._sources), 'GPU source')}"
        )
        return [Finding(code="not-checked", severity="info", message=message, fix=fix)] if number else []
