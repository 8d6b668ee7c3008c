"""Runs the preprocessor from each root, and gathers what the passes reach."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from rocmenv.gpu.archs import matches
from rocmenv.scan import libraries
from rocmenv.scan.index import Index
from rocmenv.scan.kinds import kind_of
from rocmenv.scan.passes import Live, Passes
from rocmenv.scan.preprocess import Preprocessor, Visit, macros_that_matter
from rocmenv.scan.roots import Root
from rocmenv.scan.site import Site
from rocmenv.scan.source import Include, Source


@dataclass
class Reach:
    sources: dict[Source, int] = field(default_factory=dict)
    """Each with the roots that lead to it, as one bit for each."""
    sites: dict[tuple[Source, Site], Live] = field(default_factory=dict)
    external: dict[tuple[Source, Include, bool], Live] = field(default_factory=dict)
    """Includes of headers from outside the project, and whether hipify has rewritten them."""


def follow(roots: list[Root], index: Index, passes: Passes) -> Reach:
    reach = Reach()
    groups: dict[tuple[tuple[str, ...], bool], list[tuple[int, Root]]] = {}
    for number, root in enumerate(roots):
        groups.setdefault((root.settings.include_dirs, root.hipified), []).append((number, root))
    reached: list[tuple[Visit, Live]] = []
    for (include_dirs, hipified), group in groups.items():
        resolve = functools.partial(index.resolve, include_dirs=include_dirs)
        matter = macros_that_matter(_closure([root.source for _, root in group], resolve))
        preprocessor = Preprocessor(passes, matter, resolve, functools.partial(_has_include, resolve))
        lives: dict[Visit, Live] = {}
        origins: dict[Visit, int] = {}
        for number, root in group:
            # hipify turns __CUDACC__ into __HIPCC__.
            defines = dict(root.settings.defines) | ({"__CUDACC__": "1"} if hipified else {})
            visit = preprocessor.run(root.source, defines)
            lives[visit] = lives.get(visit, Live()).either(_start(root, passes))
            origins[visit] = origins.get(visit, 0) | 1 << number
        for visit in reversed(preprocessor.visits):
            live = lives.get(visit, Live())
            if not live.may:
                continue
            reached.append((visit, live))
            reach.sources[visit.source] = reach.sources.get(visit.source, 0) | origins[visit]
            for child, within in visit.children:
                lives[child] = lives.get(child, Live()).either(live.both(within))
                origins[child] = origins.get(child, 0) | origins[visit]
            for site, within in visit.sites:
                key = (visit.source, site)
                reach.sites[key] = reach.sites.get(key, Live()).either(live.both(within))
            for include, within in visit.external:
                place = (visit.source, include, hipified)
                reach.external[place] = reach.external.get(place, Live()).either(live.both(within))
    _limit_to_uses(reach, reached, passes, {root.source for root in roots})
    return reach


def _start(root: Root, passes: Passes) -> Live:
    patterns = root.settings.archs
    devices = passes.where(lambda arch: not patterns or matches(arch, patterns))
    bits = devices if patterns else devices | passes.host
    return Live(bits if root.surely else 0, bits)


def _closure(sources: list[Source], resolve: Callable[[Source, Include], Source | None]) -> set[Source]:
    found = set(sources)
    while sources:
        source = sources.pop()
        for include in source.includes:
            if (header := resolve(source, include)) and header not in found:
                found.add(header)
                sources.append(header)
    return found


def _has_include(
    resolve: Callable[[Source, Include], Source | None], source: Source, include: Include
) -> bool | None:
    if include.header.startswith("hip/") or resolve(source, include):
        return True
    return False if libraries.is_cuda(include.header) else None


def _limit_to_uses(
    reach: Reach, reached: list[tuple[Visit, Live]], passes: Passes, roots: set[Source]
) -> None:
    """A fault in a macro's body breaks only the passes that use the macro."""
    inside = {key: name for key in reach.sites if (name := key[0].macro_at(key[1].start))}
    uses = dict.fromkeys(inside.values(), Live())
    if not uses:
        return
    # A few names are found faster by themselves; many, by looking up every word.
    pattern = re.compile(
        "|".join(map(re.escape, sorted(uses, key=len, reverse=True))) if len(uses) < 50 else r"\w++"
    )
    found: dict[Source, list[re.Match[str]]] = {}
    for visit, live in reached:
        source, code = visit.source, visit.source.code
        if source not in found:
            found[source] = [match for match in pattern.finditer(code) if match[0] in uses]
        for match in found[source]:
            start, end = match.span()
            if re.search(r"\w", code[start - 1 : start] + code[end : end + 1]):
                continue
            here = live.both(visit.live_at(start))
            if source.macro_at(start):
                here = here.both(passes.perhaps)
            elif source.directive_at(start):
                continue
            uses[match[0]] = uses[match[0]].either(here)
    for key, name in inside.items():
        # A header that is a root by itself is there for others to use.
        public = key[0] in roots and kind_of(key[0].path) == "header"
        reach.sites[key] = reach.sites[key].both(uses[name].either(passes.perhaps if public else Live()))
