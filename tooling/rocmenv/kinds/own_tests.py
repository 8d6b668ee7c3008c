"""For a kind whose tests need more than a GPU: how it watches them, and what it has seen."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from rocmenv.building.builder import ToolResult
from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding


class SeenLaunch(NamedTuple):
    kernel: str
    grid: tuple[int, ...]
    threads: int
    times: int


class TestsSeen(NamedTuple):
    """Under --launches. What is wrong with a launch is in the cell of the target's build."""

    outcome: Outcome
    log: str
    launches: list[SeenLaunch]
    not_launched: list[str]


class Harness(ABC):
    """What a kind puts around its `run` on the emulator. Each run has an empty folder of its own."""

    what: str
    control: list[str]
    """A command that passes where the emulator can be trusted with this kind."""

    @abstractmethod
    def variables(self, folder: Path, runtime: Path) -> dict[str, str]: ...

    @abstractmethod
    def has_launched(self, folder: Path) -> bool: ...

    @abstractmethod
    def conclude(self, folder: Path, made: ToolResult, failure: list[Finding]) -> Outcome:
        """`failure` is what the sanitizer or the exit status says."""
