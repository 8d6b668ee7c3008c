"""Reads the value of a C++ expression that is a string literal, or the name of one that never changes."""

import re
from typing import NamedTuple

from rocmenv.building.review.texts import Texts, line_at

_LITERAL = re.compile(
    r'(?:u8)?(?:R"(?P<mark>[^\s()\\"]{0,16})\((?P<raw>.*?)\)(?P=mark)"|"(?P<plain>(?:[^"\\\n]|\\.)*)")',
    re.DOTALL,
)
_GAP = re.compile(r"(?:\s|\\\n|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_CHARACTER = re.compile(r"\\?.", re.DOTALL)
_ESCAPES = {r"\n": "\n", r"\t": "\t", r"\r": "\r", r"\"": '"', r"\'": "'", "\\\\": "\\", "\\\n": ""}
_NAME = re.compile(r"\s*(?:\w+::)*(\w+)(?:\.(?:c_str|data)\(\))?\s*")
_BRACKET = re.compile(r"[(){},]")
_CHANGE = r"\s*(?:\+=|\[[^\]]*\]\s*=(?!=|\s*(?:R?\"|\{))|\.(?!c_str|data|size|length|empty)\w)"


class Span(NamedTuple):
    path: str
    start: int
    end: int

    def code(self, texts: Texts) -> str:
        return texts.written[self.path][self.start : self.end]


class Literal(NamedTuple):
    text: str
    path: str
    lines: list[int]
    """For each line of `text`, the line of `path` where it starts."""


def listed(texts: Texts, path: str, start: int) -> list[Span]:
    """The arguments or elements that begin at `start`, just after their opening bracket."""
    spans, depth = [], 0
    for mark in _BRACKET.finditer(texts.written[path], start):
        if mark[0] in "({":
            depth += 1
        elif depth == 0:
            spans.append(Span(path, start, mark.start()))
            start = mark.end()
            if mark[0] != ",":
                break
        elif mark[0] != ",":
            depth -= 1
    return [span for span in spans if span.code(texts).strip()]


def definition(texts: Texts, use: Span) -> Span | None:
    """What the name at `use` is given, if it is given a value once and nothing seems to change it."""
    named = _NAME.fullmatch(use.code(texts))
    if named is None:
        return None
    name = rf"(?<![\w.]){named[1]}\b"
    given = re.compile(rf"#\s*define\s+{name}([^\n]*)|{name}\s*(?:\[\w*\]\s*)?(?:=(?!=)|(?=[({{]))([^;]*)")
    # A parameter of this name would hide the constant, and a pointer to it may change it.
    hidden = re.compile(
        rf"{name}{_CHANGE}|(?:char|string|string_view)\b[\s*&]*(?:const\s+)?{name}\s*[,)]|&{name}"
    )
    found = []
    for path, code in texts.written.items():
        if named[1] not in code:
            continue
        if hidden.search(code):
            return None
        for match in given.finditer(code):
            is_macro = match[1] is not None
            start, end = match.span(1 if is_macro else 2)
            found.append(Span(path, start, _end_of_macro(texts.raw[path], start) if is_macro else end))
    return found[0] if len(found) == 1 else None


def _end_of_macro(raw: str, start: int) -> int:
    end = re.compile(r"(?<!\\)\n|\Z").search(raw, start)
    return end.start() if end else start


def value(texts: Texts, span: Span) -> Literal | None:
    if defined := definition(texts, span):
        code = defined.code(texts).rstrip()
        is_bracketed = code[:1] in ("(", "{") and code[-1] in ")}"
        span = (
            Span(defined.path, defined.start + 1, defined.start + len(code) - 1) if is_bracketed else defined
        )
    return _joined(texts.raw[span.path], span)


def _joined(raw: str, span: Span) -> Literal | None:
    """The adjacent literals that fill `span`."""
    characters: list[str] = []
    lines: list[int] = []
    at = _past_gap(raw, span.start, span.end)
    while at < span.end:
        literal = _LITERAL.match(raw, at, span.end)
        if literal is None:
            return None
        line = line_at(raw, at)
        is_raw = literal["raw"] is not None
        for written in literal["raw"] if is_raw else _CHARACTER.findall(literal["plain"]):
            if len(written) > 1 and written not in _ESCAPES:
                return None
            if character := _ESCAPES.get(written, written):
                if not characters or characters[-1] == "\n":
                    lines.append(line)
                characters.append(character)
            line += written.count("\n")
        at = _past_gap(raw, literal.end(), span.end)
    return Literal("".join(characters), span.path, lines) if characters else None


def _past_gap(raw: str, start: int, end: int) -> int:
    gap = _GAP.match(raw, start, end)
    return gap.end() if gap else start
