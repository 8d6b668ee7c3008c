"""An earlier revision beside the working tree, and which compiles of each the other does not have."""

import contextlib
from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.building.build_run import BuildRun
from rocmenv.kinds.kind import kind_of_target
from rocmenv.kinds.listing import Compile, Listing
from rocmenv.kinds.planner import BuildRequest, Planner
from rocmenv.nix.shell import revision as shells
from rocmenv.project import config as config_file
from rocmenv.project import revisions
from rocmenv.project.config import Config, Target
from rocmenv.project.revisions import Revision
from rocmenv.project.root import CONFIG_NAME
from rocmenv.project.sandbox.tree import Tree

# They say how the code is judged or run, and not what is built.
_NO_PART_OF_THE_BUILD = {"allow_empty", "expect", "run", "timeout", "archs"}


class Earlier:
    def __init__(self, run: BuildRun, revision: Revision, root: Path) -> None:
        self.revision, work = revision, run.builder.store.work
        with cache.explained():
            self.export = revisions.export(revision, work.hold(work.own_folder("revision", root)))
        self.tree = Tree(root, revision.top, self.export.changes, is_confined=True)
        self.config: Config | None = None
        with contextlib.suppress(UserError):  # It had none, or a broken one: today's will do.
            self.config = config_file.load(path) if (path := self.file(root / CONFIG_NAME)) else None

    def file(self, path: Path) -> Path | None:
        """Where to read what that revision had at `path`, if anything."""
        changes = self.tree.changes
        if changes.deleted.isdisjoint(map(str, (path, *path.parents))):
            return Path(changes.written.get(str(path), path))
        return None

    def had_another_shell(self, today: Config | None) -> bool:
        locks = (self.file(folder / "flake.lock") for folder in (self.tree.root, *self.tree.root.parents))
        had_a_lock = any(lock and lock.exists() for lock in locks)
        return shells.differs(self.export.files, self.revision.top, today, self.config, had_a_lock)

    def target(self, today: Target) -> Target:
        """As that revision built it, and as it is judged today."""
        then = next((t for t in self.config.targets if t.name == today.name), today) if self.config else today
        return then.model_copy(update={key: getattr(today, key) for key in _NO_PART_OF_THE_BUILD})


class Difference:
    """Of one target: the requests that build what differs, on each side."""

    def __init__(
        self, then: Earlier, planner: Planner, today: BuildRequest, is_same_rocm: bool = True
    ) -> None:
        """`planner` is the revision's."""
        self._before: set[tuple[str, str | None]] = set()
        self._after: set[tuple[str, str | None]] = set()
        self._today, self._target = today, then.target(today.target)
        self.is_opaque = any(kind_of_target(target).is_opaque for target in (self._target, today.target))
        self.is_none = (
            self.is_opaque and is_same_rocm and self._target == today.target and not then.export.files
        )
        for listing in () if self.is_opaque else planner.listings(self._target, today.archs):
            self._before.update((listing.arch, listing.fingerprint(each)) for each in listing.gpu)

    def today(self) -> BuildRequest:
        def select(listing: Listing) -> Listing:
            def differs(each: Compile) -> bool:
                self._after.add(key := (listing.arch, listing.fingerprint(each)))
                return key[1] is None or key not in self._before

            return listing.only(differs)

        return self._today._replace(select=None if self.is_opaque else select)

    def earlier(self) -> BuildRequest:
        """Once today's is built. The revision may lack the target's files."""

        def select(listing: Listing) -> Listing:
            known = self._after - {(listing.arch, None)}
            return listing.only(lambda each: (listing.arch, listing.fingerprint(each)) not in known)

        return BuildRequest(
            self._target, self._today.archs, None if self.is_opaque else select, is_optional=True
        )
