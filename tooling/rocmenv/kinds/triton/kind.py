"""`triton` targets: compiled ahead of time, with no GPU, by the user's own Python."""

import ast
import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.building.cache import identity
from rocmenv.building.includes import Reach
from rocmenv.building.work import Outcome, PlannedCell, Task, settled
from rocmenv.findings.model import Finding
from rocmenv.kinds import user_python
from rocmenv.kinds.context import Context
from rocmenv.kinds.kind import Kind
from rocmenv.kinds.listing import Compile, Listing
from rocmenv.kinds.triton import verdict
from rocmenv.kinds.triton.batch import Batch
from rocmenv.kinds.triton.kernels import Index, Kernel
from rocmenv.project import globs
from rocmenv.project.config import Target
from rocmenv.project.file_types import kind_of
from rocmenv.project.files import own as own_files
from rocmenv.project.root import shown
from rocmenv.project.sandbox.view import original
from rocmenv.sources.kernels import has_triton


class _Found(NamedTuple):
    modules: Index
    kernels: dict[Compile, Kernel]
    """A compile's one flag is the name of its kernel. One with none is of a file that cannot be parsed."""
    broken: list[Compile]
    files: list[Path]
    """Those that the target names whole."""
    beside: list[Kernel]
    """All in the files of which it names single kernels."""


@dataclass
class TritonListing(Listing):
    found: _Found = field(kw_only=True)
    noun = "kernel"

    def reach(self, each: Compile) -> Reach:
        """The kernel's file, what that and its packages import, those that launch it, and their data."""
        kernel, files = self.found.kernels.get(each), {each.source}
        if kernel:
            files |= self.found.modules.imported_by(kernel.file) | {site.file for site in kernel.sites}
            for folder in (folder for folder in kernel.file.parents if folder.is_relative_to(self.root)):
                files |= self.context.once(folder, functools.partial(self._of_package, folder))
            files |= {
                path
                for file in files
                for path in self.context.once(file, functools.partial(self._data, file))
            }
        return Reach(frozenset(map(str, files)), is_whole=True)

    def _of_package(self, folder: Path) -> set[Path]:
        """What its import runs, less the files of kernels, which answer for themselves."""
        start = folder / "__init__.py"
        return {start, *(path for path in self.found.modules.imported_by(start) if not has_triton(path))}

    def _data(self, file: Path) -> list[Path]:
        """The project's files that a module names in a string, and so may read."""
        names = set(
            re.findall(r"""([\w.-]+\.\w+)["']""", os.fsdecode(self.context.builder.files.text(str(file))))
        )
        own = self.context.once("files of a view", lambda: own_files(self.root)) if names else []
        return [Path(path) for path in own if os.path.basename(path) in names and kind_of(path) is None]

    def reads(self, each: Compile) -> set[str]:
        return set(self.reach(each).paths)

    def lacks(self, each: Compile) -> list[str]:
        return []

    def fingerprint(self, each: Compile) -> str | None:
        builder = self.context.builder
        contents = sorted(
            (os.path.relpath(path, self.root), _meaning(builder.files.text(path), path.endswith(".py")))
            for path in self.reach(each).paths
        )
        settings = self.target.model_dump(include={"signature", "constants", "include_dirs"})
        return identity.digest(builder.identity.digest, each.file, each.flags, settings, contents)


class Triton(Kind):
    noun = "Triton target"
    runs_in_parallel = True
    python_packages = ("triton", "numpy")

    def compiles(self, target: Target, arch: str, context: Context) -> Listing:
        found = context.once(
            target.model_dump_json(), lambda: _find(target, context.view.place(context.root))
        )
        listing = TritonListing(
            target, arch, context, context.view, [*found.kernels, *found.broken], found=found
        )
        listing.kernels, listing.kernels_beside = (
            [f"{original(str(k.file))}:{k.name}" for k in each]
            for each in (found.kernels.values(), found.beside)
        )
        if not listing.gpu:
            fix = 'name the files that launch kernels, or one kernel as "file.py:kernel"'
            message = f"no Triton kernel is launched in {', '.join(target.triton or ())}"
            listing.invalid = UserError("target-invalid", message, fix, subject=target.name)
        return listing

    def may_compile(self, target: Target, file: Path, root: Path) -> bool:
        return kind_of(str(file)) == "python"

    def build(self, listings: Sequence[Listing]) -> list[PlannedCell]:
        first = listings[0]
        assert isinstance(first, TritonListing)
        found, builder = first.found, first.context.builder
        wanted = {each.arch: [found.kernels[c] for c in each.gpu if c in found.kernels] for each in listings}
        python = user_python.find(builder.toolchain)
        # One task for all cells, so that a package is imported once. Each cell then takes its own answers.
        batch = Batch(first, python or "", wanted, found.files)
        shared = Task(batch.run, cores=max(1, min(builder.jobs, sum(map(len, wanted.values())))))

        def cell(listing: Listing) -> PlannedCell:
            def conclude(outcomes: list[Outcome]) -> list[Outcome]:
                return [*outcomes[1:], *verdict.outcomes(listing, batch.answers[listing.arch])]

            broken = [each.source for each in listing.gpu if each not in found.kernels]
            tasks = [settled(Outcome([_syntax_error(found.modules, file)])) for file in broken]
            if python is None:
                tasks.append(settled(Outcome(not_run=("skipped", user_python.ABSENT))))
            if python is None or not wanted[listing.arch]:
                return PlannedCell(listing.target.name, listing.arch, tasks)
            return PlannedCell(listing.target.name, listing.arch, [shared, *tasks], conclude=conclude)

        return list(map(cell, listings))


def _find(target: Target, root: Path) -> _Found:
    index = Index(root)
    kernels, files = _selected(target, root, index)
    broken = [Compile(file, (), root) for file in files if _is_broken(index, file)]
    compiles = {Compile(kernel.file, (kernel.name,), root): kernel for kernel in kernels}
    partly = sorted({kernel.file for kernel in kernels if kernel.named})
    beside = [kernel for kernel in index.kernels_of(partly) if kernel.file in partly] if partly else []
    return _Found(index, compiles, broken, files, beside)


def _selected(target: Target, root: Path, index: Index) -> tuple[list[Kernel], list[Path]]:
    """The target's kernels, and the files that it names whole."""
    exclude = target.exclude
    named, patterns = [], []
    for entry in target.triton or ():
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
    return [
        kernel
        for kernel in kernels.values()
        if not any(
            globs.is_excluded(root, Path(f"{kernel.file}{end}"), exclude) for end in ("", f":{kernel.name}")
        )
    ], files


@functools.lru_cache(maxsize=1024)
def _meaning(text: bytes, is_python: bool) -> str:
    """The same after an edit to a comment or to the layout."""
    try:
        return identity.digest(ast.dump(ast.parse(text)) if is_python else repr(text))
    except (SyntaxError, ValueError, RecursionError):
        return identity.digest(repr(text))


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
