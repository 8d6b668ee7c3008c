"""One try: list a candidate's compiles, add what the shell lacks, list them again, and compile one file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from rocmenv.base.errors import UserError
from rocmenv.base.once import Once
from rocmenv.base.text import counted
from rocmenv.building.build_run import BuildRun
from rocmenv.building.cell import Cell
from rocmenv.findings.model import Finding
from rocmenv.jobs.init import needs as needed
from rocmenv.jobs.init import proof
from rocmenv.jobs.init.needs import Needs
from rocmenv.jobs.init.report import Tried
from rocmenv.jobs.init.shells import Shells
from rocmenv.jobs.init.survey import Values
from rocmenv.kinds.listing import Listing
from rocmenv.kinds.planner import BuildRequest, Planner
from rocmenv.project.config import Target
from rocmenv.project.root import shown
from rocmenv.project.sandbox.tree import Tree

Status = Literal["works", "skipped", "stopped", "wrong-settings", "for-nvidia", "host-only", "nothing"]
"""A build that works may still have faults in its code. One is skipped for want of torch or the like."""

# In a collection, the compiles would take as long as `smoke`. Wrong settings show as a missing header.
_MOST_PROOFS = 6


class Candidate:
    """A target to try. Each build system's own knows what to make of a try."""

    def __init__(self, values: Values, what: str) -> None:
        self.values, self.what = values, what
        self.before: Trial | None = None
        """The try that it is meant to improve on."""
        self.is_forced = False
        """It makes HIP of any C++, so its failure says little of the project's own build."""

    def guesses(self, listing: Listing) -> list[Needs]:
        """What the shell could gain to take it further, likeliest first."""
        return []

    def may_lack_a_library(self, listing: Listing) -> bool:
        """For a build that has stopped: whether all that the sources include is worth a download."""
        return True

    def uses(self, listing: Listing) -> Needs:
        """What it has found in the ROCm at hand, which had that without being asked."""
        return Needs()

    def flaw(self, listing: Listing) -> str | None:
        """What a better candidate would not have, in words that can follow its number of compiles."""
        return None

    def tests(self, listing: Listing) -> str | None:
        """The command that runs the build's tests, if it has any."""
        return None

    def after(self, trial: "Trial") -> "list[Candidate]":
        """Those to try next, best first."""
        return []


@dataclass
class Trial:
    candidate: Candidate
    listing: Listing
    needs: Needs
    status: Status = "works"
    result: str = ""
    """For people."""
    flaw: str | None = None
    errors: list[Finding] = field(default_factory=list)
    """Those of the file that was compiled."""


class TrialContext:
    def __init__(
        self,
        root: Path,
        archs: list[str],
        shells: Shells,
        run: BuildRun,
        on_try: Callable[[Tried], None],
        in_the_text: Needs,
    ) -> None:
        """`in_the_text` is what the sources seem to need, before any build has said which it compiles."""
        self._in_the_text = in_the_text
        self.archs, self._tree = archs, Tree.of(root)._replace(is_confined=True)
        self._shells, self._run, self._on_try = shells, run, on_try
        self._once = Once()
        self._proofs: dict[object, list[Finding]] = {}
        self.absent: set[str] = set()
        """What a build asked for, and this nixpkgs does not have."""

    def planner(self, needs: Needs) -> Planner:
        try:
            toolchain = self._shells.having(needs.without(self.absent), self.archs)
        except UserError as error:
            if error.subject not in (needs.components | needs.packages) - self.absent:
                raise
            self.absent.add(error.subject)  # The build's own error is then the best advice.
            return self.planner(needs)
        return self._once(
            id(toolchain), lambda: Planner(self._run.with_toolchain(toolchain), self._tree, is_traced=True)
        )

    def listings(self, target: Target, needs: Needs, archs: list[str]) -> list[Listing]:
        return self.planner(needs).listings(target, archs)

    def attempt(self, candidate: Candidate) -> Trial:
        target, needs = Target.model_validate(candidate.values), Needs()
        refused: set[Needs] = set()
        while True:
            (listing,) = self.listings(target, needs, self.archs[:1])
            if self._adds(more := needed.of_listing(listing, self.archs), needs):
                needs = needs.joined(more)
                continue
            if guess := self._helpful(candidate, listing, needs, refused):
                needs = needs.joined(guess)
                continue
            trial = _judged(candidate, listing, needs)
            line = self._prove(trial) if trial.status in ("works", "stopped") and listing.gpu else None
            if not self._adds(more := needed.of_findings(trial.errors), needs):
                break
            needs = needs.joined(more)
        trial.needs = needs.joined(candidate.uses(listing)).without(self.absent)
        for each in filter(None, [Tried(what=candidate.what, result=trial.result), line]):
            self._on_try(each)
        return trial

    def _adds(self, more: Needs, needs: Needs) -> bool:
        return not needs.covers(more.without(self.absent))

    def _helpful(
        self, candidate: Candidate, listing: Listing, needs: Needs, refused: set[Needs]
    ) -> Needs | None:
        """The first guess with which the build gets further."""
        for guess in (
            *candidate.guesses(listing),
            *([self._in_the_text] if obstacle(listing) and candidate.may_lack_a_library(listing) else []),
        ):
            if guess not in refused and self._adds(guess, needs):
                refused.add(guess)
                (again,) = self.listings(listing.target, needs.joined(guess), self.archs[:1])
                if len(again.gpu) > len(listing.gpu) or (not listing.gpu and not stop_alike(again, listing)):
                    return guess
        return None

    def _prove(self, trial: Trial) -> Tried | None:
        """Compile one file, the way `smoke FILE` would. Returns what to say, unless that has been said."""
        listing, arch = trial.listing, self.archs[0]
        chosen = proof.choose(listing)
        if chosen is None:
            trial.status, trial.result = "host-only", f"{trial.result}, but of plain C++"
            return None
        key = (listing.fingerprint(chosen) or chosen, listing.context.builder.identity.digest)
        line = None
        if key not in self._proofs and (len(self._proofs) < _MOST_PROOFS or listing.lacks(chosen)):
            request = BuildRequest(
                listing.target,
                [arch],
                lambda each: replace(each, gpu=[chosen], left_out=[], problems=[], links=False),
            )
            (cell,) = self.planner(trial.needs).build([request])
            self._proofs[key] = [finding for finding in cell.findings if finding.severity == "error"]
            is_generated = str(chosen.file) in listing.view.generated or not chosen.file.is_relative_to(
                self._tree.top
            )
            name = f"the generated {chosen.file.name}" if is_generated else shown(chosen.file)
            line = Tried(what=f"{name} for {arch}", result=_result(cell, self._proofs[key]))
        trial.errors = self._proofs.get(key, [])
        if proof.blames_settings(trial.errors):
            trial.status = "wrong-settings"
        return line


def obstacle(listing: Listing) -> Finding | None:
    """What stopped its build."""
    problems: Iterable[Finding] = [Finding.of(listing.invalid)] if listing.invalid else listing.problems
    return next((each for each in problems if not listing.is_complete and each.code != "no-gpu-code"), None)


def stop_alike(one: Listing, other: Listing) -> bool:
    first, second = (stop and stop.cause for stop in map(obstacle, (one, other)))
    return first == second


def _judged(candidate: Candidate, listing: Listing, needs: Needs) -> Trial:
    trial = Trial(candidate, listing, needs, result=counted(len(listing.gpu), listing.noun))
    stop, trial.flaw = obstacle(listing), candidate.flaw(listing)
    trial.result += f", {trial.flaw}" if trial.flaw else ""
    if listing.skipped:
        trial.status, trial.result = "skipped", listing.skipped
    elif flag := proof.flag_of_nvcc(listing):
        trial.status, trial.result = "for-nvidia", f"{trial.result}, but with nvcc's {flag}"
    elif stop:
        words = (stop.excerpt if stop.code == "command-failed" and not stop.line else None) or stop.message
        trial.status, trial.result = "stopped", f"{trial.result}; {words}" if listing.gpu else words
    elif not listing.gpu:
        trial.status = "nothing"
    return trial


def _result(cell: Cell, errors: list[Finding]) -> str:
    if errors:
        return f"failed: {errors[0].message}"
    if cell.status == "passed":
        return f"passed, with {counted(cell.kernels, 'kernel')}" if cell.kernels else "passed"
    return f"not compiled: {cell.reason}"
