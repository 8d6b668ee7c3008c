"""Runs the preprocessor from each root, and gathers what the passes reach."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

from rocmenv.gpu.archs import matches
from rocmenv.sources import libraries
from rocmenv.sources.faults import uses
from rocmenv.sources.faults.site import Site
from rocmenv.sources.files.index import Index
from rocmenv.sources.preprocessor import macros
from rocmenv.sources.preprocessor.passes import Live, Passes
from rocmenv.sources.preprocessor.preprocess import Preprocessor, Visit
from rocmenv.sources.preprocessor.source import Include, Source
from rocmenv.sources.roots import Root


@dataclass
class Reach:
    roots: list[Root] = field(default_factory=list)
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
        matter = macros.that_matter(_closure([root.source for _, root in group], resolve))
        preprocessor = Preprocessor(passes, matter, resolve, functools.partial(_has_include, resolve))
        lives: dict[Visit, Live] = {}
        origins: dict[Visit, int] = {}
        # hipify turns __CUDACC__ into __HIPCC__.
        extra = {"__CUDACC__": "1"} if hipified else {}
        starts = [preprocessor.run(root.source, dict(root.settings.defines) | extra) for _, root in group]
        using_hip = _using_hip(preprocessor.visits)
        for (number, root), visit in zip(group, starts, strict=True):
            if visit in using_hip or not root.if_it_uses_hip:
                reach.roots.append(root)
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
                if live.may & within.may & passes.where(site.fails_on):
                    key = (visit.source, site)
                    reach.sites[key] = reach.sites.get(key, Live()).either(live.both(within))
            for include, within in visit.external:
                place = (visit.source, include, hipified)
                reach.external[place] = reach.external.get(place, Live()).either(live.both(within))
    uses.limit(reach.sites, reached, passes, {root.source for root in roots})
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


def _using_hip(visits: list[Visit]) -> set[Visit]:
    """Those that surely come to include a HIP header."""
    found: set[Visit] = set()
    for visit in visits:
        through_header = any(live.sure and child in found for child, live in visit.children)
        if through_header or any(
            live.sure and libraries.is_hip(include.header) for include, live in visit.external
        ):
            found.add(visit)
    return found
