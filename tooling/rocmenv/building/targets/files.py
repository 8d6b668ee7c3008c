"""`sources` and `headers` targets, and files named on the command line."""

import re
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.building import device_link
from rocmenv.building.compiling import Unit
from rocmenv.building.targets.order import Order
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.findings.model import Finding
from rocmenv.project import flags, globs
from rocmenv.project.config import Target
from rocmenv.project.kinds import HEADER_SUFFIXES
from rocmenv.project.root import working_directory
from rocmenv.sources import include_guards

_NEEDS_CONTEXT = re.compile(
    r"unknown type name|undeclared identifier|no (template|type) named|incomplete type"
    r"|in namespace|undefined template"
)


class Source(NamedTuple):
    path: Path
    flags: tuple[str, ...]
    cwd: Path
    original: Path | None = None
    """The user's own file, where `path` is a translation of it with the same lines."""


def cells(order: Order, sources: list[Source]) -> list[PlannedCell]:
    """For each arch, a device pass over every source and the host passes that all archs share."""
    compiler, target, _, archs, _ = order
    timeout, is_header = order.timeout, target.kind == "headers"
    sources = list(dict.fromkeys(sources))

    def tasks(arch: str | None) -> list[Task]:
        return [
            compiler.task(
                Unit(source.path, source.flags, source.cwd, arch, timeout, is_header, source.original)
            )
            for source in sources
        ]

    def plan(arch: str) -> PlannedCell:
        def link_bitcode(outcomes: list[Outcome]) -> list[Outcome]:
            bitcode = {
                o.product: source.path for o, source in zip(outcomes, sources, strict=False) if o.product
            }
            if not bitcode or any(outcome.failed for outcome in outcomes):
                return outcomes
            builder, inputs = compiler.builder, [(name, product) for product, name in bitcode.items()]
            if target.kind == "sources":
                return [*outcomes, device_link.link(builder, inputs[0][0], list(bitcode), arch, timeout)]
            return [*outcomes, device_link.link_programs(builder, inputs, arch, timeout)]

        return PlannedCell(target.name, arch, tasks(arch) + host, target.allow_empty, link_bitcode)

    host = tasks(None)
    return [plan(arch) for arch in archs]


def matched(target: Target, root: Path) -> list[Path]:
    patterns = target.sources or target.headers or []
    for pattern in patterns:
        if not globs.expand(root, [pattern]):
            raise UserError(
                "target-invalid",
                f'"{pattern}" matches no file',
                "correct it: paths are relative to rocmenv.toml",
                subject=pattern,
            )
    paths = globs.expand(root, patterns, target.exclude)
    if not paths:
        raise UserError(
            "target-invalid", f'exclude leaves "{target.name}" no file', "narrow it", subject=target.name
        )
    return paths


def plan(order: Order) -> list[PlannedCell]:
    target, root = order.target, order.root
    paths = sorted(order.only) if order.only else matched(target, root)
    words = tuple(flags.optimised_by_default(list(flags.portable(flags.of_target(target, root)))))
    planned = cells(order, [Source(path, words, root) for path in paths])
    if target.kind == "headers":
        guards = Task(
            lambda: Outcome(include_guards.collisions(_all_headers(target, root, paths)), cached=True)
        )
        for cell in planned:
            cell.tasks.append(guards)
            cell.conclude = _as_header_findings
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


def _as_header_findings(outcomes: list[Outcome]) -> list[Outcome]:
    for outcome in outcomes:
        outcome.findings = [_in_a_header(finding) for finding in outcome.findings]
    return outcomes


def _in_a_header(finding: Finding) -> Finding:
    if finding.code == "macro-redefined":
        return finding.model_copy(update={"severity": "error"})
    if finding.code == "compile-error" and _NEEDS_CONTEXT.search(finding.message):
        message = f"the header does not compile alone: {finding.message}"
        fix = "include or declare what it uses, or add it to the target's exclude"
        return finding.model_copy(update={"code": "header-not-standalone", "message": message, "fix": fix})
    return finding


def target_for(given: str, configured: list[Target], root: Path) -> tuple[Target, Path]:
    """A target for a FILE argument. It has the settings of the config's target that has the file, if any."""
    path = Path(working_directory(), given).absolute()
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise UserError("usage", f"{given} {problem}", "name a HIP source or a header")
    kind = "headers" if path.suffix.lower() in HEADER_SUFFIXES else "sources"
    for target in configured:
        if any(
            map(path.samefile, globs.expand(root, target.sources or target.headers or [], target.exclude))
        ):
            return target.model_copy(update={"name": given, "archs": target.archs, "run": None}), path
    return Target.model_validate({"name": given, kind: [given]}), path
