"""Which Triton kernels a project launches, and from where, by its text alone."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rocmenv.kinds.triton import module_text
from rocmenv.kinds.triton.module_text import Import, Module
from rocmenv.project import files as project_files


class Site(NamedTuple):
    file: Path
    line: int
    column: int


@dataclass
class Kernel:
    file: Path
    name: str
    line: int | None = None
    named: bool = False
    """The target names it, so it is an error if there is no such kernel."""
    nested: bool = False
    """It is inside a function, where importing the file does not reach it."""
    sites: list[Site] = field(default_factory=list)


def launching_files(root: Path, files: Iterable[Path]) -> list[Path]:
    """Those of `files`, which are absolute, that launch a Triton kernel of the project at `root`."""
    index = Index(root)
    candidates = [file for file in files if file.suffix == ".py" and re.search(r"\]\s*\(|grid", _text(file))]
    return [
        file
        for file in candidates
        if any(index.module(home).definitions[name].is_jit for home, name, _ in index.launches(file))
    ]


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8", "replace") if file.is_file() else ""
    except OSError:
        return ""


class Index:
    """A project's Python files. Each is parsed once, and only if it is asked about."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._modules: dict[Path, Module] = {}

    def module(self, file: Path) -> Module:
        if file not in self._modules:
            self._modules[file] = module_text.read(file)
        return self._modules[file]

    def kernels_of(self, files: list[Path]) -> list[Kernel]:
        """Those that `files` launch or define, without the helpers."""
        files = [file for file in files if re.search(r"triton|\]\s*\(", _text(file))]
        wanted = {(file, name): None for file in files for name in self.module(file).definitions}
        wanted |= {(home, name): None for file in files for home, name, _ in self.launches(file)}
        candidates = self.with_sites([Kernel(file, name) for file, name in wanted])
        # `with_sites` has parsed every file that names a candidate.
        definitions = [each for module in self._modules.values() for each in module.definitions.values()]
        called = {name for each in definitions if each.is_jit for name in each.uses}

        def is_kernel(kernel: Kernel) -> bool:
            definition = self.module(kernel.file).definitions[kernel.name]
            if kernel.sites or definition.is_tuned:
                return True
            # What is no helper is launched by other projects, or in a way that text does not show.
            is_called = kernel.name.rpartition(".")[2] in called
            return definition.is_jit and not definition.returns_value and not is_called

        return list(filter(is_kernel, candidates))

    def with_sites(self, kernels: list[Kernel]) -> list[Kernel]:
        by_place = {(kernel.file, kernel.name): kernel for kernel in kernels}
        for file in self._mentioning(kernels):
            for home, name, site in self.launches(file):
                if (home, name) in by_place:
                    by_place[home, name].sites.append(site)
        for kernel in kernels:
            if definition := self.module(kernel.file).definitions.get(kernel.name):
                kernel.line, kernel.nested = definition.line, definition.nested
        return kernels

    def launches(self, file: Path) -> Iterator[tuple[Path, str, Site]]:
        """For each launch in `file`: the kernel's file, its name, and the place."""
        for call in self.module(file).calls:
            if home := self._definition(file, call.name, set()):
                yield *home, Site(file, call.line, call.column)

    def imported_by(self, file: Path) -> set[Path]:
        """`file`, and what it imports, however indirectly."""
        found, pending = {file}, [file]
        while pending:
            importer = pending.pop()
            for imported in self.module(importer).imports:
                other, _ = self._resolve(importer, imported)
                if other and other not in found:
                    found.add(other)
                    pending.append(other)
        return found

    def _mentioning(self, kernels: list[Kernel]) -> list[Path]:
        """The files that name a kernel, also by a name that another file exports it under."""
        texts = {file: _text(file) for file in [*(kernel.file for kernel in kernels), *self._files]}
        found: list[Path] = []
        names = {kernel.name.partition(".")[0] for kernel in kernels}
        while names:
            files = [file for file, text in texts.items() if any(name in text for name in names)]
            bound = [item for file in files for item in self.module(file).bound.items()]
            names = {alias for alias, origin in bound if origin.dotted.split(".")[-1] in names} - names
            found += files
            for file in files:
                del texts[file]
        return found

    def _definition(self, file: Path, dotted: str, seen: set[tuple[Path, str]]) -> tuple[Path, str] | None:
        """Where a name that `file` uses is defined, through re-exports."""
        module = self.module(file)
        if dotted in module.definitions:
            return file, dotted
        if (file, dotted) in seen or len(seen) > 200:
            return None
        seen.add((file, dotted))
        first, *rest = dotted.split(".")
        if origin := module.bound.get(first):
            ways = [Import(origin.level, ".".join([origin.dotted, *rest]))]
        else:
            ways = [Import(level, name[:-1] + dotted) for level, name in module.imports if name[-1] == "*"]
        for way in ways:
            other, name = self._resolve(file, way)
            if other and name and (home := self._definition(other, name, seen)):
                return home
        return None

    def _resolve(self, importer: Path, imported: Import) -> tuple[Path | None, str]:
        """The project's file with the longest start of a dotted name, and the rest of the name."""
        parts = imported.dotted.split(".")
        if imported.level:
            bases = list(importer.parents)[imported.level - 1 : imported.level]
        else:
            # The nearest, as a build folder may have a copy of the package.
            bases = sorted(self._bases.get(parts[0], ()), key=lambda base: _distance(base, importer))[:1]
        for base in bases:
            for count in range(len(parts), -1 if imported.level else 0, -1):
                stem = base.joinpath(*parts[:count])
                for file in (stem / "__init__.py", Path(f"{stem}.py")):
                    if file.is_file():
                        return file, ".".join(parts[count:])
        return None, ""

    @cached_property
    def _bases(self) -> dict[str, set[Path]]:
        """For each top-level name, the folders that it could be imported from."""
        packages = {file.parent for file in self._files if file.name == "__init__.py"}
        bases: dict[str, set[Path]] = {}
        for place in {place for file in self._files for place in (file.with_suffix(""), *file.parents)}:
            if place.is_relative_to(self._root) and place.parent not in packages:
                bases.setdefault(place.name, set()).add(place.parent)
        return bases

    @cached_property
    def _files(self) -> list[Path]:
        return [
            Path(path)
            for path in project_files.own(self._root)
            if path.endswith(".py") and "site-packages" not in path
        ]


def _distance(base: Path, importer: Path) -> tuple[int, int, Path]:
    shared = os.path.commonpath([base, importer])
    return -len(shared), len(base.parts), base
