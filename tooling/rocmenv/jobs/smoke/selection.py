"""What a run leaves out, so that it can say so."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from rocmenv.building.cell import Cell, Status
from rocmenv.building.matrix import Row
from rocmenv.findings.model import Finding
from rocmenv.jobs.smoke.named_files import NamedFile
from rocmenv.project import globs
from rocmenv.project.config import Config, Target
from rocmenv.project.kinds import GPU_SUFFIXES
from rocmenv.project.root import shown
from rocmenv.toolchain.targeted import archs_of

_MOST_FILES = 20_000


def left_out(
    targets: list[Target], rows: list[Row], archs: list[str], config: Config | None, named: Sequence[str]
) -> list[Cell]:
    """A row for each target whose `archs` select none of the run's."""
    cells = []
    for target in targets:
        if all(row.target.name != target.name for row in rows):
            # One arch of a CI matrix may rightly have nothing of a target that is for the others.
            is_for_others = (
                config and archs_of(target, config.archs, asked=False) and target.name not in named
            )
            status: Status = "unsupported" if is_for_others else "skipped"
            reason = f"the target's archs ({', '.join(target.archs or ())}) select no arch of this run"
            cells += [Cell(target=target.name, arch=arch, status=status, reason=reason) for arch in archs]
    return cells


def is_listed_for_other_archs(file: NamedFile, rows: list[Row], root: Path) -> bool:
    """Whether targets list the file, and none of them is for an arch of this run."""
    listing = [
        t.name
        for t in file.targets
        if file.path in globs.expand(root, t.sources or t.headers or [], t.exclude)
    ]
    return bool(listing) and not any(row.target.name in listing for row in rows)


def unbuilt_sources(root: Path) -> list[Finding]:
    """For a run that built the probes because there is no target."""
    from rocmenv.sources.files import tree

    files = itertools.islice(tree.files(root, {}), _MOST_FILES)
    source = next((path for path in files if path.endswith(GPU_SUFFIXES)), None)
    if source is None:
        return []
    finding = Finding(
        code="no-project-code",
        severity="info",
        message="there is no target, so the probes were built and the project's own sources were not",
        fix="add a [[target]] to rocmenv.toml, or name the files, as in `rocmenv smoke src/*.hip`",
        file=shown(source),
    )
    return [finding]
