"""What a kind of target is, and the table of them."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from rocmenv.building.builder import Builder
from rocmenv.building.work import PlannedCell
from rocmenv.kinds import cells
from rocmenv.kinds.context import Context
from rocmenv.kinds.host_side import HostSide
from rocmenv.kinds.listing import Listing
from rocmenv.kinds.own_tests import Harness, TestsSeen
from rocmenv.project import config
from rocmenv.project.config import Target
from rocmenv.project.file_types import kind_of


class Kind(ABC):
    noun: str
    """What a target of it is, for people."""
    runs_in_parallel: bool = False
    """Whether its `run` finds each arch's program ready, and need not build in a folder that all share."""
    python_packages: tuple[str, ...] = ()
    """What the user's Python must have. The first is the one that it imports."""
    is_opaque: bool = False
    """Whether only its own build says what a whole target gives, and the list is for single files."""

    @abstractmethod
    def compiles(self, target: Target, arch: str, context: Context) -> Listing: ...

    def build(self, listings: Sequence[Listing]) -> list[PlannedCell]:
        """The cells of one target's listings, each of which has compiles."""
        return cells.of_compiles(listings)

    def build_unlisted(self, target: Target, arch: str, context: Context) -> PlannedCell:
        """For a kind that is opaque."""
        raise NotImplementedError

    def build_host_side(self, listing: Listing) -> HostSide:
        """What its `run` starts. By default, that is there already, or the command builds it."""
        return HostSide(listing.context.tree.changes)

    def tests_seen(self, listing: Listing) -> TestsSeen | None:
        """Under --launches, for a kind that runs its tests to learn what to compile."""
        return None

    def harness(self, builder: Builder, target: Target, arch: str) -> Harness | None:
        return None

    def has_whole_checks(self, target: Target) -> bool:
        """Whether it can fail in a way that none of its compiles shows."""
        return False

    def may_compile(self, target: Target, file: Path, root: Path) -> bool:
        """False where that is plain without listing, which may cost a `prepare` or a configure step."""
        return kind_of(str(file)) in ("source", "header")

    def named_files(self, target: Target, root: Path) -> list[Path]:
        """Those that the config itself gives it."""
        return []


# A module is imported only when a run has such a target.
_MODULES: dict[config.Kind, tuple[str, str]] = {
    "sources": ("files", "Sources"),
    "headers": ("files", "Headers"),
    "compile_commands": ("compile_commands", "CompileCommands"),
    "command": ("command", "OwnCommand"),
    "cmake": ("cmake.kind", "CMake"),
    "capture": ("capture.kind", "Capture"),
    "torch_extension": ("torch.kind", "TorchExtension"),
    "triton": ("triton.kind", "Triton"),
}
_FOR_ONE_FILE = {"source": "sources", "header": "headers", "python": "triton"}


def kind_of_target(target: Target) -> Kind:
    module, name = _MODULES[target.kind]
    kind: Kind = getattr(importlib.import_module(f"{__package__}.{module}"), name)()
    return kind


def target_of_file(name: str, file: Path) -> Target | None:
    """One that builds it alone, with default flags. None if it is nothing to build."""
    key = _FOR_ONE_FILE.get(kind_of(str(file)) or "")
    return Target.model_validate({"name": name, key: [str(file)]}) if key else None
