"""Where candidates are tried: one project, a shell that grows with what they need, and the notes."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.base.text import counted
from rocmenv.building.compiling import Compiler
from rocmenv.building.matrix import Matrix
from rocmenv.building.targets.compiles import Source
from rocmenv.building.targets.order import Order
from rocmenv.findings.model import Finding
from rocmenv.jobs.init import needs as needed
from rocmenv.jobs.init.needs import Needs
from rocmenv.jobs.init.report import Tried
from rocmenv.jobs.init.settings import Values
from rocmenv.jobs.init.shells import Shells
from rocmenv.project.config import Target


class Found(NamedTuple):
    """A target whose build has HIP compiles."""

    values: Values
    hip: Sequence[Source]
    host: Sequence[Source] = ()
    is_whole: bool = True
    """False if the build stopped, and so may have more."""


Attempt = Callable[[], Found | None]


def built_by(builds: Iterable[Found]) -> set[Path]:
    """The project's own files, not the copies that were made of them."""
    return {source.original or source.path for found in builds for source in found.hip}


class Bench:
    def __init__(
        self, root: Path, archs: list[str], shells: Shells, matrix: Matrix, tell: Callable[[str], None]
    ) -> None:
        self.root, self.archs, self.matrix, self.tell = root, archs, matrix, tell
        self._shells, self._first = shells, matrix
        self.needs = Needs()
        self.absent: set[str] = set()
        """What a build asked for, and this nixpkgs does not have."""
        self._wrong_guesses: set[str] = set()
        self.tried: list[Tried] = []

    def note(self, what: str, result: str) -> None:
        self.tried.append(Tried(what=what, result=result))

    def order(self, values: Values) -> Order:
        compiler = Compiler(self.matrix.builder, shortcuts=False)
        return Order(compiler, Target.model_validate(values), self.root, self.archs)

    def restart(self, needs: Needs | None = None) -> None:
        """For another try, which must not inherit what a rejected one needed."""
        self.needs, self.matrix = Needs(), self._first
        if needs:
            self.grow(needs)

    def grow(self, more: Needs) -> bool:
        """Returns whether the shell is now another."""
        more = more.without(self.absent)
        needs, before = self.needs.joined(more), self.matrix
        try:
            toolchain = self._shells.having(needs, self.archs)
        except UserError as error:
            if error.subject not in more.components | more.packages:
                raise
            # This nixpkgs lacks it, so the build's own error is the best advice.
            self.absent.add(error.subject)
            return self.grow(more)
        self.needs, self.matrix = needs, before.with_toolchain(toolchain)
        return self.matrix is not before

    def grow_on_a_guess(self, package: str) -> bool:
        """nixpkgs may lack it, or have something of that name which is unfree, broken or no package."""
        more = Needs(packages=frozenset([package]))
        if package in self._wrong_guesses:
            return False
        try:
            self._shells.having(self.needs.joined(more), self.archs)
        except UserError:
            self._wrong_guesses.add(package)
            return False
        return self.grow(more)

    def recovers_from(self, findings: Sequence[Finding]) -> bool:
        """Whether the shell has gained what a failed step missed."""
        if self.grow(needed.of_failure(findings)):
            return True
        for finding in findings:
            if finding.code == "component-missing" and self.matrix.builder.toolchain.kind != "nix":
                # The fault is this machine's, and says nothing of the candidate.
                raise UserError(finding.code, finding.message, finding.fix)
        return False


def and_more(first: str, total: int, noun: str) -> str:
    """`first`, and how many there are besides."""
    return f"{first} and {counted(total - 1, f'more {noun}')}" if total > 1 else first
