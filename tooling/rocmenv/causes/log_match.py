"""A rule's match, with the log around it."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from rocmenv.causes import diagnostic
from rocmenv.causes.cleaning import unprefixed
from rocmenv.causes.diagnostic import Diagnostic, Place
from rocmenv.causes.local_context import LocalContext
from rocmenv.causes.log_origin import LogOrigin
from rocmenv.causes.remote_advice import advice_for
from rocmenv.gpu.archs import TARGET_ID
from rocmenv.sources.symbols import Release, release
from rocmenv.toolchain.advice import Advice

BEHIND, AHEAD = 16_000, 48_000
"""How many characters around a match a rule can see."""


_LONGEST_LINE, _MOST_LINES, _LONGEST_EXCERPT = 2000, 80, 400
_SETTING_AHEAD = 4000
_HIPRTC = re.compile(r"comgr-[\w-]+[/\\](?:input|include)|hiprtc_runtime\.h|__hip_internal::")
_SUMMARY = re.compile(
    rf"(?P<kind>error|warning)s? generated(?: when compiling for (?P<arch>{TARGET_ID}))?"
    r"|FAILED: |compilation terminated|: \*\*\* \["
)
_SUMMARY_CUES = (" generated", "FAILED: ", "compilation terminated", ": *** [")
_CRASHED = re.compile(rf"(?:-target-cpu\"? \"?|-mcpu=|diagnostic msg: [^\n]{{0,300}}-)({TARGET_ID})")


def _find(text: str, sought: str, start: int, end: int) -> int:
    """Where `sought` is next, or `end`."""
    at = text.find(sought, start, end)
    return at if at >= 0 else end


def _line_around(text: str, at: int) -> tuple[int, int]:
    """The start and end of the line. A CR bounds it too: what a progress bar drew is no part of it."""
    low, high = max(at - _LONGEST_LINE, 0), min(at + _LONGEST_LINE, len(text))
    start = max(low, text.rfind("\n", low, at) + 1, text.rfind("\r", low, at) + 1)
    end = min(_find(text, "\n", at, high), _find(text, "\r", at, high))
    return start, end


def _lines_above(text: str, line_start: int, at: int) -> Iterator[str]:
    end, low = line_start - 1, max(at - BEHIND, 0)
    for _ in range(_MOST_LINES):
        if end <= low:
            return
        start = max(text.rfind("\n", low, end) + 1, low)
        yield unprefixed(text[start : min(end, start + _LONGEST_LINE)])
        end = start - 1


class LogMatch:
    def __init__(self, match: re.Match[str], context: LocalContext, heading: str = "") -> None:
        """`heading` is what the log said of its setting before the text that `match` is in."""
        self.match, self.context, self._heading = match, context, heading
        self._text, self._at = match.string, match.start()
        self._start, self._end = _line_around(self._text, self._at)
        self.line = unprefixed(self._text[self._start : self._end])

    def __getitem__(self, group: str) -> str:
        """A named group of the match; empty if it took no part."""
        return self.match.groupdict().get(group) or ""

    @cached_property
    def origin(self) -> LogOrigin:
        near = self._text[max(self._at - BEHIND, 0) : self._at + _SETTING_AHEAD]
        # It must not refer back to this hit: a cycle would keep each piece of a long log in memory.
        return LogOrigin(f"{self._heading}\n{near}", self.before())

    @cached_property
    def advice(self) -> Advice:
        """For the machine that made the log."""
        if self.context.cwd:
            return self.context.advice
        return advice_for(self.origin) or (
            self.context.advice if self.origin.install else self.context.unplaced
        )

    @property
    def release(self) -> Release | None:
        """Of the ROCm that made the log."""
        toolchain = self.context.advice.toolchain
        return release(toolchain.version or "") if toolchain else self.origin.release

    @property
    def wheel(self) -> str | None:
        """The folder of the ROCm in use, such as _rocm_sdk_core, if it is from pip."""
        if toolchain := self.context.advice.toolchain:
            return toolchain.root.name if toolchain.kind == "wheel" else None
        install = self.origin.install
        return install.root.rpartition("/")[2] if install and install.origin == "wheel" else None

    @property
    def is_hiprtc(self) -> bool:
        """Whether this line is of a compile at run time."""
        return bool(_HIPRTC.search(self.line))

    @property
    def excerpt(self) -> str:
        """The line, or the part of a long one that matched."""
        line = self.line.strip()
        if len(line) <= _LONGEST_EXCERPT:
            return line
        at = len(self.line) - (self._end - self._at)
        start = max(0, min(at - _LONGEST_EXCERPT // 2, len(line) - _LONGEST_EXCERPT))
        end = start + _LONGEST_EXCERPT
        opening = "..." if start else ""
        closing = "..." if end < len(line) else ""
        return opening + line[start:end] + closing

    def before(self) -> Iterator[str]:
        """The lines above, nearest first."""
        return _lines_above(self._text, self._start, self._at)

    def after(self) -> Iterator[str]:
        start, high = self._end + 1, min(self._at + AHEAD, len(self._text))
        for _ in range(_MOST_LINES):
            if start >= high:
                return
            end = _find(self._text, "\n", start, high)
            yield unprefixed(self._text[start : min(end, start + _LONGEST_LINE)])
            start = end + 1

    def text_before(self, characters: int = BEHIND) -> str:
        return self._text[max(self._at - characters, 0) : self._at]

    def around(self, lines: int) -> str:
        """So many lines on each side, and this one, as one line: CMake folds its messages."""
        above = list(islice(self.before(), lines))[::-1]
        return " ".join(" ".join([*above, self.line, *islice(self.after(), lines)]).split())

    def onward(self, lines: int) -> str:
        """From the match to the end of so many more lines, as one line."""
        return " ".join(" ".join([self._text[self._at : self._end], *islice(self.after(), lines)]).split())

    @cached_property
    def diagnostic(self) -> Diagnostic:
        return diagnostic.read(self.line, self.before(), self.after())

    @cached_property
    def file(self) -> str | None:
        """The file that a compiler's message on this line points at."""
        message = diagnostic.parse_message(self.line)
        return message.place.file if message else None

    @property
    def users_place(self) -> Place | None:
        """The innermost place in the user's own source."""
        for place in (self.diagnostic.place, *self.diagnostic.trail):
            if place and self.context.is_users(place.file):
                return place
        return None

    @property
    def compiled_for(self) -> list[str]:
        """The arch of the compile that printed this line, if the log says."""
        if "error in backend" in self.line or "PLEASE submit" in self.line:
            crashed = _CRASHED.search(self._text, self._at, self._at + BEHIND)
            return [crashed[1]] if crashed else []
        if self.file:
            end = self._at + AHEAD
            # Plain searches are far faster than the pattern, so they find where it need start.
            first = min(_find(self._text, cue, self._at, end) for cue in _SUMMARY_CUES)
            for summary in _SUMMARY.finditer(self._text, max(first - len("warnings"), self._at), end):
                # A compile that had only warnings is another job's, if this line is an error.
                if summary["kind"] != "warning" or self.diagnostic.severity != "error":
                    return [summary["arch"]] if summary["arch"] else []
        return []
