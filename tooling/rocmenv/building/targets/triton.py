"""`triton` targets: compiled ahead of time, with no GPU, by the user's own Python."""

import os
import shutil
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.building.targets import triton_verdict
from rocmenv.building.targets.order import Order
from rocmenv.building.targets.triton_batch import Batch
from rocmenv.building.work import Outcome, PlannedCell, Task, settled
from rocmenv.findings.model import Finding
from rocmenv.project import globs
from rocmenv.project.root import shown
from rocmenv.sources.builds.triton_kernels import Index, Kernel


def plan(order: Order) -> list[PlannedCell]:
    target, index = order.target, Index(order.root)
    kernels, files = _selected(order, index)
    broken = [file for file in files if _is_broken(index, file)]
    if order.only is not None:
        only = {file.resolve() for file in order.only}
        kernels = [kernel for kernel in kernels if not only.isdisjoint(_reach(index, kernel))]
        broken = [file for file in broken if file.resolve() in only]
        if not kernels and not broken:
            return []
    if not kernels and not broken:
        listed = ", ".join(target.triton or ())
        fix = 'name the files that launch kernels, or one kernel as "file.py:kernel"'
        raise UserError(
            "target-invalid", f"no Triton kernel is launched in {listed}", fix, subject=target.name
        )
    tasks = [settled(Outcome([_syntax_error(index, file)])) for file in broken]
    path = order.builder.toolchain.env.get("PATH")
    python = shutil.which("python3", path=path) or shutil.which("python", path=path)
    if python is None:
        tasks.append(settled(Outcome(not_run=("skipped", "there is no python3 on PATH"))))
    if python is None or not kernels:
        return [PlannedCell(target.name, arch, tasks) for arch in order.archs]

    # One task for all cells, so that a package is imported once. Each cell then takes its own answers.
    batch = Batch(order, python, kernels, files)
    shared = Task(batch.run, cores=min(order.builder.jobs, len(kernels) * len(order.archs)))

    def cell(arch: str) -> PlannedCell:
        def conclude(outcomes: list[Outcome]) -> list[Outcome]:
            return [*outcomes[1:], *triton_verdict.outcomes(order, batch.answers[arch], arch)]

        return PlannedCell(target.name, arch, [shared, *tasks], target.allow_empty, conclude)

    return [cell(arch) for arch in order.archs]


def _selected(order: Order, index: Index) -> tuple[list[Kernel], list[Path]]:
    """The target's kernels, and the files that it names whole."""
    root, exclude = order.root, order.target.exclude
    named, patterns = [], []
    for entry in order.target.triton or ():
        is_whole = entry.endswith((".py", "*"))
        pattern, _, name = (entry, "", "") if is_whole else entry.rpartition(":")
        if not (globs.expand(root, [pattern]) if is_whole else (root / pattern).is_file()):
            problem = "matches no file" if is_whole else "does not exist"
            raise UserError(
                "target-invalid",
                f'"{pattern}" {problem}',
                "paths are relative to rocmenv.toml",
                subject=pattern,
            )
        if is_whole:
            patterns.append(pattern)
        else:
            named.append(Kernel(Path(os.path.normpath(root / pattern)), name, named=True))
    files = [file for file in globs.expand(root, patterns, exclude) if file.suffix == ".py"]
    found = index.kernels_of(files) if files else []
    kernels = {
        (kernel.file, kernel.name): kernel for kernel in [*found, *(index.with_sites(named) if named else [])]
    }
    for kernel in kernels.values():
        kernel.sites = [site for site in kernel.sites if not globs.is_excluded(root, site.file, exclude)]
    return [kernel for kernel in kernels.values() if not globs.is_excluded(root, kernel.file, exclude)], files


def _reach(index: Index, kernel: Kernel) -> set[Path]:
    """The kernel's file, what that imports, its packages' own files, and those that launch it."""
    files = index.imported_by(kernel.file) | {site.file for site in kernel.sites}
    files |= {folder / "__init__.py" for folder in kernel.file.parents}
    return {file.resolve() for file in files}


def _is_broken(index: Index, file: Path) -> bool:
    """A file that cannot be parsed shows no kernels, and must not pass for that."""
    try:
        return b"triton" in file.read_bytes() and index.module(file).error is not None
    except OSError:
        return True


def _syntax_error(index: Index, file: Path) -> Finding:
    error = index.module(file).error or SyntaxError("it cannot be read")
    fix = "correct the file, or add it to the target's exclude"
    return Finding(code="compile-error", message=error.msg, fix=fix, file=shown(file), line=error.lineno)
