"""`triton` targets: compiled ahead of time, with no GPU, by the user's own Python."""

import ast
import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.base.spelling import suggestion
from rocmenv.building.builder import Builder
from rocmenv.building.cache import identity
from rocmenv.building.cache.inputs import PRESENT
from rocmenv.building.includes import Reach
from rocmenv.building.work import Outcome, PlannedCell, Task, settled
from rocmenv.findings.model import Finding
from rocmenv.kinds import user_python
from rocmenv.kinds.context import Context
from rocmenv.kinds.kind import Kind
from rocmenv.kinds.listing import Compile, Listing
from rocmenv.kinds.own_tests import Harness, TestsSeen
from rocmenv.kinds.triton import launched, runs, test_run, verdict
from rocmenv.kinds.triton.batch import Answer, Batch, Wanted
from rocmenv.kinds.triton.child.messages import OPTIONS
from rocmenv.kinds.triton.kernels import Index, Kernel
from rocmenv.kinds.triton.launched import Launched
from rocmenv.kinds.triton.test_run import TestRun
from rocmenv.project import files as project_files
from rocmenv.project import globs
from rocmenv.project.config import Target
from rocmenv.project.file_types import kind_of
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
    tests: TestRun | None = None
    launched: dict[Compile, Launched] = field(default_factory=dict)
    """Under --launches. These are compiled as the tests launch them, with no guess."""
    noun = "kernel"

    def reach(self, each: Compile) -> Reach:
        """The kernel's file and those that launch it, and what they and their packages import."""
        kernel, files = self.found.kernels.get(each), {each.source}
        for file in {kernel.file, *(site.file for site in kernel.sites)} if kernel else ():
            files |= self.context.once(
                ("imports", file), functools.partial(self.found.modules.imported_by, file)
            )
        for folder in (
            folder for folder in each.source.parents if kernel and folder.is_relative_to(self.root)
        ):
            files |= self.context.once(folder, functools.partial(self._of_package, folder))
        return Reach(frozenset(map(str, files)), is_whole=True)

    def _of_package(self, folder: Path) -> set[Path]:
        """What its import runs, less the files of kernels, which answer for themselves."""
        start = folder / "__init__.py"
        return {start, *(path for path in self.found.modules.imported_by(start) if not has_triton(path))}

    def reads(self, each: Compile) -> set[str]:
        return set(self.reach(each).paths)

    def lacks(self, each: Compile) -> list[str]:
        return []

    def fingerprint(self, each: Compile) -> str | None:
        """What a module reads beyond its imports is known only once it has run."""
        builder = self.context.builder
        if each in self.launched:
            return identity.digest(
                builder.identity.digest, each.file, each.flags, self.launched[each].fingerprint()
            )
        answer = self.context.once(("listed", self.target.model_dump_json(), self.arch), self._listed).get(
            each
        )
        if answer is None or "inputs" not in answer.reply:
            return None
        inputs, imported = answer.reply["inputs"], self.context.once(id(self.found), self._imported)
        others = {
            path for path in (*inputs["read"], *inputs["sought"]) if builder.files.kind(path) == PRESENT
        }
        contents = sorted(
            (os.path.relpath(path, self.root), _meaning(builder.files.text(path), path.endswith(".py")))
            for path in self.reach(each).paths | (others - imported)
        )
        settings = self.target.model_dump(include={"signature", "constants", "include_dirs"})
        listed = [sorted(project_files.entries(folder)) for folder in inputs["listed"]]
        how = answer.reply.get("launches"), answer.reply.get("error")
        return identity.digest(
            builder.identity.digest, each.file, each.flags, settings, contents, listed, how
        )

    def _imported(self) -> set[str]:
        """The files that count only for the kernels which are seen to import them."""
        return {path for each in self.found.kernels for path in self.reach(each).paths} | set(
            map(str, self.found.files)
        )

    def _listed(self) -> dict[Compile, Answer]:
        python, kernels = user_python.find(self.context.builder.toolchain), self.found.kernels
        if python is None:
            return {}
        batch = Batch(self, python, self.found.files, only_lists=True)
        return dict(
            zip(kernels, batch.answers([Wanted(k, self.arch) for k in kernels.values()]), strict=True)
        )

    def record_tests(self) -> None:
        self.tests = test_run.record(self)
        sources, known = (*self.found.files, *(each.source for each in self.gpu)), set(self.gpu)
        files = {original(str(source)): source for source in sources}
        for (file, name), kernel in launched.by_kernel(self.tests).items():
            each = Compile(files.get(file, Path()), (name,), self.root)
            # The text does not show every kernel of a file.
            is_new = each.source in self.found.files and not _is_excluded(
                self.target, self.root, each.source, name
            )
            if each in known or is_new:
                self.launched[each] = kernel
        self.gpu = list(dict.fromkeys([*self.gpu, *self.launched]))

    def wanted(self) -> list[Wanted]:
        found = []
        for each in self.gpu:
            if each in self.launched and self.tests:
                kernel, folder = Kernel(each.source, each.flags[0]), self.tests.folder
                variants = self.launched[each].variants.items()
                found += [
                    Wanted(kernel, self.arch, str(folder / f"{name}.ir"), v["label"]) for name, v in variants
                ]
            elif each in self.found.kernels:
                found.append(Wanted(self.found.kernels[each], self.arch))
        return found

    def judged(self, answers: list[Answer]) -> list[Outcome]:
        """`answers` are those for `wanted`."""
        if obstacle := verdict.obstacle(answers):
            return [obstacle]
        pairs = list(zip(self.wanted(), answers, strict=True))
        of_variants = {Path(wanted.variant).stem: answer for wanted, answer in pairs if wanted.variant}
        kernels = [self.launched[each] for each in self.gpu if each in self.launched]
        found = verdict.outcomes(
            self, [answer for wanted, answer in pairs if not wanted.variant], bool(kernels)
        )
        for kernel in kernels:
            found += launched.outcomes(self, kernel, {name: of_variants[name] for name in kernel.variants})
        return found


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
        listing.invalid = listing.invalid or _idle_key(target, found)
        if context.builder.purpose == "launches" and target.run and not listing.invalid:
            listing.record_tests()
        return listing

    def tests_seen(self, listing: Listing) -> TestsSeen | None:
        if not isinstance(listing, TritonListing) or listing.tests is None:
            return None
        others = [
            kernel.name for each, kernel in listing.found.kernels.items() if each not in listing.launched
        ]
        return runs.seen(
            listing.tests, listing.target.name, listing.arch, list(listing.launched.values()), others
        )

    def harness(self, builder: Builder, target: Target, arch: str) -> Harness | None:
        return runs.OnTheEmulator(builder, target, arch)

    def may_compile(self, target: Target, file: Path, root: Path) -> bool:
        return kind_of(str(file)) == "python"

    def build(self, listings: Sequence[Listing]) -> list[PlannedCell]:
        own = [each for each in listings if isinstance(each, TritonListing)]
        found, builder = own[0].found, own[0].context.builder
        python = user_python.find(builder.toolchain)
        wanted = [each for listing in own for each in listing.wanted()]
        answers: list[Answer] = []

        def compile_all() -> Outcome:
            answers.extend(Batch(own[0], python or "", found.files).answers(wanted))
            return Outcome()

        # One task for all cells, so that a package is imported once. Each cell then takes its own answers.
        shared = Task(
            compile_all, cores=max(1, min(builder.jobs, len(wanted))), label="compiling Triton kernels"
        )

        def cell(listing: TritonListing) -> PlannedCell:
            def conclude(outcomes: list[Outcome]) -> list[Outcome]:
                its = [
                    answer for each, answer in zip(wanted, answers, strict=True) if each.arch == listing.arch
                ]
                return [*outcomes[1:], *listing.judged(its)]

            broken = [each.source for each in listing.gpu if each in found.broken]
            tasks = [settled(Outcome([_syntax_error(found.modules, file)])) for file in broken]
            if python is None:
                tasks.append(settled(Outcome(not_run=("skipped", user_python.ABSENT))))
            if python is None or len(broken) == len(listing.gpu):
                return PlannedCell(listing.target.name, listing.arch, tasks)
            return PlannedCell(listing.target.name, listing.arch, [shared, *tasks], conclude=conclude)

        return list(map(cell, own))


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
        kernel for kernel in kernels.values() if not _is_excluded(target, root, kernel.file, kernel.name)
    ], files


def _is_excluded(target: Target, root: Path, file: Path, name: str) -> bool:
    return any(globs.is_excluded(root, Path(f"{file}{end}"), target.exclude) for end in ("", f":{name}"))


def _idle_key(target: Target, found: _Found) -> UserError | None:
    """One of `signature` or `constants` that is for no parameter, and so is misspelt or out of date."""
    definitions = [
        (k.name, found.modules.module(k.file).definitions.get(k.name)) for k in found.kernels.values()
    ]
    if found.broken or not all(definition and definition.parameters for _, definition in definitions):
        return None
    pairs = [(kernel, name) for kernel, each in definitions if each for name in (*each.parameters, *OPTIONS)]
    for table in ("signature", "constants"):
        for key in getattr(target, table).keys() - ({"default"} if table == "signature" else set()):
            if not any(fnmatchcase(name, key.removeprefix(f"{kernel}.")) for kernel, name in pairs):
                fix = suggestion(key, [f"{kernel}.{name}" if "." in key else name for kernel, name in pairs])
                message = f'"{key}", in the {table} of {target.name}, matches no parameter of its kernels'
                return UserError("target-invalid", message, fix, subject=key)
    return None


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
