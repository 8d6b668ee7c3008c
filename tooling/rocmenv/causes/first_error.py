"""The first error in a log, for when no rule knows its cause."""

import re
from itertools import islice

from rocmenv.causes.diagnostic import is_quoted_source
from rocmenv.causes.local_context import LocalContext
from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.search import Window

_ERRORS = {
    "rror": r"rror(?:(?<=\berror)|(?<=Error))(?: [A-Z]{1,3}\d{1,5})?: *\S|rror(?<=CMake Error)",
    "ERROR": r"ERROR:",
    "undefined reference to ": r"undefined reference to ",
    "multiple definition of ": r"multiple definition of ",
    ": cannot find ": r": cannot find ",
    "not found": r"not found(?:(?<=: not found)|(?<=command not found))$",
    ": *** ": r": \*\*\* (?!\[|Waiting)",
}
_MOST_TRIES = 50


def first_error(window: Window, context: LocalContext) -> LogMatch | None:
    hits: list[LogMatch] = []
    for cue, pattern in _ERRORS.items():
        if cue in window.text and (match := _first_hit(pattern, window, context)):
            hits.append(match)
    return min(hits, key=lambda match: match.match.start(), default=None)


def _first_hit(pattern: str, window: Window, context: LocalContext) -> LogMatch | None:
    matches = re.compile(pattern, re.MULTILINE).finditer(window.text, window.start)
    for found in islice(matches, _MOST_TRIES):
        if found.start() >= window.end:
            break
        match = LogMatch(found, context)
        if not _is_aside(match.line):
            return match
    return None


def _is_aside(line: str) -> bool:
    return is_quoted_source(line) or ": warning: " in line or ": note: " in line
