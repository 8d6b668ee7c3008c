"""Rejoins the messages that clang folds to a terminal's width."""

import re
from itertools import islice, pairwise

from rocmenv.causes.cleaning import unprefixed

_INDENT = " " * 6
_MESSAGE = re.compile(r": (?:(?:fatal )?error|note):(?: [^\n]{0,250})?\n")
_GUTTER_OR_CARET = re.compile(r" *(?:\d* ?\||[ ~]*\^[ ~]*$)")
# A log of nothing but errors must take no longer, and its first ones are those that matter.
_MOST_MESSAGES, _MOST_FOLDS, _LONGEST_LINE = 200, 12, 400


def rejoined(text: str) -> str:
    """Spaces take the place of what was moved up, so the rest keeps its offsets and its line numbers."""
    if _INDENT not in text:
        return text
    parts, done = [], 0
    for message in islice(_MESSAGE.finditer(text), _MOST_MESSAGES):
        end = message.end() - 1
        if end < done or not (folds := _folds(text, end)):
            continue
        words = "".join(" " + unprefixed(line).strip() for line in folds)
        length = sum(len(line) + 1 for line in folds)
        parts += [text[done:end], (words + "\n" * len(folds)).ljust(length)]
        done = end + length
    return "".join([*parts, text[done:]]) if parts else text


def _folds(text: str, end: int) -> list[str]:
    """The lines that continue the message that ends at `end`."""
    if _INDENT not in text[end : end + 100]:
        return []
    first = unprefixed(text[max(end - _LONGEST_LINE, 0) : end].rpartition("\n")[2])
    lines = text[end + 1 : end + _MOST_FOLDS * _LONGEST_LINE].split("\n", _MOST_FOLDS)
    folds = []
    for line, following in pairwise(lines):
        bare = unprefixed(line)
        if _depth(bare) != _depth(first) + len(_INDENT) or _GUTTER_OR_CARET.match(bare):
            break
        # An older clang quotes source with no gutter, and only the caret under it tells.
        if re.fullmatch(r"[ ~]*\^[ ~]*", unprefixed(following)):
            break
        folds.append(line)
    return folds


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
