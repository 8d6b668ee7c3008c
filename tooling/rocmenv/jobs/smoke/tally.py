"""What a run has checked, and an error for all that it has not."""

import itertools
import os
from collections.abc import Iterator, Sequence

from rocmenv.building.cell import Cell
from rocmenv.building.progress import Progress
from rocmenv.findings.model import Finding
from rocmenv.jobs.smoke.report import Coverage
from rocmenv.kinds import coverage
from rocmenv.kinds.account import Account, Gaps
from rocmenv.project.root import shown
from rocmenv.sources import kernels


def of(cells: Sequence[Cell], account: Account | None, gaps: Gaps) -> Coverage:
    """Without an `account`, only what was asked for counts."""
    compiled = {os.path.abspath(name) for cell in cells for name in cell.files}
    failed = {os.path.abspath(name) for cell in cells for name in cell.failed_files}
    skipped = {name for cell in cells for name in _skipped_in(cell)}
    known = set(map(str, account.sources)) if account else set()
    excluded = {name for name in known - compiled if account and account.is_excluded(name)}
    # What was generated from a source of the project's is not a second one.
    sources = (known | set(filter(os.path.exists, compiled))) if known else compiled
    unbuilt = {name.partition(".py:")[0] + ".py" if ".py:" in name else name for name in (*gaps, *skipped)}
    if any(not (cell.is_built or cell.files) for cell in cells):  # Nothing says how far its own build came.
        unbuilt |= sources - compiled
    return Coverage(
        sources=len(sources),
        built=max(0, len(sources - excluded - unbuilt - failed) - len(failed - sources)),
        failed=sorted(map(shown, failed)),
        excluded=sorted(map(shown, excluded)),
        not_checked=sorted(map(shown, {*gaps, *skipped})),
    )


def so_far(progress: Progress) -> Coverage:
    """For a run that was stopped."""
    files, failed = progress.files(), progress.failed_files
    return Coverage(
        sources=len(files),
        built=sum(files[name] for name in files.keys() - failed),
        failed=sorted(map(shown, failed)),
        not_checked=sorted(shown(name) for name in files.keys() - failed if not files[name]),
    )


def _skipped_in(cell: Cell) -> list[str]:
    return cell.skipped_kernels or (cell.files if cell.status == "skipped" else [])


def skips(cells: Sequence[Cell]) -> Iterator[Finding]:
    failed = {cell.arch for cell in cells if cell.status == "failed"}
    for cell in cells:
        is_explained = cell.arch in failed or any(finding.code == "not-checked" for finding in cell.findings)
        if cell.status == "skipped" and cell.is_run and is_explained:
            continue
        if cell.status == "skipped" and cell.is_run:
            fix = "`rocmenv doctor` says whether a GPU is in reach. Name those that are with --arch, "
            fix += "or see --emulate and [runners]"
            yield Finding(
                code="not-checked",
                message=f"not run: {cell.reason}",
                fix=fix,
                archs=[cell.arch],
                subject=cell.reason,
            )
        elif cell.status == "skipped":
            fix = f"supply what it lacks, or take it out of {cell.target}"
            if names := _skipped_in(cell):
                fix += f', as with exclude = ["{shown(names[0])}"] in the target'
            message = f"{cell.target} was skipped: {cell.reason}"
            yield Finding(
                code="not-checked", message=message, fix=fix, archs=[cell.arch], subject=cell.reason
            )


def with_no_target(account: Account) -> list[Finding]:
    """For a run that built the probes alone. That passes only where the project has no kernel at all."""
    code = filter(coverage.is_code, coverage.own_files(account.root))
    first = next(
        itertools.chain(account.sources, (path for path in code if kernels.has(kernels.KERNEL, path))), None
    )
    if first is None:
        return []
    message = "there is no target, so the probes were built and the project's own kernels were not"
    fix = "run `rocmenv init` again, or add a [[target]]. `rocmenv smoke --probes` checks the shell alone"
    return [Finding(code="not-checked", message=message, fix=fix, file=shown(first))]
