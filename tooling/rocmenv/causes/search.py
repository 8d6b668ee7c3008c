"""Runs the rules over a log of any size, a piece at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from rocmenv.causes.cleaning import plain
from rocmenv.causes.diagnostic import Place, is_quoted_source
from rocmenv.causes.folding import rejoined
from rocmenv.causes.local_context import LocalContext
from rocmenv.causes.log_match import AHEAD, BEHIND, LogMatch
from rocmenv.causes.log_origin import CMAKE_COMPILER
from rocmenv.causes.rule import Cause, Rule

PIECE = 1 << 19
_REACH = 600  # no match is longer
_SOON, _DENSE = 2000, 300
_OPENING = 4000
# A log may repeat one message a million times. So that it takes no longer, each rule is given
# a number of repeats and a number of other matches to judge; the latter grows with the log.
_REPEATS, _NEWS, _NEWS_PER_PIECE = 100, 300, 4


@dataclass(frozen=True)
class Occurrence:
    cause: Cause
    line: int
    """In the log."""
    excerpt: str
    place: Place | None
    """In the user's source."""
    archs: tuple[str, ...]


@dataclass(frozen=True)
class Window:
    """A piece of a log, `text[start:end]`, with what precedes and follows it."""

    text: str
    start: int
    end: int
    line: int

    def line_at(self, position: int) -> int:
        return self.line + self.text.count("\n", self.start, position)


def windows(chunks: Iterable[str]) -> Iterator[Window]:
    """The cleaned text of `chunks`, which may be cut anywhere."""
    text, held = "", ""
    start, line = 0, 1
    for chunk in chunks:
        chunk = held + chunk
        cut = _safe_cut(chunk)
        text += plain(chunk[:cut])
        held = chunk[cut:]
        while len(text) - start >= PIECE + AHEAD:
            window = Window(rejoined(text), start, start + PIECE, line)
            yield window
            text = text[window.end - BEHIND :]
            start, line = BEHIND, window.line_at(window.end)
    text += plain(held)
    yield Window(rejoined(text), start, len(text), line)


def _safe_cut(chunk: str) -> int:
    """A colour code or CRLF may be cut in two, so the last line waits, unless it is very long."""
    for separator in ("\n", " "):
        at = chunk.rfind(separator, -_SOON)
        if at >= 0:
            return at + 1
    return max(len(chunk) - _SOON, 0)


@dataclass
class _Watch:
    """One rule's progress through a log."""

    rule: Rule
    repeats: int = _REPEATS
    news: int = _NEWS
    seen: set[str] = field(default_factory=set)
    fruitful: set[str] = field(default_factory=set)
    """The matches that have given a cause."""

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self.rule.pattern, re.MULTILINE)

    def _matches(self, window: Window) -> Iterator[re.Match[str]]:
        """Only the lines that hold the cue are searched, and of a long one only the part near it."""
        text, cue, last = window.text, self.rule.cue, window.end
        done, stride = window.start, 0
        cue_at = text.find(cue, done, last + _REACH)
        while cue_at >= 0:
            low = max(done, cue_at - _REACH)
            start = text.rfind("\n", low, cue_at) + 1 or low
            far = cue_at + stride + _REACH
            line_end = text.find("\n", cue_at + stride, far) + 1
            end = min(line_end or far, last)
            for match in self._pattern.finditer(text, start, line_end or far + _REACH):
                if match.start() >= end:
                    break
                yield match
            if end == last:
                return
            done, cue_at = end, text.find(cue, end, last + _REACH)
            # Where the cue is everywhere, longer strides cost less.
            stride = stride * 2 + _DENSE if cue_at - end < _DENSE else 0

    def _chosen(self, window: Window) -> Iterator[re.Match[str]]:
        """The matches that there is time for, and the last: a log ends with what stopped it."""
        needs, text, passed_over = self.rule.needs, window.text, None
        self.news += _NEWS_PER_PIECE
        for match in self._matches(window):
            if needs and text.find(needs, max(match.start() - _REACH, 0), match.end() + _SOON) < 0:
                continue
            passed_over = None
            if self.news and match[0] not in self.seen:
                self.news -= 1
                self.seen.add(match[0])
                yield match
            elif self.repeats:
                self.repeats -= 1
                yield match
            else:
                passed_over = match
        if passed_over and passed_over[0] not in self.fruitful:
            yield passed_over

    def causes(self, window: Window, context: LocalContext, heading: str) -> Iterator[tuple[LogMatch, Cause]]:
        verdict = self.rule.verdict
        for found in self._chosen(window):
            match = LogMatch(found, context, heading)
            if is_quoted_source(match.line):
                continue
            cause = verdict if isinstance(verdict, Cause) else verdict(match)
            if cause:
                self.fruitful.add(found[0])
                yield match, cause


class Search:
    def __init__(self, rules: Sequence[Rule], context: LocalContext) -> None:
        self._context = context
        self._opening, self._compiler = "", ""
        self._by_cue: dict[str, list[_Watch]] = {}
        for rule in rules:
            self._by_cue.setdefault(rule.needs or rule.cue, []).append(_Watch(rule))

    def _heading(self, window: Window) -> str:
        """A log states its setting at the start, and CMake names its compiler once, long before an error."""
        self._opening = self._opening or window.text[:_OPENING]
        if not self._compiler and (at := window.text.find(CMAKE_COMPILER)) >= 0:
            self._compiler = window.text[at : at + _REACH].partition("\n")[0]
        return f"{self._opening}\n{self._compiler}"

    def occurrences(self, window: Window) -> Iterator[Occurrence]:
        """What the rules find in the next window of the log, in the log's order."""
        # Not the hits themselves: each holds its own copy of the text around it.
        found: list[tuple[int, Occurrence]] = []
        heading = self._heading(window)
        near = window.text[max(window.start - _REACH, 0) : window.end + _REACH + _SOON]
        # A log says the same words over and over, so most cues are ruled out in a far shorter text.
        words = " ".join(set(near.split()))
        for cue, watches in self._by_cue.items():
            if all(word in words for word in cue.split()) and cue in near:
                for watch in watches:
                    for match, cause in watch.causes(window, self._context, heading):
                        archs = cause.archs or tuple(match.compiled_for)
                        found.append(
                            (
                                match.match.start(),
                                Occurrence(cause, 0, match.excerpt, match.users_place, archs),
                            )
                        )
        line, counted = window.line, window.start
        for start, occurrence in sorted(found, key=lambda pair: pair[0]):
            line += window.text.count("\n", counted, start)
            counted = start
            yield replace(occurrence, line=line)
