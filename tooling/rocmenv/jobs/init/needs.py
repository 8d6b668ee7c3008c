"""What a build needs of its shell. The compiler is asked what each source includes."""

import functools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.building.includes import is_own
from rocmenv.findings.model import Finding
from rocmenv.gpu import catalogue
from rocmenv.kinds.listing import Compile, Listing
from rocmenv.project.config import Config
from rocmenv.project.file_types import kind_of
from rocmenv.sources.libraries import is_torch

_COMPAT_HEADER = "math_constants.h"


class Needs(NamedTuple):
    components: frozenset[str] = frozenset()
    packages: frozenset[str] = frozenset()
    cuda_compat: bool = False

    @classmethod
    def of(cls, config: Config | None) -> "Needs":
        return (
            cls(frozenset(config.components), frozenset(config.packages), config.cuda_compat)
            if config
            else cls()
        )

    def joined(self, other: "Needs") -> "Needs":
        """Without the components that another one brings along."""
        names = self.components | other.components
        brought = {need for name in names for need in catalogue.with_needs([name])[1:]}
        return Needs(
            names - brought - set(catalogue.BASE),
            self.packages | other.packages,
            self.cuda_compat or other.cuda_compat,
        )

    def without(self, names: set[str]) -> "Needs":
        return self._replace(components=self.components - names, packages=self.packages - names)

    def covers(self, other: "Needs") -> bool:
        return self.joined(other) == self.joined(Needs())


def of_findings(findings: Sequence[Finding]) -> Needs:
    """What a failed step missed."""
    facts = [finding.facts for finding in findings]
    return Needs(
        frozenset(f.component for f in facts if f.component), frozenset(f.package for f in facts if f.package)
    )


def of_listing(listing: Listing, archs: list[str]) -> Needs:
    """A source is preprocessed only while its text names something that is not yet known to be needed."""
    needs, compiler = of_findings(listing.problems), listing.context.compiler
    asked: set[object] = set()
    for each, is_hip in [*((each, True) for each in listing.gpu), *((each, False) for each in listing.host)]:
        names = frozenset(n for n in names_included(listing, each) if is_torch(n) or of_header(n) != Needs())
        if (names, each.flags, is_hip) in asked:
            continue
        asked.add((names, each.flags, is_hip))
        # torch's headers include ROCm's, which the project's text does not show.
        is_open = any(map(is_torch, names))
        for arch in [*archs, None] if is_hip else [None]:
            if is_open or not needs.covers(_of_headers(names, names if is_hip else ())):
                unit = listing.unit(each)._replace(arch=arch)
                present, absent = compiler.headers(unit)
                rocm = compiler.builder.toolchain.root
                # Not only in ROCm's own folder: a CMake package names that of its store path.
                installed = (
                    path for path in present if not is_own(path, unit) or Path(path).is_relative_to(rocm)
                )
                found = [Path(path).as_posix().rpartition("/include/")[2] for path in installed]
                needs, is_open = needs.joined(_of_headers([*found, *absent], absent if is_hip else ())), False
    return needs


def first_absent(listing: Listing) -> str | None:
    """A header that one of its compiles does not find."""
    return next((name for each in listing.gpu for name in listing.lacks(each)), None)


def names_included(listing: Listing, each: Compile) -> set[str]:
    """As the #include lines of the source and of the project's headers write them."""
    files = listing.context.builder.files
    own = (path for path in listing.reach(each).paths if kind_of(path) != "python" and os.path.isfile(path))
    return {name for path in own for name in files.lookups_in(path).names}


@functools.cache
def of_header(name: str) -> Needs:
    return _of_headers([name], [name])


def _of_headers(headers: Iterable[str], absent: Iterable[str]) -> Needs:
    headers, absent = ([name for name in names if set(name) & set("./")] for names in (headers, absent))
    owners = [owner.name for owner in filter(None, map(catalogue.owner_of_header, headers))]
    owners += filter(None, map(catalogue.other_component_of, headers))
    packages = filter(None, map(catalogue.other_package_of, absent))
    return Needs(frozenset(owners), frozenset(packages), _COMPAT_HEADER in absent)
