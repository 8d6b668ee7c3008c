"""Follows directives for all passes at once, to learn which passes compile each site and include.

A header is walked once for each setting of the macros that it tests, not once for each file that includes
it. That keeps the time linear in the size of the project.
"""

import bisect
import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from operator import and_, ne

from rocmenv.sources.faults import warp_masks
from rocmenv.sources.faults.site import Site
from rocmenv.sources.preprocessor.expression import Lookup, Value, evaluate, tokens
from rocmenv.sources.preprocessor.passes import Live, Passes, State
from rocmenv.sources.preprocessor.source import Branch, Define, Include, Source

_DEEPEST, _MOST_VARIANTS = 200, 24
Macros = dict[str, State]


@dataclass(eq=False)
class Visit:
    """One walk through a source. Liveness here takes for granted that every pass gets to the source."""

    source: Source
    reads: dict[str, State | None] = field(default_factory=dict)
    writes: Macros = field(default_factory=dict)
    cycles: set[Source] = field(default_factory=set)
    """Its includers that it includes in turn, and so went without."""
    children: list[tuple["Visit", Live]] = field(default_factory=list)
    external: list[tuple[Include, Live]] = field(default_factory=list)
    sites: list[tuple[Site, Live]] = field(default_factory=list)
    spans: list[tuple[int, Live]] = field(default_factory=list)

    def live_at(self, offset: int) -> Live:
        return self.spans[bisect.bisect_right(self.spans, offset, key=lambda span: span[0]) - 1][1]

    def fits(self, macros: Macros) -> bool:
        # A macro that stands as this walk left it means a second inclusion, which changes nothing.
        before, after = self._states
        now = list(map(macros.get, self.reads))
        return now == before or not any(map(and_, map(ne, now, before), map(ne, now, after)))

    @functools.cached_property
    def _states(self) -> tuple[list[State | None], list[State | None]]:
        return list(self.reads.values()), [self.writes.get(name, state) for name, state in self.reads.items()]


def macros_that_matter(sources: Iterable[Source]) -> set[str]:
    """Those that a condition or a site depends on, directly or through other macros."""
    bodies: dict[str, set[str]] = {}
    pending: list[str] = []
    for source in sources:
        for step in source.steps:
            if isinstance(step, Branch):
                pending += tokens(step.condition)
            elif isinstance(step, Site):
                pending += step.names
            elif isinstance(step, Define) and isinstance(step.value, str):
                bodies.setdefault(step.name, set()).add(step.value)
    found: set[str] = set()
    while pending:
        word = pending.pop()
        for name in () if word in found else (word, warp_masks.variable(word)):
            found.add(name)
            pending += (token for body in bodies.get(name, ()) for token in tokens(body))
    return found


class Preprocessor:
    def __init__(
        self,
        passes: Passes,
        matter: set[str],
        resolve: Callable[[Source, Include], Source | None],
        has_include: Callable[[Source, Include], bool | None],
    ) -> None:
        self.passes, self.matter, self.resolve, self.has_include = passes, matter, resolve, has_include
        self.predefined = functools.cache(passes.predefined)
        self.visits: list[Visit] = []
        """Each comes after all that it includes."""
        self.open: set[Source] = set()
        self.conditions: dict[str, tuple[Macros, Live]] = {}
        self._variants: dict[Source, list[Visit]] = {}

    def run(self, source: Source, defines: Mapping[str, Value]) -> Visit:
        return self.visit(source, {name: self.passes.same(value) for name, value in defines.items()})

    def visit(self, source: Source, macros: Macros) -> Visit:
        variants = self._variants.setdefault(source, [])
        for visit in variants:
            if visit.cycles <= self.open and visit.fits(macros):
                return visit
        if len(variants) >= _MOST_VARIANTS:
            return variants[0]
        self.open.add(source)
        visit = _Walk(self, source, dict(macros)).run()
        self.open.remove(source)
        visit.cycles.discard(source)
        variants.append(visit)
        self.visits.append(visit)
        return visit


class _Walk:
    def __init__(self, preprocessor: Preprocessor, source: Source, macros: Macros) -> None:
        self.owner, self.passes, self.macros = preprocessor, preprocessor.passes, macros
        self.visit = Visit(source)

    def run(self) -> Visit:
        visit, live = self.visit, self.passes.everywhere
        visit.spans.append((-1, live))
        # For each open #if: the liveness outside it, and that of the branches still to come.
        stack: list[tuple[Live, Live]] = []
        for step in visit.source.steps:
            if isinstance(step, Branch):
                if step.kind == "if":
                    stack.append((live, live))
                elif not stack:
                    continue
                outside, left = stack.pop()
                if step.kind == "endif":
                    live = outside
                else:
                    live, left = _split(left, self.condition(step.condition) if left.may else left)
                    stack.append((outside, left))
                visit.spans.append((step.start, live))
            elif isinstance(step, Define):
                if step.name in self.owner.matter:
                    self.assign(step.name, self.passes.same(step.value), live)
            elif not live.may:
                continue
            elif isinstance(step, Include):
                self.include(step, live)
            elif (faulty := live.both(self.truth(step.when, {})) if step.when else live).may:
                visit.sites.append((step, faulty))
        return visit

    def state(self, name: str) -> State:
        if name.startswith("__has_include("):
            header = Include(0, name[15:-2], name[14:15] == '"', True)
            return self.passes.same(self.owner.has_include(self.visit.source, header) and "1")
        state = self.macros.get(name)
        if name not in self.visit.writes:
            self.visit.reads[name] = state
        return state or self.owner.predefined(name)

    def condition(self, text: str) -> Live:
        """A condition comes up again and again, with its macros as they were the time before."""
        states, live = self.owner.conditions.get(text, ({}, None))
        if live is None or any(self.state(name) != state for name, state in states.items()):
            states = {}
            live = self.truth(functools.partial(evaluate, text), states)
            self.owner.conditions[text] = states, live
        return live

    def truth(self, test: Callable[[Lookup], int | None], used: Macros) -> Live:
        """Runs `test` once for each group of passes that agree on the macros that it looks up."""
        sure = may = alike = 0
        left = self.passes.everywhere.may

        def lookup(name: str) -> Value:
            nonlocal alike
            state = used[name] = self.state(name)
            alike &= _agreeing(state, index)
            return state[index]

        while left:
            index, alike = left.bit_length() - 1, left
            value = test(lookup)
            sure |= alike if value else 0
            may |= alike if value != 0 else 0
            left &= ~alike
        return Live(sure, may)

    def assign(self, name: str, new: State, live: Live) -> None:
        if live != self.passes.everywhere:
            new = _blended(self.state(name), new, live, name not in self.macros)
        self.macros[name] = self.visit.writes[name] = new

    def include(self, step: Include, live: Live) -> None:
        visit, owner = self.visit, self.owner
        header = owner.resolve(visit.source, step)
        if header is None:
            visit.external.append((step, live))
        elif header in owner.open:
            visit.cycles.add(header)
        elif len(owner.open) < _DEEPEST:
            child = owner.visit(header, self.macros)
            visit.children.append((child, live))
            visit.cycles |= child.cycles
            new = set(child.reads).difference(visit.reads).difference(visit.writes)
            visit.reads.update(zip(new, map(self.macros.get, new), strict=True))
            if live == self.passes.everywhere:
                self.macros.update(child.writes)
                visit.writes.update(child.writes)
            else:
                for name, state in child.writes.items():
                    self.assign(name, state, live)


@functools.lru_cache(maxsize=4096)
def _split(left: Live, holds: Live) -> tuple[Live, Live]:
    return left.both(holds), left.unless(holds)


@functools.lru_cache(maxsize=4096)
def _agreeing(state: State, index: int) -> int:
    return sum(1 << other for other, value in enumerate(state) if value == state[index])


@functools.lru_cache(maxsize=4096)
def _blended(old: State, new: State, live: Live, fresh: bool) -> State:
    pairs = enumerate(zip(old, new, strict=True))
    return tuple(
        _blend(a, b, live.sure >> index & 1, live.may >> index & 1, fresh) for index, (a, b) in pairs
    )


def _blend(before: Value, after: Value, sure: int, may: int, fresh: bool) -> Value:
    if sure:
        return after
    if not may:
        # A macro that the source defines for other passes is the source's own, not one from the command line.
        return False if fresh and before is None and after is not False else before
    if before == after:
        return before
    return True if {before, after}.isdisjoint((None, False)) else None
