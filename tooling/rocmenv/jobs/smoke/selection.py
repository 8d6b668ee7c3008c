"""What a run leaves out, so that it can say so."""

from collections.abc import Sequence
from pathlib import Path

from rocmenv.building.cell import Cell, Status
from rocmenv.jobs.smoke.named_files import NamedFile
from rocmenv.kinds.kind import kind_of_target
from rocmenv.kinds.planner import BuildRequest
from rocmenv.project.config import Config, Target
from rocmenv.toolchain.targeted import archs_of


def left_out(
    targets: list[Target],
    requests: list[BuildRequest],
    archs: list[str],
    config: Config | None,
    named: Sequence[str],
) -> list[Cell]:
    """A row for each target whose `archs` select none of the run's."""
    cells = []
    for target in targets:
        if all(each.target.name != target.name for each in requests):
            # One arch of a CI matrix may rightly have nothing of a target that is for the others.
            is_for_others = (
                config and archs_of(target, config.archs, asked=False) and target.name not in named
            )
            status: Status = "unsupported" if is_for_others else "skipped"
            reason = f"the target's archs ({', '.join(target.archs or ())}) select no arch of this run"
            cells += [Cell(target=target.name, arch=arch, status=status, reason=reason) for arch in archs]
    return cells


def is_listed_for_other_archs(file: NamedFile, requests: list[BuildRequest], root: Path) -> bool:
    """Whether targets list the file, and none of them is for an arch of this run."""
    listing = [t.name for t in file.targets if file.path in kind_of_target(t).named_files(t, root)]
    return bool(listing) and not any(each.target.name in listing for each in requests)
