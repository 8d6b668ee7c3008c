"""Plans the compiles of some sources: what every kind of target that has files and flags comes down to."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rocmenv.building.builder import Builder
from rocmenv.building.cache.places import Places
from rocmenv.building.targets.order import Order
from rocmenv.building.unit import Unit
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.project import flags
from rocmenv.project.compile_commands import Entry
from rocmenv.project.kinds import kind_of


class Source(NamedTuple):
    path: Path
    flags: tuple[str, ...]
    cwd: Path
    original: Path | None = None
    """The user's own file, where `path` is a translation of it with the same lines."""


def of_entry(entry: Entry, extra: Sequence[str]) -> Source:
    """A recorded compile with the flags `extra`, and without its arch."""
    words = list(flags.portable([*entry.words, *extra]))
    if "hipcc" in entry.compiler:
        words = flags.optimised_by_default(words)
    return Source(entry.source, tuple(words), entry.cwd)


def of_host_file(order: Order, source: Source) -> Source:
    """A compile for the host, with the target's flags and those of its own that suit clang."""
    words = [*flags.for_any_compiler(source.flags), *flags.of_target(order.target, order.root)]
    return source._replace(flags=tuple(flags.optimised_by_default(words)))


def cells(order: Order, sources: Sequence[Source]) -> list[PlannedCell]:
    return cells_by_arch(order, dict.fromkeys(order.archs, sources))


def cells_by_arch(order: Order, sources: Mapping[str, Sequence[Source]]) -> list[PlannedCell]:
    """For each arch, a device pass over each source, and host passes, which archs share where they can."""
    hosts = _Hosts(order, are_alike=len(set(map(tuple, sources.values()))) == 1)
    planned = []
    for arch, listed in sources.items():
        units = [_unit(order, source, arch) for source in dict.fromkeys(listed)]
        kept = _selected(order, units)
        for unit in set(units) - set(kept) if kept else ():
            order.compiler.leave_out(unit)
            order.compiler.leave_out(unit._replace(arch=None))
        if kept:
            tasks = [*map(order.compiler.task, kept), *dict.fromkeys(map(hosts.task, kept))]
            cell = PlannedCell(order.target.name, arch, tasks, order.target.allow_empty)
            if order.links:
                cell.conclude = _DeviceLink(order, kept, arch)
            planned.append(cell)
    return planned


def unit_of(builder: Builder, root: Path, source: Source, arch: str, timeout: float) -> Unit:
    places = Places.of(root, builder.store.folder, [str(source.path), str(source.cwd), *source.flags])
    return Unit(source.path, source.flags, source.cwd, arch, timeout, places, original=source.original)


def _unit(order: Order, source: Source, arch: str) -> Unit:
    unit = unit_of(order.builder, order.root, source, arch, order.timeout)
    return unit._replace(is_header=order.target.kind == "headers")


def _selected(order: Order, units: list[Unit]) -> list[Unit]:
    kept = units
    if order.only is not None:
        kept = _reached(order, kept, order.only)
    if order.keeps is not None:
        kept = [unit for unit in kept if order.keeps(unit.arch or "", order.compiler.fingerprint(unit))]
    # Relocatable code is judged once it is linked, which takes all of it.
    if order.links and any(flags.is_relocatable(unit.flags) for unit in kept):
        return [unit for unit in units if unit in kept or flags.is_relocatable(unit.flags)]
    return kept


def _reached(order: Order, units: list[Unit], files: frozenset[Path]) -> list[Unit]:
    names = {name for file in files for name in (os.path.normpath(file), os.path.realpath(file))}

    def is_named(unit: Unit) -> bool:
        return not names.isdisjoint((str(unit.named), str(unit.source), os.path.realpath(unit.source)))

    def includes_one(unit: Unit) -> bool:
        reach = order.compiler.includes.reach(unit)
        return not names.isdisjoint(reach.paths) or (has_header and not reach.is_whole)

    named = [unit for unit in units if is_named(unit)]
    has_header = any(kind_of(name) != "source" for name in names)
    # A source that the build compiles by itself is seldom included too.
    if named and not has_header:
        return named
    return [unit for unit in units if is_named(unit) or includes_one(unit)]


class _Hosts:
    """Where each arch has a build folder of its own, their host passes differ only in that."""

    def __init__(self, order: Order, are_alike: bool) -> None:
        self._compiler, self._are_alike = order.compiler, are_alike
        self._tasks: dict[object, Task] = {}

    def task(self, device: Unit) -> Task:
        unit = device._replace(arch=None)
        key = unit if self._are_alike else self._compiler.fingerprint(unit) or unit
        if key not in self._tasks:
            self._tasks[key] = self._compiler.task(unit)
        return self._tasks[key]


@dataclass
class _DeviceLink:
    order: Order
    units: list[Unit]
    arch: str

    def __call__(self, outcomes: list[Outcome]) -> list[Outcome]:
        pairs = zip(self.units, outcomes, strict=False)
        inputs = [(unit.named, outcome.product) for unit, outcome in pairs if outcome.product]
        if not inputs or any(outcome.failed for outcome in outcomes):
            return outcomes
        from rocmenv.building import device_link

        builder, timeout = self.order.builder, self.order.timeout
        if self.order.target.kind == "sources":
            products = [product for _, product in inputs]
            return [*outcomes, device_link.link(builder, inputs[0][0], products, self.arch, timeout)]
        return [*outcomes, device_link.link_programs(builder, inputs, self.arch, timeout)]
