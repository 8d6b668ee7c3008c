"""Which shared include guards can do harm."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rocmenv.findings.model import Finding
from rocmenv.project.file_types import kind_of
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
    angled = _angled_includers(graph)
    for group in groups.values():
        if len(group) == 1:
            continue
        group = _exposed([header for header in group if not is_silenced(header)], graph, angled)
        for finding in include_guards.collisions(sorted(Path(header.path) for header in group)):
            # Where the project uses each of them and no build brings two together, nothing is skipped yet.
            if not _meet(group, reach) and all(header in graph.includers for header in group):
                finding.severity = "warning"
            finding.file = os.path.abspath(finding.file or "")
            yield finding


def _meet(headers: list[Source], reach: Reach) -> bool:
    seen = 0
    for header in headers:
        roots = reach.sources.get(header, 0)
        if roots & seen:
            return True
        seen |= roots
    return False


def _angled_includers(graph: Graph) -> dict[str, list[Source]]:
    """By path, the sources that would find a header beside them, given `-I.`."""
    found: dict[str, list[Source]] = {}
    for source, includes in graph.external.items():
        folder = os.path.dirname(source.path)
        for header, _ in includes:
            found.setdefault(os.path.join(folder, header), []).append(source)
    return found


def _exposed(headers: list[Source], graph: Graph, angled: dict[str, list[Source]]) -> list[Source]:
    """Less those that are private: only programs in their own folder use them, and use none of the others."""
    users = {header: _users(header, graph, angled) for header in headers}
    headers_used: Counter[Source] = Counter()
    for sources in users.values():
        headers_used.update(sources)

    def is_private(header: Source) -> bool:
        folder = os.path.join(os.path.dirname(header.path), "")
        has_program = any(kind_of(user.path) == "source" for user in users[header])
        return has_program and all(
            user.path.startswith(folder) and headers_used[user] == 1 for user in users[header]
        )

    return [header for header in headers if not is_private(header)]


def _users(header: Source, graph: Graph, angled: dict[str, list[Source]]) -> set[Source]:
    """The header and all that leads to it."""
    found, pending = {header}, [header]
    while pending:
        source = pending.pop()
        includers = {includer for includer, _ in graph.includers.get(source, ())}
        new = includers.union(angled.get(source.path, ())) - found
        found |= new
        pending += new
    return found
