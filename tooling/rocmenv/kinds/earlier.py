"""An earlier revision beside the working tree, and which compiles of each the other does not have."""

import contextlib
from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.building.build_run import BuildRun
from rocmenv.building.cell import Cell
from rocmenv.kinds.account import Account, Gaps
from rocmenv.kinds.kind import kind_of_target
from rocmenv.kinds.listing import Compile, Listing
from rocmenv.kinds.planner import BuildRequest, Planner
from rocmenv.nix.shell import revision as shells
from rocmenv.project import config as config_file
from rocmenv.project import flags, revisions
from rocmenv.project.config import Config, Target
from rocmenv.project.revisions import Revision
from rocmenv.project.root import CONFIG_NAME
from rocmenv.project.sandbox.tree import Tree
from rocmenv.toolchain.targeted import archs_of

# They say how the code is judged or run, and not what is built.
_NO_PART_OF_THE_BUILD = {"name", "allow_empty", "expect", "run", "timeout", "archs"}


class Earlier:
    def __init__(self, run: BuildRun, revision: Revision, today: Config) -> None:
        self.revision, self.today, work = revision, today, run.builder.store.work
        with cache.explained():
            self.export = revisions.export(revision, work.hold(work.own_folder("revision", today.root)))
        self.tree = Tree(
            today.root, revision.top, self.export.changes, is_confined=True, is_revision=True, is_base=True
        )
        self.changed = [revision.top / name for name in self.export.files]
        self.config = today
        """Today's will do where it had none, or a broken one."""
        with contextlib.suppress(UserError):
            if path := self.file(today.root / CONFIG_NAME):
                self.config = config_file.load(path, today.path)

    def file(self, path: Path) -> Path | None:
        """Where to read what that revision had at `path`, if anything."""
        changes = self.tree.changes
        if changes.deleted.isdisjoint(map(str, (path, *path.parents))):
            return Path(changes.written.get(str(path), path))
        return None

    def had_another_shell(self) -> bool:
        locks = (self.file(folder / "flake.lock") for folder in (self.tree.root, *self.tree.root.parents))
        had_a_lock = any(lock and lock.exists() for lock in locks)
        return shells.differs(self.export.files, self.revision.top, self.today, self.config, had_a_lock)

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


def is_built_alike(one: Target, other: Target) -> bool:
    return one.model_dump(exclude=_NO_PART_OF_THE_BUILD) == other.model_dump(exclude=_NO_PART_OF_THE_BUILD)


class Difference:
    """Of one target: the requests that build what differs, on each side."""

    def __init__(
        self, then: Earlier, planner: Planner, today: BuildRequest, is_same_rocm: bool = True
    ) -> None:
        """`planner` is the revision's."""
        self._today, self._then = today, then.target(today.target)
        self._archs = then.archs(self._then, today.target, today.archs) if self._then else []
        # As that revision built it, and as it is judged today.
        judging = {key: getattr(today.target, key) for key in _NO_PART_OF_THE_BUILD}
        self._target = (self._then or today.target).model_copy(update=judging)
        self._is_opaque = any(kind_of_target(each).is_opaque for each in (self._target, today.target))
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
        self.needs_whole = not self._is_opaque and (is_judged_anew or (has_whole_checks and not is_as_it_was))
        """Whether it can fail in a way that no part of it shows, as a link or an `expect` can."""
        self._before: dict[str, set[str | None]] = {arch: set() for arch in today.archs}
        self._after: dict[str, set[str | None]] = {arch: set() for arch in today.archs}
        for listing in () if self._is_opaque else planner.listings(self._target, self._archs):
            self._before[listing.arch].update(map(listing.fingerprint, () if listing.doubt else listing.gpu))

    def today(self) -> BuildRequest:
        def select(listing: Listing) -> Listing:
            return _differing(listing, self._after[listing.arch], self._before[listing.arch])

        return self._today._replace(select=None if self._is_opaque else select)

    def earlier(self) -> BuildRequest:
        """Once today's is built. The revision may lack the target's files."""

        def select(listing: Listing) -> Listing:
            return _differing(listing, set(), self._after[listing.arch])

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
