"""Artifacts that a command left as they were, though the project has changed since."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.project import files
from rocmenv.project.file_types import is_for_make, kind_of
from rocmenv.project.root import shown
from rocmenv.sources.files.index import Index
from rocmenv.sources.kernels import DEFINITION
from rocmenv.sources.preprocessor.source import Source
from rocmenv.sources.roots import Graph

_PRODUCTS = (".o", ".d", ".a", ".so", ".log", ".out", ".co", ".hsaco")


def find(root: Path, command: str, untouched: list[Path], outcome: Outcome) -> Iterator[Finding]:
    times = {path: _modified(path) for path in files.not_ignored(root, {})}
    suspects = [path for path in untouched if _modified(path) < max(times.values(), default=0)]
    if not suspects:
        return
    texts = [path for path in times if kind_of(path) in ("source", "header")]
    index = Index(texts, {})
    sources = [source for path in texts if (source := index.source(path))]
    graph, recipes = Graph(index, sources), _recipes(list(times), command, index, outcome)
    for artifact in suspects:
        codes = [code for name, codes in outcome.code if name == str(artifact) for code in codes]
        names = {kernel.bare_name for code in codes for kernel in code.kernels}
        read = {source.path for source in _read_for(graph, sources, names, artifact)}
        # Where the text does not show which sources are its own, any may be.
        for is_its_own, paths in (
            (True, read),
            (False, {*recipes, *(() if read or not codes else texts)}),
        ):
            if newer := sorted(path for path in paths if _modified(path) > _modified(artifact)):
                code = "artifact-stale" if is_its_own else "not-checked"
                yield Finding(
                    code=code,
                    message=f"the command left {shown(artifact)} as it was, "
                    f"though {shown(newer[0])} has changed since",
                    fix="make the command rebuild it, as `make -B` does, and stop at the first error. "
                    "Make and Ninja do not see a header that only one arch includes; "
                    "a `cmake` or `capture` target does",
                    file=shown(newer[0]),
                )
                break


def _recipes(paths: list[str], command: str, index: Index, outcome: Outcome) -> set[str]:
    """The build's own files, and those that they name, less its sources and what it has made."""
    own = [
        path
        for path in paths
        if is_for_make(path) or kind_of(path) == "cmake" or os.path.basename(path) in command.split()
    ]
    words = set(re.findall(r"[\w.+-]+\.\w+", " ".join([command, *map(index.build_text, own)])))
    named = [
        path
        for path in paths
        if os.path.basename(path) in words and kind_of(path) not in ("source", "header")
    ]
    built = {name for name, _ in outcome.code}
    return {path for path in (*own, *named) if path not in built and not path.endswith(_PRODUCTS)}


def _read_for(graph: Graph, sources: list[Source], kernels: set[str], artifact: Path) -> set[Source]:
    """The files that define `kernels`, and what those include. One named like the artifact comes first."""
    defining = [source for source in sources if not kernels.isdisjoint(DEFINITION.findall(source.code))]
    alike = [s for s in defining if Path(s.path).stem == artifact.name.partition(".")[0]]
    found: set[Source] = set()
    for source in alike or defining:
        graph.add_below(source, found)
    return found


def _modified(path: str | Path) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
