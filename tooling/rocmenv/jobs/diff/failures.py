"""Sorts the findings of two builds into the new, those that were there before, and the fixed."""

import re
from collections.abc import Set
from typing import NamedTuple

from rocmenv.findings.model import Finding

_LINE = re.compile(r":\d+$")
# The names of build folders, and line numbers.
_INCIDENTAL = re.compile(r"\b[0-9a-f]{32}\b|(?<=\w):\d+\b")
_BY_SUBJECT = ("empty-kernel", "expectation-failed")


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
    what = finding.subject if finding.code in _BY_SUBJECT and finding.subject else finding.message
    files = [finding.file or "", *(_LINE.sub("", place) for place in finding.also)]
    return {(finding.code, _INCIDENTAL.sub("", what), file) for file in files}
