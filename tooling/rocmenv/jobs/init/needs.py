"""What a build needs of its shell. The compiler is asked what each source includes."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.building.includes import is_own
from rocmenv.building.targets import compiles
from rocmenv.building.targets.compiles import Source
from rocmenv.building.targets.order import Order
from rocmenv.building.unit import Unit
from rocmenv.findings.model import Finding
from rocmenv.gpu import catalogue
from rocmenv.project import flags
from rocmenv.sources.libraries import is_torch
from rocmenv.toolchain.advice import packages_advised

_COMPAT_HEADER = "math_constants.h"
_NOT_FOR_IT = {"no", "not", "disable", "without", "skip", "system", "download", "external"}
_C_STANDARD = re.compile(r"-std=(c|gnu)\d\w")


class Needs(NamedTuple):
    components: frozenset[str] = frozenset()
    packages: frozenset[str] = frozenset()
    cuda_compat: bool = False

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


def is_for_a_library(switch: str) -> bool:
    """Whether its name ends in that of one of ROCm's libraries, and does not turn that off."""
    *before, last = switch.lower().split("_")
    is_library = last in catalogue.COMPONENT_NAMES and last.startswith(("hip", "roc", "rccl", "miopen"))
    return is_library and _NOT_FOR_IT.isdisjoint(before)


def is_known(name: str) -> bool:
    """As a package of nixpkgs, or as one of ROCm's or NVIDIA's."""
    is_for_a_gpu = re.match(r"(?i)(lib)?(hip|roc|amd|[rn]ccl|miopen|cuda|cudnn|cublas|nv)", name)
    return bool(is_for_a_gpu or name.lower() in catalogue.COMPONENT_NAMES or catalogue.other_package_of(name))


def of_failure(findings: Sequence[Finding]) -> Needs:
    """What a failed step missed."""
    named = [f.message.partition(" ")[0] for f in findings if f.code == "component-missing"]
    advised = [name for finding in findings for name in packages_advised(finding.fix or "")]
    return Needs(frozenset(named).intersection(catalogue.COMPONENT_NAMES), frozenset(advised))


def of_sources(order: Order, hip: Sequence[Source], host: Sequence[Source]) -> Needs:
    """A source is preprocessed only while its text names something that is not yet known to be needed."""
    needs = Needs()
    asked: set[object] = set()
    for source in [*hip, *host]:
        names = _foreign_names(order, source)
        is_hip = source in hip
        if (names, source.flags, is_hip) in asked:
            continue
        asked.add((names, source.flags, is_hip))
        possible = _of_headers(names, names if is_hip else ())
        # torch's headers include ROCm's, which the project's text does not show.
        is_open = any(map(is_torch, names))
        for arch in [*order.archs, None] if is_hip else [None]:
            if is_open or not needs.covers(possible):
                present, absent = included(order, source, arch)
                needs = needs.joined(_of_headers([*present, *absent], absent if is_hip else ()))
                is_open = False
    return needs


def own_files(order: Order, source: Source) -> list[str]:
    """The project's files that `source` may read."""
    unit = compiles.unit_of(order.builder, order.root, source, order.archs[0], order.timeout)
    return [path for path in order.compiler.includes.reach(unit).paths if os.path.isfile(path)]


def preprocess(order: Order, source: Source, arch: str | None, options: list[str], scratch: Path) -> Unit:
    """One pass over `source`, whether or not it fails. `options` say what to write, and where."""
    builder = order.builder
    unit = compiles.unit_of(builder, order.root, source, "", order.timeout)._replace(arch=arch)
    # Every source is read as HIP, which a standard of C would forbid.
    unit = unit._replace(flags=tuple(word for word in unit.flags if not _C_STANDARD.fullmatch(word)))
    argv = [*unit.command(builder), "-w", "-E", *options, *unit.input()]
    builder.run(argv, source.cwd, order.timeout, scratch)
    return unit


def included(order: Order, source: Source, arch: str | None) -> tuple[list[str], list[str]]:
    """The headers that one pass over `source` takes from outside the project, then the missing ones."""
    builder = order.builder
    with builder.store.task_folder() as scratch:
        # The driver gives -M to the host pass alone, so the compiler proper is told.
        listed = scratch / "headers.d"
        listing = ["-dependency-file", str(listed), "-MG", "-MT", "RULE", "-sys-header-deps"]
        unit = preprocess(order, source, arch, [*flags.for_clang(listing), "-o", os.devnull], scratch)
        rule = os.fsdecode(listed.read_bytes()).rpartition("RULE:")[2] if listed.is_file() else ""
    present, absent = [], []
    for word in re.findall(r"(?:\\ |[^\s\\])+", rule):
        path = Path(os.path.normpath(source.cwd / word.replace("\\ ", " ")))
        if not path.exists():
            absent.append(word)
        elif not is_own(str(path), unit) or path.is_relative_to(builder.toolchain.root):
            # Not only in ROCm's own folder: a CMake package names that of its store path.
            present.append(path.as_posix().rpartition("/include/")[2])
    return present, absent


def names_included(order: Order, source: Source) -> set[str]:
    """As the #include lines of `source` and of the project's headers write them."""
    files = order.builder.files
    return {name for path in own_files(order, source) for name in files.lookups_in(path).names}


def of_header(name: str) -> Needs:
    return _of_headers([name], [name])


def _foreign_names(order: Order, source: Source) -> frozenset[str]:
    names = names_included(order, source)
    return frozenset(name for name in names if is_torch(name) or of_header(name) != Needs())


def _of_headers(headers: Iterable[str], absent: Iterable[str]) -> Needs:
    headers, absent = ([name for name in names if set(name) & set("./")] for names in (headers, absent))
    owners = [owner.name for owner in filter(None, map(catalogue.owner_of_header, headers))]
    owners += filter(None, map(catalogue.other_component_of, headers))
    packages = filter(None, map(catalogue.other_package_of, absent))
    return Needs(frozenset(owners), frozenset(packages), _COMPAT_HEADER in absent)
