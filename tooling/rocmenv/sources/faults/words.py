"""Finds whole identifiers, in time that does not depend on how many are looked for."""

import re
from collections.abc import Iterator

_WORD = re.compile(r"\w++")
_SEPARATORS = {code: " " for code in range(128) if not _WORD.match(chr(code))}
_FEW = 12


def occurrences(code: str, names: set[str]) -> Iterator[re.Match[str]]:
    if len(names) > _FEW:
        names = names.intersection(code.translate(_SEPARATORS).split())
    if len(names) > _FEW:
        return (match for match in _WORD.finditer(code) if match[0] in names)
    found = []
    for name in names:
        start = code.find(name)
        while start >= 0 and (word := _WORD.match(code, start)):
            if word[0] == name and not (start and _WORD.match(code[start - 1])):
                found.append(word)
            start = code.find(name, word.end())
    return iter(sorted(found, key=re.Match.start))
