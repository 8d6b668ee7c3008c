"""The calls of make to try in one folder, best first, and the goals that one of them passes over."""

import functools
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from rocmenv.jobs.init import make_search, needs
from rocmenv.jobs.init.bench import Attempt, Bench, Found, built_by
from rocmenv.jobs.init.candidates import Candidates
from rocmenv.jobs.init.settings import Settings

_MOST_GOALS = 20
_DOES_MORE = re.compile(
    r"(?i)(dist)?clean|(un)?install|run|tests?|check|docker|deploy|publish|upload|release"
)


class MakeAttempts:
    def __init__(self, settings: Settings, candidates: Candidates, bench: Bench, folder: Path) -> None:
        self._settings, self._candidates, self._bench, self._folder = settings, candidates, bench, folder
        self._text, self._copies = candidates.text_below(folder, "make"), ""
        for absent, sample in candidates.templates(folder).items():
            self._text += "\n" + settings.index.build_text(str(sample))
            self._copies += make_search.copy(settings.relative(sample), settings.relative(absent))

    def __iter__(self) -> Iterator[Attempt]:
        candidates, folder, text = self._candidates, self._folder, self._text
        where = self._settings.relative(folder)
        for command in make_search.commands(where, text, candidates.calling_hip(folder)):
            yield self._attempt(command)
            if "file not found" in self._bench.tried[-1].result:
                for top in candidates.top_folders(folder, text)[:2]:
                    yield self._attempt(f"{command} {top}")
        yield from map(self._attempt, make_search.listed_commands(self._bench, self._copies, where, text))

    def _attempt(self, command: str) -> Attempt:
        return functools.partial(self._find, command)

    def _find(self, command: str) -> Found | None:
        found = self._capture(command)
        return found and self._with_other_goals(command, found)

    def _capture(self, command: str) -> Found | None:
        name = self._settings.name(self._folder)
        return make_search.capture(self._bench, name, self._copies + command, self._text)

    def _with_other_goals(self, command: str, found: Found) -> Found:
        """A program beside the others may be built only when it is asked for by its name."""
        bench, built = self._bench, built_by([found])
        others = [f for f in self._settings.hip_sources if f.parent == self._folder and f not in built]
        goals = [file.stem for file in others if self._is_a_goal(file.stem)]
        if not goals:
            return found
        before, last = bench.needs, bench.tried[-1]
        with_goals = f"{command} {shlex.join(sorted(set(goals))[:_MOST_GOALS])}"
        # Once a goal is named, make no longer builds its first.
        for wider in (with_goals, f"{command} && {with_goals}"):
            more = self._capture(wider)
            if not more or not more.is_whole or built_by([more]) <= built:
                break
            if self._misses_a_header(more, built):
                break
            if built_by([more]) > built:
                return more
        bench.restart(before)
        # What is said next is said of the call that is kept.
        bench.tried.sort(key=lambda each: each is last)
        return found

    def _misses_a_header(self, more: Found, built: set[Path]) -> bool:
        """The Makefile may leave a program out for want of its library."""
        order = self._bench.order(more.values)
        added = (source for source in more.hip if (source.original or source.path) not in built)
        absent = (header for source in added for header in needs.included(order, source, None)[1])
        return any(needs.of_header(header) == needs.Needs() for header in absent)

    def _is_a_goal(self, name: str) -> bool:
        if name.startswith("-") or _DOES_MORE.fullmatch(name):
            return False
        # Not in a recipe, whose lines start with a tab.
        return bool(re.search(rf"(?m)^(?!\t).*(?<![\w./-]){re.escape(name)}(?![\w./-])", self._text))
