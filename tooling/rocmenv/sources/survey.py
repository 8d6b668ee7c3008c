"""Reads a project: its build files, its sources, and which of them a HIP build starts from."""

import os
from dataclasses import dataclass

from rocmenv.gpu.catalogue import COMPONENTS
from rocmenv.project.config import Config
from rocmenv.project.file_types import kind_of
from rocmenv.sources.builds import cmake, makefile, python, targets, vendor
from rocmenv.sources.builds.evidence import Evidence
from rocmenv.sources.files.index import Index
from rocmenv.sources.files.scope import Scope
from rocmenv.sources.preprocessor import jinja
from rocmenv.sources.preprocessor.logic import Truth
from rocmenv.sources.preprocessor.source import Source
from rocmenv.sources.roots import Chooser, Graph, Root


@dataclass
class Survey:
    scope: Scope
    index: Index
    evidence: Evidence
    graph: Graph
    roots: list[Root]
    embedded: list[Source]
    """C++ in templates and Python strings."""
    own_components: set[str]
    """Those that the project is, or keeps a copy of."""


def take(scope: Scope, config: Config | None) -> Survey:
    index, evidence = Index(scope.files, scope.unreadable), Evidence()
    kinds = {path: kind_of(path) for path in index.files if not scope.excludes(path)}
    cmake.read_all([path for path, kind in kinds.items() if kind == "cmake"], index, evidence)
    index.include_dirs = evidence.include_dirs | (targets.include_dirs(config) if config else set())
    embedded: dict[Source, Truth] = {}
    sources: dict[Source, None] = {}
    for path, kind in kinds.items():
        # For a few named files, the rest of the project is read only for how it is built.
        wanted = scope.has_folders or path in scope.named
        if kind == "make":
            makefile.read(path, index.build_text(path), index, evidence)
        elif kind == "python" and (wanted or os.path.basename(path) == "setup.py"):
            embedded.update(python.read(path, index.text(path) or "", index, evidence))
        elif kind == "template" and wanted:
            embedded[jinja.source(path, index.text(path) or "")] = True
        elif (kind in ("source", "header") and wanted) or (kind is None and path in scope.named):
            source = index.source(path)
            if source:
                sources[source] = None
    evidence.settle()
    for string, live in embedded.items():
        # Of the strings that a module chooses between, one that includes hopper/a.cuh is not the one for AMD.
        if live is None and any(vendor.names_nvidia_gpu(include.header) for include in string.includes):
            embedded[string] = False
    configured = _configured_roots(config, scope, index) if config else []
    graph = Graph(index, [*sources, *embedded, *(root.source for root in configured)])
    chooser = Chooser(graph, evidence, scope.relative)
    usable = [*sources, *(source for source, live in embedded.items() if live is not False)]
    known = {root.source for root in configured}
    roots = configured + [chooser.root(s) for s in usable if s.path in scope.named and s not in known]
    roots += list(chooser.choose(usable, roots))
    for number, root in enumerate(roots):
        if config and number >= len(configured):
            roots[number] = root._replace(settings=targets.of_folder(config, root.source.path))
    roots = [root._replace(surely=root.surely and embedded.get(root.source, True) is True) for root in roots]
    own = {name for name, component in COMPONENTS.items() if index.ending_in(component.header)}
    return Survey(scope, index, evidence, graph, roots, [source for source in usable if source.embedded], own)


def _configured_roots(config: Config, scope: Scope, index: Index) -> list[Root]:
    roots = []
    for path, settings in targets.compiled(config):
        wanted = scope.has_folders or path in scope.named
        if wanted and not scope.excludes(path) and (source := index.source(path)):
            roots.append(Root(source, settings=settings))
    return roots
