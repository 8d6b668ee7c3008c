"""A Jinja template as C++, with its tags blanked and its branches left open."""

import re

from rocmenv.sources.builds import vendor
from rocmenv.sources.preprocessor.source import Branch, Source

_TAG = re.compile(r"\{(?:#.*?(?:#\}|\Z)|%.*?(?:%\}|\Z)|\{[^{}\n]*+\}\})", re.DOTALL)
_STATEMENT = re.compile(r"\{%[-+]?\s*+(if|elif|else|endif|for|endfor)\b(.*)", re.DOTALL)
_SIMPLE_TEST = re.compile(
    r"""\s*+(not\s++)?(?:([\w.]++)(?:\(\))?|[\w.]++\s*+([=!])=\s*+["'](\w++)["'])\s*+-?%\}"""
)
_KINDS = {"if": "if", "for": "if", "elif": "elif", "else": "elif", "endif": "endif", "endfor": "endif"}
PLACEHOLDER = "$"
"""Stands for text that is filled in later. In a condition it is unknown."""


def _condition(keyword: str, test: str) -> str:
    if keyword in ("else", "for"):
        return "1"
    simple = _SIMPLE_TEST.fullmatch(test)
    if not simple:
        return PLACEHOLDER
    negated, name, comparison, compared = simple.groups()
    value = vendor.switch(name) if name else vendor.of(compared)
    if value is None:
        return PLACEHOLDER
    if comparison == "!":
        value = not value
    if negated:
        value = not value
    return "1" if value else "0"


def source(path: str, text: str) -> Source:
    branches: list[Branch] = []

    def blanked(tag: re.Match[str]) -> str:
        if statement := _STATEMENT.match(tag[0]):
            branches.append(Branch(tag.start(), _KINDS[statement[1]], _condition(statement[1], statement[2])))
        return re.sub(r"[^\n]", PLACEHOLDER if tag[0][1] == "{" else " ", tag[0])

    return Source(path, _TAG.sub(blanked, text), int, branches)
