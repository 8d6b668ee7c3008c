"""The account of a run: each GPU source is, for each arch, built, failed, excluded or not checked."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from rocmenv.base.text import counted
from rocmenv.building.cell import Cell
from rocmenv.findings.model import Finding
from rocmenv.kinds import coverage
from rocmenv.kinds.kind import kind_of_target
from rocmenv.kinds.listing import Listing
from rocmenv.kinds.planner import Planner
from rocmenv.project.config import Config, Target
from rocmenv.project.root import CONFIG_NAME, shown
from rocmenv.sources import kernels
from rocmenv.toolchain.targeted import archs_of

Gaps = dict[str, list[str]]
"""A file, or a kernel as "file:name", with the archs for which nothing builds it. Paths are absolute."""


class Account:
    """For one state of the project, once `planner` has built `cells`."""

    def __init__(
        self, planner: Planner, config: Config | None, archs: list[str], cells: Sequence[Cell] = ()
    ) -> None:
        self._planner, self._config, self._archs, self._cells = planner, config, archs, cells
        self._targets, self.root = config.targets if config else [], planner.tree.root

    @functools.cached_property
    def sources(self) -> list[Path]:
        return coverage.gpu_sources(self._planner.tree.root, self._planner.view)

    def is_excluded(self, name: str | Path) -> bool:
        return self._config is not None and coverage.is_excluded(Path(name), self._config)

    def listings(self, arch: str) -> list[Listing]:
        """Those that the run has made. An opaque target has none, unless `gaps` has needed them."""
        return [each for each in self._planner.listed if each.arch == arch]

    def gaps(self) -> Gaps:
        wanted, found = [path for path in self.sources if not self.is_excluded(path)], Gaps()
        for arch in self._archs:
            left = coverage.uncovered(wanted, self.listings(arch))
            for target in self._targets:
                left = self._not_of(target, arch, left) if left else left
            listed = {name for each in self.listings(arch) for name in each.kernels}
            beside = {name for each in self.listings(arch) for name in each.kernels_beside} - listed
            for name in [
                *map(str, sorted(left)),
                *sorted(name for name in beside if not self.is_excluded(name)),
            ]:
                found.setdefault(name, []).append(arch)
        return found

    def _not_of(self, target: Target, arch: str, left: set[Path]) -> set[Path]:
        """Without those that `target` has built unlisted, or that the config keeps to other archs with it."""
        own = archs_of(target, [arch], asked=True)
        if own and kind_of_target(target).is_opaque:
            cells = (cell for cell in self._cells if (cell.target, cell.arch) == (target.name, arch))
            built = {each.kernel.bare_name for cell in cells for each in cell.code}
            left = {path for path in left if built.isdisjoint(self._own_kernels[path])}
        others = archs_of(target, self._config.archs, asked=False)[:1] if self._config else []
        if left and not any(each.target == target for each in self.listings(arch)):
            return coverage.uncovered(left, self._planner.listings(target, own or others))
        return left

    def place(self, path: Path) -> Path:
        """Where to read a file as this state has it."""
        return self._planner.view.place(path)

    def files(self) -> list[Path]:
        return coverage.own_files(self.root, self._planner.view)

    @functools.cached_property
    def _own_kernels(self) -> dict[Path, set[str]]:
        """For each file, those that no other defines."""
        code = {*self.sources, *filter(coverage.is_code, self.files())}
        names = {path: kernels.names(self.place(path)) for path in code}
        files = Counter(name for each in names.values() for name in each)
        return {path: {name for name in each if files[name] == 1} for path, each in names.items()}


def findings(gaps: Gaps, root: Path) -> Iterator[Finding]:
    """One for each set of archs."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, archs in gaps.items():
        groups.setdefault(tuple(archs), []).append(name)
    for key, (first, *others) in groups.items():
        what = shown(first) + (f" and {counted(len(others), 'more GPU source')}" if others else "")
        yield Finding(
            code="not-checked",
            message=f"no target builds {what}",
            fix="run `rocmenv init` again, or `rocmenv init -- COMMAND` with the command that builds it. "
            + how_to_exclude(first, root),
            file=shown(first),
            also=list(map(shown, others)),
            archs=list(key),
        )


def how_to_exclude(name: str, root: Path) -> str:
    relative = Path(name).relative_to(root).as_posix() if Path(name).is_relative_to(root) else name
    return f'To leave it out, add it to exclude at the top of {CONFIG_NAME}: exclude = ["{relative}"]'
