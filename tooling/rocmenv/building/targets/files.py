"""`sources` and `headers` targets."""

import functools
import re
from collections.abc import Callable
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.building.targets import compiles
from rocmenv.building.targets.order import Order
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.findings.model import Finding
from rocmenv.project import flags, globs
from rocmenv.project.config import Target
from rocmenv.project.kinds import HEADER_SUFFIXES
from rocmenv.sources import include_guards

_NEEDS_CONTEXT = re.compile(
    r"unknown type name|undeclared identifier|no (template|type) named|incomplete type"
    r"|in namespace|undefined template"
)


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


def flags_of(target: Target, root: Path) -> tuple[str, ...]:
    return tuple(flags.optimised_by_default(list(flags.portable(flags.of_target(target, root)))))


def plan(order: Order) -> list[PlannedCell]:
    target, root = order.target, order.root
    if order.only is None:
        paths = matched(target, root)
    else:
        paths = globs.expand(root, target.sources or target.headers or [], target.exclude)
    words = flags_of(target, root)
    planned = compiles.cells(order, [compiles.Source(path, words, root) for path in paths])
    if target.kind == "headers":
        named = [path for path in paths if order.only is None or path in order.only]
        guards = Task(
            lambda: Outcome(include_guards.collisions(_all_headers(target, root, named)), cached=True)
        )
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
    if finding.code == "compile-error" and _NEEDS_CONTEXT.search(finding.message):
        message = f"the header does not compile alone: {finding.message}"
        fix = "include or declare what it uses, or add it to the target's exclude"
        return finding.model_copy(update={"code": "header-not-standalone", "message": message, "fix": fix})
    return finding
