"""The order of a run's tasks: first those that are likely to fail, then the longest."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rocmenv.building.work import Outcome, Task
from rocmenv.project import git
from rocmenv.project.sandbox.view import original

_BYTES_PER_SECOND = 10_000
_SUSPECT, _NEAR_AN_EDIT, _WHOLE_BUILD, _OTHER = range(4)


class History:
    """What earlier runs have learnt of tasks, by their names."""

    def __init__(self, stored: Mapping[str, Any] | None) -> None:
        self._seconds: dict[str, float] = dict(stored["seconds"]) if stored else {}
        self._failed: set[str] = set(stored["failed"]) if stored else set()
        self._then: float | None = stored["time"] if stored else None
        self._now = time.time()
        self.has_grown = False

    def stored(self) -> dict[str, Any]:
        return {"seconds": dict(self._seconds), "failed": sorted(self._failed.copy()), "time": self._now}

    def note(self, task: Task, outcome: Outcome, has_failed: bool) -> None:
        if not task.name or (outcome.cached and has_failed == (task.name in self._failed)):
            return
        self.has_grown = True
        (self._failed.add if has_failed else self._failed.discard)(task.name)
        if not (outcome.cached or has_failed):
            self._seconds[task.name] = round(outcome.seconds, 2)

    def seconds(self, task: Task) -> float:
        """A second for starting the compiler, until the time is known."""
        return self._seconds.get(task.name, 1 + task.size / _BYTES_PER_SECOND) if task.name else 0

    def ordered(self, tasks: Sequence[Task], top: Path | None) -> list[Task]:
        """The passes over one file stay together. Files are looked for edits in the repository `top`."""
        groups: dict[object, list[Task]] = {}
        for task in tasks:
            groups.setdefault(task.file or task, []).append(task)
        edited = git.uncommitted(top) if top else set()
        others = edited - groups.keys()

        def rank(group: list[Task]) -> tuple[int, float]:
            first, longest = group[0], max(map(self.seconds, group))
            if not first.file:
                return _WHOLE_BUILD, 0
            if (
                first.file in edited
                or self._is_newer(first.file)
                or any(t.name in self._failed for t in group)
            ):
                return _SUSPECT, longest
            if others and not others.isdisjoint(map(original, first.reads())):
                return _NEAR_AN_EDIT, -longest
            return _OTHER, -longest

        return [task for group in sorted(groups.values(), key=rank) for task in group]

    def _is_newer(self, file: str) -> bool:
        try:
            return self._then is not None and os.stat(file).st_mtime > self._then
        except OSError:
            return False
