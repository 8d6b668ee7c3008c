"""Decides where a HIP build starts. Most projects have a CUDA half too, which must stay out."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from rocmenv.project.file_types import GPU_SUFFIXES, kind_of
from rocmenv.sources import kernels, libraries
from rocmenv.sources.builds import vendor
from rocmenv.sources.builds.evidence import Evidence
from rocmenv.sources.builds.targets import Settings
from rocmenv.sources.cuda_headers import CUDA_SUFFIXES
from rocmenv.sources.files.index import Index
from rocmenv.sources.preprocessor.expression import tokens
from rocmenv.sources.preprocessor.source import Source

_HIP_MACRO = re.compile(r"__HIP(CC|_PLATFORM_(AMD|HCC)|_DEVICE_COMPILE)?__|__(gfx|GFX)\d\w+|__AMDGCN__")


class Root(NamedTuple):
    source: Source
    surely: bool = True
    hipified: bool = False
    settings: Settings = Settings()
    if_it_uses_hip: bool = False
    """It counts only if the conditions on the way to a HIP header turn out to hold."""

    @property
    def is_hip(self) -> bool:
        """Whether a HIP compiler is given this file as it is. Host code that only calls HIP needs none."""
        path, code = self.source.path, self.source.code
        if kind_of(path) != "source" or self.hipified or not self.surely:
            return False
        has_device_code = bool(kernels.DEVICE_CODE.search(code))
        return path.endswith(GPU_SUFFIXES) or has_device_code


class Graph:
    """Who includes whom, whatever the conditions."""

    def __init__(self, index: Index, sources: Iterable[Source]) -> None:
        self.includers: dict[Source, list[tuple[Source, bool]]] = {}
        self.included: dict[Source, list[Source]] = {}
        self.external: dict[Source, list[tuple[str, bool]]] = {}
        pending = list(sources)
        while pending:
            source = pending.pop()
            if source in self.included:
                continue
            self.included[source], self.external[source] = [], []
            for include in source.includes:
                if header := index.resolve(source, include):
                    self.included[source].append(header)
                    self.includers.setdefault(header, []).append((source, include.conditional))
                    pending.append(header)
                else:
                    self.external[source].append((include.header, include.conditional))

    def including(self, test: Callable[[str], bool], always: bool) -> set[Source]:
        """The sources that lead to an outside header that passes `test`; with `always`, under no #if."""
        pending = [
            source
            for source, headers in self.external.items()
            if any(test(header) for header, conditional in headers if not (always and conditional))
        ]
        found = set(pending)
        while pending:
            for includer, conditional in self.includers.get(pending.pop(), ()):
                if includer not in found and not (always and conditional):
                    found.add(includer)
                    pending.append(includer)
        return found

    def add_below(self, source: Source, found: set[Source]) -> None:
        pending = [source]
        while pending:
            source = pending.pop()
            if source not in found:
                found.add(source)
                pending += self.included.get(source, ())


class Chooser:
    def __init__(self, graph: Graph, evidence: Evidence, relative: Callable[[str], str]) -> None:
        self.graph, self.evidence, self.relative = graph, evidence, relative
        self.hip_always = graph.including(libraries.is_hip, always=True)
        self.hip_ever = graph.including(libraries.is_hip, always=False)
        self.cuda_always = graph.including(libraries.is_cuda, always=True)
        self.torch = graph.including(libraries.is_torch, always=False)
        self.lists_cu = any(path.endswith(".cu") for path in evidence.hip)
        self.hipify_folders = tuple(os.path.join(folder, "") for folder in evidence.hipify_folders)
        # Extensions whose list of sources is computed, and so is hidden from us.
        self.unlisted = () if self.lists_cu else self.hipify_folders

    def root(self, source: Source) -> Root:
        return Root(source, True, self.is_hipified(source))

    def is_hipified(self, source: Source) -> bool:
        if source.path in self.evidence.hip or source.path.endswith(".hip"):
            return source.path in self.evidence.hipified
        return source in self.torch or source.path.startswith(self.hipify_folders)

    def judged(self, source: Source) -> Root | None:
        """`source` as a root, if a HIP build compiles it, leaving aside who includes it."""
        path, root = source.path, self.root(source)
        if path.endswith(".hip") or ".hip." in os.path.basename(path) or source in self.hip_always:
            return root
        if self.evidence.hip.get(path):
            return root
        if vendor.names_nvidia_gpu(self.relative(path)):
            return None
        if path in self.evidence.hip:
            return root._replace(surely=False)
        if path in self.evidence.other_vendor:
            return None
        place = vendor.of_path(self.relative(path))
        if place or any(libraries.is_hip(header) for header, _ in self.graph.external[source]):
            return root
        if source in self.cuda_always and not root.hipified:
            return None
        words = {word for condition in source.conditions for word in tokens(condition)}
        if any(_HIP_MACRO.fullmatch(word) or vendor.switch(word) for word in words):
            return root
        if path.endswith(".cu") and source in self.torch and path.startswith(self.unlisted):
            return root._replace(surely=False)
        if source not in self.hip_ever or place is False or source in self.cuda_always:
            return None
        # Both halves of a project use its portability header, so that alone says little of a CUDA file.
        cuda = path.endswith(CUDA_SUFFIXES)
        if cuda and self.lists_cu:
            return None
        return root._replace(surely=not cuda, if_it_uses_hip=True)

    def choose(self, sources: Iterable[Source], given: list[Root]) -> Iterator[Root]:
        """The roots among `sources`, besides those `given`. A header is one if no other root includes it."""
        covered: set[Source] = set()
        for root in given:
            self.graph.add_below(root.source, covered)

        def order(source: Source) -> tuple[bool, bool, str]:
            return kind_of(source.path) == "header", source in self.graph.includers, source.path

        for source in sorted(sources, key=order):
            if source not in covered and (chosen := self.judged(source)):
                self.graph.add_below(source, covered)
                yield chosen
