"""Finds different headers that share an include guard, so that including one hides the other."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.findings.model import Finding
from rocmenv.project.root import shown
from rocmenv.sources import c_text
from rocmenv.sources.c_text import Directive

_UNLESS_DEFINED = re.compile(r"!\s*+defined\s*+\(?\s*+(\w++)\s*+\)?\s*+")
_GUARD_LIKE = re.compile(r"_(H|HH|HPP|HXX|CUH|INCLUDED|GUARD)_*+$", re.IGNORECASE)
_OPENERS = ("if", "ifdef", "ifndef")


class Guard(NamedTuple):
    name: str
    start: int
    """The offset of its #ifndef."""


def guard(code: str, directives: Sequence[Directive]) -> Guard | None:
    """The include guard of a header, given as `c_text.blank` returns it."""
    depth = first = previous_end = 0
    has_else = False
    for index, directive in enumerate(directives):
        if depth == 0:
            if code[previous_end : directive.start].strip():
                return None
            first, has_else = index, False
        previous_end = directive.end
        if directive.name in _OPENERS:
            depth += 1
        elif directive.name.startswith("el") and depth == 1:
            has_else = True
        elif directive.name == "endif" and depth:
            depth -= 1
            name = None if depth or has_else else _guarded_by(code, directives[first : index + 1])
            # A single-header library goes on after its guard; so does a block of defaults.
            if name and (_GUARD_LIKE.search(name) or _is_last(code, directives, index)):
                return Guard(name, directives[first].start)
    return None


def _is_last(code: str, directives: Sequence[Directive], index: int) -> bool:
    return index == len(directives) - 1 and not code[directives[index].end :].strip()


def _guarded_by(code: str, block: Sequence[Directive]) -> str | None:
    """The macro that a block from #if to #endif tests, defines, and has something to protect with."""
    if block[0].name == "ifndef":
        name = block[0].rest.strip()
    elif block[0].name == "if" and (tested := _UNLESS_DEFINED.fullmatch(block[0].rest)):
        name = tested[1]
    else:
        return None
    define = next(directive for directive in block[1:] if directive.name not in ("pragma", "include"))
    if define.name != "define" or define.rest.split() not in ([name], [name, "1"]):
        return None
    return name if code[define.end : block[-1].start].strip() else None


def collisions(headers: Iterable[Path]) -> list[Finding]:
    """One finding per guard that headers of different content share. Unreadable files are passed over."""
    guarded: dict[str, list[tuple[Path, str, int]]] = {}
    seen: set[str] = set()
    for path in headers:
        real = os.path.realpath(path)
        if real in seen:
            continue
        seen.add(real)
        try:
            text = c_text.read(path)
        except OSError:
            continue
        code = c_text.blank(text)
        if found := guard(code, list(c_text.directives(code))):
            guarded.setdefault(found.name, []).append((path, text, found.start))
    findings = (_collision(name, group) for name, group in guarded.items() if len(group) > 1)
    return [finding for finding in findings if finding]


def _collision(name: str, group: list[tuple[Path, str, int]]) -> Finding | None:
    # Copies that differ only in comments or layout hide nothing from each other.
    distinct: dict[str, tuple[str, int, str]] = {}
    for path, text, start in group:
        place = (shown(path), text.count("\n", 0, start) + 1, text[start:].partition("\n")[0])
        distinct.setdefault(" ".join(c_text.without_comments(text).split()), place)
    (file, line, excerpt), *others = distinct.values()
    if not others:
        return None
    more = f" and {len(others) - 1} more" if len(others) > 1 else ""
    return Finding(
        code="guard-collision",
        message=f"the include guard {name} also guards {others[0][0]}{more}: "
        "whichever is included second is silently skipped",
        fix="give each header a guard of its own, or use #pragma once",
        file=file,
        line=line,
        excerpt=excerpt.strip()[:200],
        also=[f"{other}:{number}" for other, number, _ in others],
    )
