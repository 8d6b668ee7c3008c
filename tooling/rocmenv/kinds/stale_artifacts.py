"""Artifacts that a command left as they were, though the sources of their kernels have changed since."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.project import files
from rocmenv.project.file_types import kind_of
from rocmenv.project.root import shown
from rocmenv.sources.files.index import Index
from rocmenv.sources.preprocessor.source import Source
from rocmenv.sources.roots import Graph


def find(root: Path, untouched: list[Path], outcome: Outcome) -> Iterator[Finding]:
    times = {
        path: _modified(path) for path in files.not_ignored(root, {}) if kind_of(path) in ("source", "header")
    }
    newest = max(times.values(), default=0)
    suspects = [path for path in untouched if _modified(path) < newest]
    if not suspects:
        return
    index = Index(times, {})
    sources = [source for path in times if (source := index.source(path))]
    graph = Graph(index, sources)
    for artifact in suspects:
        codes = [code for name, codes in outcome.code if name == str(artifact) for code in codes]
        names = {kernel.bare_name for code in codes for kernel in code.kernels}
        read = _read_for(graph, sources, names, artifact)
        newer = sorted(source.path for source in read if _modified(source.path) > _modified(artifact))
        if newer:
            yield Finding(
                code="artifact-stale",
                message=f"the command left {shown(artifact)} as it was, "
                f"though {shown(newer[0])} has changed since",
                fix="make the command rebuild it, and stop at the first error. Make and Ninja do not see a "
                "header that only one arch includes; a `cmake` or `capture` target does",
                file=shown(newer[0]),
            )


def _read_for(graph: Graph, sources: list[Source], kernels: set[str], artifact: Path) -> set[Source]:
    """The files that define `kernels`, and what those include. One named like the artifact comes first."""
    defining = [s for s in sources if "__global__" in s.code or "((global))" in s.code]
    defining = [source for source in defining if not kernels.isdisjoint(_functions_of(source))]
    alike = [s for s in defining if Path(s.path).stem == artifact.name.partition(".")[0]]
    found: set[Source] = set()
    for source in alike or defining:
        graph.add_below(source, found)
    return found


def _functions_of(source: Source) -> set[str]:
    return set(re.findall(r"\bvoid\s+(?:\w+\s*\([^()]*\)\s*)?(\w+)\s*\(", source.code))


def _modified(path: str | Path) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
