"""A fault in a macro's body or in an inline helper breaks only the passes that use it."""

import re
from collections.abc import Iterator

from rocmenv.sources.faults import blocks, words
from rocmenv.sources.faults.site import Site
from rocmenv.sources.preprocessor.passes import Live, Passes
from rocmenv.sources.preprocessor.preprocess import Visit
from rocmenv.sources.preprocessor.source import Source

_DECLARING = re.compile(r"[\w>*&]\s+$")
_CALLING = re.compile(r"\b(?:return|else|do)\s+$")


def limit(
    sites: dict[tuple[Source, Site], Live],
    reached: list[tuple[Visit, Live]],
    passes: Passes,
    roots: set[Source],
) -> None:
    macros: dict[tuple[Source, Site], str] = {}
    helpers: dict[tuple[Source, Site], str] = {}
    for source, site in sites:
        if macro := source.macro_at(site.start):
            macros[source, site] = macro
        elif site.helper:
            helpers[source, site] = site.helper
    if not macros and not helpers:
        return
    functions = set(helpers.values())
    names = {*macros.values(), *functions}
    mentions: dict[Source, list[tuple[str, int, bool]]] = {}
    uses: dict[str, Live] = {}
    for visit, live in reached:
        if visit.source not in mentions:
            found = list(_mentions(visit.source, names, functions))
            places = blocks.around(visit.source.code, [start for _, start, _ in found])
            mentions[visit.source] = [
                (name, start, in_macro or (name in functions and place.dependent))
                for (name, start, in_macro), place in zip(found, places, strict=True)
            ]
        for name, start, doubtful in mentions[visit.source]:
            here = live.both(visit.live_at(start)).both(passes.perhaps if doubtful else passes.everywhere)
            uses[name] = uses.get(name, Live()).either(here)
    for key, name in (macros | helpers).items():
        if name in uses:
            sites[key] = sites[key].both(uses[name])
        elif key in macros:
            # One that stands unused in a root is there for others to use.
            sites[key] = sites[key].both(passes.perhaps if key[0] in roots else Live())


def _mentions(source: Source, names: set[str], functions: set[str]) -> Iterator[tuple[str, int, bool]]:
    for match in words.occurrences(source.code, names):
        code, start = source.code, match.start()
        before = code[max(0, start - 40) : start]
        if source.macro_at(start):
            yield match[0], start, True
        elif source.directive_at(start):
            continue
        elif match[0] not in functions or not _declares(source, before, start):
            yield match[0], start, False


def _declares(source: Source, before: str, start: int) -> bool:
    """Whether a type stands before the name, and not the end of a directive or a keyword."""
    last = start - (len(before) - len(before.rstrip())) - 1
    return bool(_DECLARING.search(before)) and not _CALLING.search(before) and not source.directive_at(last)
