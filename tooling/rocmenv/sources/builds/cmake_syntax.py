"""CMake's commands and conditions."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rocmenv.sources.builds import vendor
from rocmenv.sources.preprocessor import logic
from rocmenv.sources.preprocessor.logic import Truth

_TOKEN = re.compile(
    r"""\#(?:\[(=*+)\[.*?(?:\]\1\]|\Z)|[^\n]*+)
      | \[(=*+)\[(?P<bracket>.*?)(?:\]\2\]|\Z)
      | "(?P<quoted>(?:[^"\\]++|\\.?)*+)"?
      | (?P<bare>[()]|(?:[^\s()#"\\]++|\\.?)++)""",
    re.VERBOSE | re.DOTALL,
)


class Command(NamedTuple):
    name: str
    arguments: list[str]
    starts: list[int]
    """The offset of each argument."""


def commands(text: str) -> Iterator[Command]:
    command, depth = Command("", [], []), 0
    for match in _TOKEN.finditer(text):
        if match.lastgroup is None:
            continue
        word, bare = match[match.lastgroup], match["bare"]
        if depth == 0:
            if bare == "(":
                depth = 1
            else:
                command = Command(word.lower(), [], [])
            continue
        if bare == "(":
            depth += 1
        elif bare == ")":
            depth -= 1
        if depth == 0:
            yield command
            command = Command("", [], [])
        else:
            command.arguments.append(word)
            command.starts.append(match.start(match.lastgroup))


def condition(words: list[str], variable: Callable[[str], Truth]) -> Truth:
    """The value of an if() in a HIP build, as far as the names in it tell."""
    groups: list[list[str | Truth]] = [[]]
    for word in words:
        if word == "(":
            groups.append([])
        elif word == ")" and len(groups) > 1:
            inner = groups.pop()
            groups[-1].append(_flat(inner, variable))
        else:
            groups[-1].append(word)
    return _flat(groups[0], variable)


def _split(words: list[str | Truth], separator: str) -> list[list[str | Truth]]:
    parts: list[list[str | Truth]] = [[]]
    for word in words:
        if word == separator:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def _flat(words: list[str | Truth], variable: Callable[[str], Truth]) -> Truth:
    alternatives = []
    for part in _split(words, "OR"):
        alternatives.append(logic.every(_test(term, variable) for term in _split(part, "AND")))
    return logic.some(alternatives)


def _test(words: list[str | Truth], variable: Callable[[str], Truth]) -> Truth:
    value: Truth = None
    match [word for word in words if word != "NOT"]:
        case [str(name)]:
            value = variable(name.removeprefix("${").removesuffix("}"))
        case [bool(inner)]:
            value = inner
        case [str(), "STREQUAL" | "MATCHES", str(text)] if text.isalpha():
            value = vendor.of(text)
    return logic.negation(value) if words.count("NOT") % 2 else value
