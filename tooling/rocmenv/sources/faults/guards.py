"""Which shared include guards can do harm."""

import functools
import operator
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rocmenv.findings.model import Finding
from rocmenv.sources import include_guards
from rocmenv.sources.preprocessor.source import Source
from rocmenv.sources.reach import Reach
from rocmenv.sources.roots import Graph


def findings(
    headers: Iterable[Source], graph: Graph, reach: Reach, is_silenced: Callable[[Source], bool]
) -> Iterator[Finding]:
    groups: dict[str, list[Source]] = {}
    for header in headers:
        if header.guard:
            groups.setdefault(header.guard.name, []).append(header)
    for group in groups.values():
        group = [header for header in group if len(group) > 1 and not is_silenced(header)]
        paths = sorted(Path(header.path) for header in group)
        for finding in include_guards.collisions(paths):
            roots = [reach.sources.get(header, 0) for header in group]
            meet = sum(roots) != functools.reduce(operator.or_, roots)
            # Where the project uses each of them and no build brings two together, nothing is skipped yet.
            if not meet and all(header in graph.includers for header in group):
                finding.severity = "warning"
            finding.file = os.path.abspath(finding.file or "")
            yield finding
