"""Lists and names as people type them. overlays/names.nix follows the same rules."""

import re
from collections.abc import Collection, Iterable

_MOST_LISTED = 25


def split_names(texts: Iterable[str]) -> list[str]:
    """Lower-case names from texts that may each hold several, separated by commas, semicolons or spaces."""
    return [word.lower() for text in texts for word in re.split(r"[;, \t\r\n]+", text) if word]


def distance(a: str, b: str) -> int:
    """The Levenshtein distance."""
    row = list(range(len(b) + 1))
    for i, left in enumerate(a, 1):
        diagonal, row[0] = row[0], i
        for j, right in enumerate(b, 1):
            diagonal, row[j] = row[j], min(row[j] + 1, row[j - 1] + 1, diagonal + (left != right))
    return row[-1]


def nearest(word: str, names: Iterable[str]) -> str | None:
    """The name closest to `word`, if it is within two edits or half its length.

    A swap of two neighbouring letters counts as half an edit.
    """
    word = word.lower()[:64]
    swaps = {word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(len(word) - 1)} - {word}
    costs = ((0.5 if name in swaps else distance(word, name.lower()), name) for name in names)
    cost, name = min(costs, default=(0, None))
    return name if cost <= max(2, len(word) // 2) else None


def suggestion(word: str, names: Collection[str]) -> str:
    """A fix for a `word` that is none of `names`: the one that was meant, or else what there is."""
    if close := nearest(word, names):
        return f'did you mean "{close}"?'
    listed = sorted(set(names))
    more = f" and {len(listed) - _MOST_LISTED} more" if listed[_MOST_LISTED:] else ""
    return f"use one of these: {', '.join(listed[:_MOST_LISTED])}{more}"
