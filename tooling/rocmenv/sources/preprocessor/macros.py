"""Which macros are worth following, and their values after a definition that only some passes reach."""

import functools
from collections.abc import Iterable

from rocmenv.sources.faults import warp_masks
from rocmenv.sources.faults.site import Site
from rocmenv.sources.preprocessor.expression import Value, tokens
from rocmenv.sources.preprocessor.passes import Live, State
from rocmenv.sources.preprocessor.source import Branch, Define, Source


def that_matter(sources: Iterable[Source]) -> set[str]:
    """Those that a condition or a site depends on, directly or through other macros."""
    bodies: dict[str, set[str]] = {}
    tested: set[str] = set()
    suspects: dict[str, set[str]] = {}
    for source in sources:
        for step in source.steps:
            if isinstance(step, Branch):
                tested.update(tokens(step.condition))
            elif isinstance(step, Site) and step.through:
                suspects.setdefault(step.through, set()).update(step.names)
            elif isinstance(step, Site):
                tested.update(step.names)
            elif isinstance(step, Define) and isinstance(step.value, str):
                bodies.setdefault(step.name, set()).add(step.value)
    for word, names in suspects.items():
        tested |= names & _expanding_to(word, bodies)
    found: set[str] = set()
    pending = list(tested)
    while pending:
        word = pending.pop()
        if word in found:
            continue
        for name in (word, warp_masks.variable(word)):
            found.add(name)
            for body in bodies.get(name, ()):
                pending += tokens(body)
    return found


def _expanding_to(word: str, bodies: dict[str, set[str]]) -> set[str]:
    users: dict[str, list[str]] = {}
    for name, texts in bodies.items():
        for text in texts:
            for token in tokens(text):
                users.setdefault(token, []).append(name)
    found, pending = {word}, [word]
    while pending:
        new = set(users.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


@functools.lru_cache(maxsize=4096)
def blended(old: State, new: State, live: Live, is_first: bool, has_undef: bool) -> State:
    """`is_first` if nothing has set the macro yet; `has_undef` if some #undef names it."""
    values: list[Value] = []
    for index, (before, after) in enumerate(zip(old, new, strict=True)):
        bit = 1 << index
        unset = is_first and before is None
        if live.sure & bit:
            values.append(after)
        # A macro that the source defines for other passes is its own, not one from the command line.
        elif unset and after is False and not has_undef:
            values.append(False)
        elif live.may & bit:
            values.append(_either(before, after))
        else:
            values.append(False if unset and after is not False else before)
    return tuple(values)


def _either(before: Value, after: Value) -> Value:
    if before == after:
        return before
    both_defined = {before, after}.isdisjoint((None, False))
    return True if both_defined else None
