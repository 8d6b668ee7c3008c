"""The plan of a run: cells, the tasks that they share, and what a task finds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rocmenv.building.cell import BuiltIn, TestCounts
from rocmenv.building.code import Code
from rocmenv.building.origin import Origin
from rocmenv.findings.model import Finding
from rocmenv.project.config import Expectation
from rocmenv.project.sandbox.view import View


@dataclass(slots=True)
class Outcome:
    findings: Sequence[Finding] = ()
    code: Sequence[tuple[str, Sequence[Code]]] = ()
    """For each file that was built or inspected: its name, and the GPU code that came of it."""
    launched: Sequence[tuple[str, Sequence[str]]] = ()
    """For each file: its name, and the symbols of the kernels that its host code registers."""
    is_one_kernel: bool = False
    """All its code is that of one kernel, built in several ways."""
    is_link: bool = False
    """The code is that of several files together."""
    not_run: tuple[Literal["unsupported", "skipped"], str] | None = None
    cached: bool = False
    product: Path | None = None
    """Bitcode that is yet to be linked, or a program."""
    log_and_rerun: Callable[[], dict[str, str | None]] = dict
    """The `log` and `rerun` for a finding about what this task built. The log is written on demand."""
    seconds: float = 0
    file: str | None = None
    """The user's file, for one pass of the compiler."""
    origin: Origin | None = None
    host: str = ""
    """A digest of the code of a host pass."""
    is_build: bool = True
    """False for what is only said about a target's list."""
    built_in: BuiltIn | None = None
    tests: TestCounts | None = None
    guessed: Sequence[str] = ()
    has_duplicates: bool = False
    """A link failed because several inputs define one symbol."""

    @property
    def failed(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)


@dataclass(eq=False, slots=True)
class Task:
    """Runs once, however many cells name it."""

    run: Callable[[], Outcome]
    cores: int = 1
    name: str = ""
    """If given, its time is remembered under this, so that the longest can start first."""
    size: int = 0
    """What stands for that time until it is known."""
    file: str = ""
    """The user's file, if it is a pass of the compiler over one."""
    reads: Callable[[], Iterable[str]] = tuple
    """The files that such a pass may read."""
    label: str = ""
    """For any other task: what the user is told is going on."""


@dataclass(eq=False)
class PlannedCell:
    target: str
    arch: str
    tasks: list[Task]
    allow_empty: dict[str, list[str]] = field(default_factory=dict)
    conclude: Callable[[list[Outcome]], list[Outcome]] = lambda outcomes: outcomes
    """A last step over the outcomes of all its tasks, such as a device link."""
    host_only: bool = False
    expect: dict[str, Expectation] = field(default_factory=dict)
    is_whole: bool = True
    """False if some of the target's sources were left out."""
    is_run: bool = False
    emulated: bool = False
    files: list[str] = field(default_factory=list)
    """The user's files that it compiles."""
    view: View | None = None
    """That of the project, if the files that it builds are not the user's as they are."""


def settled(outcome: Outcome) -> Task:
    """A task whose outcome is known without building anything."""
    outcome.cached = not outcome.failed
    return Task(lambda: outcome)
