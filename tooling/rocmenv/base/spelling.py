"""Lists and names as people type them. overlays/config.nix follows the same rules."""

import re
from collections.abc import Iterable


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


def nearest(word: str, names: Iterable[str]) -> str:
    """The name closest to `word`. A swap of two neighbouring letters counts as half an edit."""
    word = word.lower()[:64]
    swaps = {word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(len(word) - 1)}
    return min(sorted(names), key=lambda name: 0.5 if name in swaps - {word} else distance(word, name))
