"""An earlier revision beside today's state, and which compiles of each the other does not have."""

import os
from collections.abc import Sequence
from pathlib import Path

from rocmenv.building.build_run import BuildRun
from rocmenv.building.cell import Cell
from rocmenv.kinds.account import Account, Gaps
from rocmenv.kinds.kind import kind_of_target
from rocmenv.kinds.listing import Compile, Listing
from rocmenv.kinds.planner import BuildRequest, Planner
from rocmenv.kinds.snapshot import Snapshot
from rocmenv.project import flags, revisions
from rocmenv.project.config import Config, Target
from rocmenv.project.revisions import Revision
from rocmenv.project.sandbox.tree import Tree
from rocmenv.toolchain.targeted import archs_of

# They say how the code is judged or run, and not what is built.
_NO_PART_OF_THE_BUILD = {"name", "allow_empty", "expect", "run", "timeout", "archs"}


class Earlier(Snapshot):
    def __init__(
        self, run: BuildRun, revision: Revision, working: Config, later: Snapshot | None = None
    ) -> None:
        """Today's side is `later`, or else the working tree."""
        self.later, self.today = later, later.config if later else working
        super().__init__(run, revision, working, fallback=self.today)
        top = revision.top
        self.changed = [
            top / name for name in sorted({*self.export.files, *(later.export.files if later else ())})
        ]
        if later:
            self.changed = [p for p in self.changed if _content(self.file(p)) != _content(later.file(p))]
        renamed = revisions.renamed(revision, later.revision) if later else self.export.renamed
        self.renamed = {str(top / old): str(top / new) for old, new in renamed.items()}
        # Confined like the revision: so neither writes what the other reads.
        self.tree_today = later.tree if later else Tree(working.root, top, is_confined=True)

    def file_today(self, path: Path) -> Path | None:
        found = self.later.file(path) if self.later else path
        return found if found and found.exists() else None

    def target(self, today: Target) -> Target | None:
        """That revision's, by its name or else by what it builds."""
        names = {each.name for each in self.today.targets}
        gone = [
            each for each in self.config.targets if each.name not in names and is_built_alike(each, today)
        ]
        return next((each for each in self.config.targets if each.name == today.name), next(iter(gone), None))

    def dropped(self, archs: list[str]) -> list[BuildRequest]:
        """What it built for some of `archs`, by a target that is now gone or narrower."""
        successors = {then.name: today for today in self.today.targets if (then := self.target(today))}
        found = []
        for then in self.config.targets:
            today = successors.get(then.name)
            kept = archs_of(today, archs, asked=True) if today else []
            lost = [arch for arch in archs_of(then, archs, asked=True) if arch not in kept]
            found += [BuildRequest(then, lost, label=(today or then).name, is_optional=True)] if lost else []
        return found

    def archs(self, then: Target, today: Target, wanted: list[str]) -> list[str]:
        """Those of `wanted` that it built. One that neither config has is built on both sides."""
        had = archs_of(then, self.config.archs, asked=False)
        has = archs_of(today, self.today.archs, asked=False)
        return [arch for arch in wanted if arch in had or arch not in has]

    def new_gaps(self, planner: Planner, gaps: Gaps, before: list[Cell]) -> Gaps:
        """Those of today's in which something has changed, or that it did not have. `planner` is its own."""
        changed = set(map(str, self.changed))
        unchanged = {
            name: archs
            for name, archs in gaps.items()
            if name.partition(".py:")[0] not in changed and f"{name.partition('.py:')[0]}.py" not in changed
        }
        archs = [
            arch
            for arch in dict.fromkeys(a for each in unchanged.values() for a in each)
            if arch in self.config.archs or arch not in self.today.archs
        ]
        old = Account(planner, self.config, archs, before).gaps() if archs else {}
        new = {
            name: [a for a in each if name not in unchanged or a not in old.get(name, ())]
            for name, each in gaps.items()
        }
        return {name: each for name, each in new.items() if each}


def _content(path: Path | None) -> object:
    if path and path.is_symlink():
        return path.readlink()
    return (path.read_bytes(), os.access(path, os.X_OK)) if path and path.is_file() else None


def is_built_alike(one: Target, other: Target) -> bool:
    return one.model_dump(exclude=_NO_PART_OF_THE_BUILD) == other.model_dump(exclude=_NO_PART_OF_THE_BUILD)


class Difference:
    """Of one target: the requests that build what differs, on each side."""

    def __init__(
        self,
        then: Earlier,
        planner: Planner,
        today: BuildRequest,
        is_same_rocm: bool = True,
        paths: Sequence[Path] = (),
    ) -> None:
        """`planner` is the revision's. With `paths`, only sources that read those on either side count."""
        self._paths, self._renamed = paths, then.renamed
        self.chosen: set[tuple[str, str]] = set()
        """Those sources, by today's names, each with an arch."""
        self.found: set[Path] = set()
        """The paths that some source reads."""
        self._today, self._then = today, then.target(today.target)
        self._archs = then.archs(self._then, today.target, today.archs) if self._then else []
        # As that revision built it, and as it is judged today.
        judging = {key: getattr(today.target, key) for key in _NO_PART_OF_THE_BUILD}
        self._target = (self._then or today.target).model_copy(update=judging)
        self._is_opaque = not paths and any(kind_of_target(t).is_opaque for t in (self._target, today.target))
        if self._is_opaque and self._then:  # Both are built whole, and each is held to its own rules.
            self._target = self._then.model_copy(update={"name": today.target.name})
        is_as_it_was = is_same_rocm and not then.changed and self._archs == today.archs
        self.is_none = self._is_opaque and is_as_it_was
        """Whether there is nothing to build."""
        is_judged_anew = self._then is not None and (self._then.expect, self._then.allow_empty) != (
            today.target.expect,
            today.target.allow_empty,
        )
        has_whole_checks = bool(today.target.expect) or kind_of_target(today.target).has_whole_checks(
            today.target
        )
        needs_whole = is_judged_anew or (has_whole_checks and not is_as_it_was)
        self.needs_whole = needs_whole and not (self._is_opaque or paths)
        """Whether it can fail in a way that no part of it shows, as a link or an `expect` can."""
        self._before: dict[str, set[str | None]] = {arch: set() for arch in today.archs}
        self._after: dict[str, set[str | None]] = {arch: set() for arch in today.archs}
        for listing in () if self._is_opaque else planner.listings(self._target, self._archs):
            self._before[listing.arch].update(map(listing.fingerprint, () if listing.doubt else listing.gpu))
            self._choose(listing, self._renamed)

    def _choose(self, listing: Listing, renamed: dict[str, str]) -> None:
        for path in self._paths:
            files = [str(each.file) for each in listing.within(path).gpu]
            self.chosen.update((renamed.get(file, file), listing.arch) for file in files)
            self.found.update([path] if files else [])

    def _narrowed(self, listing: Listing, renamed: dict[str, str]) -> Listing:
        if not self._paths:
            return listing
        return listing.only(
            lambda each: (renamed.get(str(each.file), str(each.file)), listing.arch) in self.chosen
        )

    def today(self) -> BuildRequest:
        def select(listing: Listing) -> Listing:
            self._choose(listing, {})
            return self._narrowed(
                _differing(listing, self._after[listing.arch], self._before[listing.arch]), {}
            )

        return self._today._replace(select=None if self._is_opaque else select)

    def earlier(self) -> BuildRequest:
        """Once today's is built. The revision may lack the target's files."""

        def select(listing: Listing) -> Listing:
            return self._narrowed(_differing(listing, set(), self._after[listing.arch]), self._renamed)

        return BuildRequest(self._target, self._archs, None if self._is_opaque else select, is_optional=True)

    def whole_today(self) -> BuildRequest:
        return self._today

    def whole_earlier(self) -> BuildRequest:
        """As that revision judged it too."""
        return BuildRequest(
            self._then or self._target, self._archs, label=self._today.target.name, is_optional=True
        )


def _differing(listing: Listing, own: set[str | None], others: set[str | None]) -> Listing:
    """With the compiles whose fingerprints the other side lacks. `own` gets them all."""
    prints: dict[Compile, str | None] = {each: listing.fingerprint(each) for each in listing.gpu}
    own.update(prints.values())
    # Relocatable code is linked, so it changes with a source that only the other side has.
    is_relinked = bool(others - own)
    return listing.only(
        lambda each: (
            prints[each] is None
            or prints[each] not in others
            or (is_relinked and flags.is_relocatable(each.flags))
        )
    )
