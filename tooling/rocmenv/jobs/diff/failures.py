"""Sorts the findings of two builds into the new, those that were there before, and the fixed."""

import os
import re
from collections.abc import Set
from typing import NamedTuple

from rocmenv.findings.model import Finding
from rocmenv.project.sandbox.view import original

_LINE = re.compile(r":\d+$")
_BY_SUBJECT = ("empty-kernel", "expectation-failed", "partial-wave")


class Sorted(NamedTuple):
    new: list[Finding]
    old: list[Finding]
    fixed: list[Finding]


def sort(before: list[Finding], after: list[Finding], emptied: Set[str], is_built: bool) -> Sorted:
    """`emptied` are the templates with an instance that has become empty. `is_built` is about `after`."""
    known = {key for finding in before for key in _keys(finding)}
    remaining = {key for finding in after for key in _keys(finding)}
    result = Sorted([], [], [])
    for finding in after:
        has_spread = finding.code == "empty-kernel" and finding.subject in emptied
        is_old = known.issuperset(_keys(finding)) and not has_spread
        (result.old if is_old else result.new).append(finding)
    # A build that fails today may only be hiding what was wrong before.
    if is_built or not any(finding.severity == "error" for finding in result.new):
        result.fixed.extend(f for f in before if f.severity != "info" and remaining.isdisjoint(_keys(f)))
    return result


def _keys(finding: Finding) -> set[tuple[str, str, str]]:
    """What stays the same while lines move."""
    if finding.facts.cases:
        return {(finding.code, case, "") for case in finding.facts.cases}
    what = (
        (finding.code, finding.subject) if finding.code in _BY_SUBJECT and finding.subject else finding.cause
    )
    files = [finding.file or "", *(_LINE.sub("", place) for place in finding.also)]
    return {(*what, original(os.path.abspath(file))) for file in files}
