"""Follows directives for all passes at once, to learn which passes compile each site and include.

A header is walked once for each setting of the macros that it tests, not once for each file that includes
it. That keeps the time linear in the size of the project.
"""

import bisect
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from rocmenv.sources.faults.site import Site
from rocmenv.sources.preprocessor.expression import Lookup, Value, evaluate, flag
from rocmenv.sources.preprocessor.macros import blended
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
        if now == before:
            return True
        return all(state in (old, new) for state, old, new in zip(now, before, after, strict=True))

    @functools.cached_property
    def _states(self) -> tuple[list[State | None], list[State | None]]:
        return list(self.reads.values()), [self.writes.get(name, state) for name, state in self.reads.items()]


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
        self.undefined: set[str] = set()
        """The macros that an #undef has named so far."""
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
                if step.value is False:
                    self.owner.undefined.add(step.name)
                if step.name in self.owner.matter:
                    self.assign(step.name, self.passes.same(step.value), live)
            elif not live.may:
                continue
            elif isinstance(step, Include):
                self.include(step, live)
            elif not step.through or self.owner.matter.intersection(step.names):
                faulty = live.both(self.truth(step.when, {})) if step.when else live
                if faulty.may:
                    visit.sites.append((step, faulty))
        return visit

    def state(self, name: str) -> State:
        if name.startswith("__has_include("):
            written = name.removeprefix("__has_include(")[:-1]
            header = Include(0, written[1:-1], quoted=written.startswith('"'), conditional=True)
            return self.passes.same(flag(self.owner.has_include(self.visit.source, header)))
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
            if value:
                sure |= alike
            if value != 0:
                may |= alike
            left &= ~alike
        return Live(sure, may)

    def assign(self, name: str, new: State, live: Live) -> None:
        if live != self.passes.everywhere:
            new = blended(self.state(name), new, live, name not in self.macros, name in self.owner.undefined)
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
