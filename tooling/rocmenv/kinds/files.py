"""`sources` and `headers` targets."""

import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.findings.model import Finding
from rocmenv.kinds import cells
from rocmenv.kinds.context import Context
from rocmenv.kinds.kind import Kind
from rocmenv.kinds.listing import Compile, Listing
from rocmenv.project import flags, globs
from rocmenv.project.config import Target
from rocmenv.project.file_types import HEADER_SUFFIXES, kind_of
from rocmenv.sources import include_guards

_NEEDS_CONTEXT = re.compile(
    r"unknown type name|undeclared identifier|no (template|type) named|incomplete type"
    r"|in namespace|undefined template"
)


def _fault(target: Target, root: Path, paths: list[Path]) -> UserError | None:
    for pattern in target.sources or target.headers or []:
        if not globs.expand(root, [pattern]):
            fix = "correct it: paths are relative to rocmenv.toml"
            return UserError("target-invalid", f'"{pattern}" matches no file', fix, subject=pattern)
    if paths:
        return None
    return UserError(
        "target-invalid", f'exclude leaves "{target.name}" no file', "narrow it", subject=target.name
    )


def flags_of(target: Target, root: Path) -> tuple[str, ...]:
    return tuple(flags.optimised_by_default(list(flags.portable(flags.of_target(target, root)))))


class Sources(Kind):
    noun = "list of HIP sources"
    runs_in_parallel = True

    def compiles(self, target: Target, arch: str, context: Context) -> Listing:
        listing = Listing(target, arch, context, context.view)
        listing.gpu, listing.invalid = context.once(
            target.model_dump_json(), lambda: self._listed(target, listing.root)
        )
        return listing

    def _listed(self, target: Target, root: Path) -> tuple[list[Compile], UserError | None]:
        words, paths = flags_of(target, root), self.named_files(target, root)
        listed = [Compile(path, words, root, is_header=bool(target.headers)) for path in paths]
        return listed, _fault(target, root, paths)

    def build(self, listings: Sequence[Listing]) -> list[PlannedCell]:
        return cells.of_compiles(listings, is_one_program=True)

    def may_compile(self, target: Target, file: Path, root: Path) -> bool:
        if any(map(file.samefile, self.named_files(target, root))):
            return True
        return kind_of(str(file)) in (("header",) if target.prepare else ("source", "header"))

    def named_files(self, target: Target, root: Path) -> list[Path]:
        return globs.expand(root, target.sources or target.headers or [], target.exclude)


class Headers(Sources):
    noun = "list of headers"
    runs_in_parallel = False

    def has_whole_checks(self, target: Target) -> bool:
        return True  # Two headers may have one guard.

    def build(self, listings: Sequence[Listing]) -> list[PlannedCell]:
        first, planned = listings[0], cells.of_compiles(listings)
        headers = _all_headers(first.target, first.root, [each.source for each in first.gpu])
        guards = Task(lambda: Outcome(include_guards.collisions(headers), cached=True))
        for cell in planned:
            cell.tasks.append(guards)
            cell.conclude = functools.partial(_as_header_findings, cell.conclude)
        return planned


def _all_headers(target: Target, root: Path, named: list[Path]) -> list[Path]:
    around = [
        p
        for d in target.include_dirs
        for p in globs.expand(root / d, ["**/*"])
        if p.suffix in HEADER_SUFFIXES
    ]
    return list(
        dict.fromkeys([*named, *(p for p in around if not globs.is_excluded(root, p, target.exclude))])
    )


def _as_header_findings(
    conclude: Callable[[list[Outcome]], list[Outcome]], outcomes: list[Outcome]
) -> list[Outcome]:
    for outcome in outcomes:
        outcome.findings = [_in_a_header(finding) for finding in outcome.findings]
    return conclude(outcomes)


def _in_a_header(finding: Finding) -> Finding:
    if finding.code == "macro-redefined":
        return finding.model_copy(update={"severity": "error"})
    if finding.code == "compile-error" and _NEEDS_CONTEXT.search(finding.facts.quoted):
        message = f"the header does not compile alone: {finding.message}"
        fix = "include or declare what it uses, or add it to the target's exclude"
        return finding.model_copy(update={"code": "header-not-standalone", "message": message, "fix": fix})
    return finding
