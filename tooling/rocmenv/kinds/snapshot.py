"""The project as it was at a revision, beside the working tree."""

from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.building.build_run import BuildRun
from rocmenv.nix.shell import revision as shells
from rocmenv.project import config as config_file
from rocmenv.project import revisions
from rocmenv.project.config import Config
from rocmenv.project.revisions import Revision
from rocmenv.project.root import CONFIG_NAME
from rocmenv.project.sandbox.tree import Tree


class Snapshot:
    def __init__(
        self, run: BuildRun, revision: Revision, working: Config, fallback: Config | None = None
    ) -> None:
        """`working` is the config in the working tree, which serves a revision that had none.

        With a `fallback` it is the base of a comparison, and that serves for a broken config too.
        """
        self.revision, self._working, work = revision, working, run.builder.store.work
        with cache.explained():
            self.export = revisions.export(revision, work.hold(work.own_folder("revision", working.root)))
        changes, is_base = self.export.changes, fallback is not None
        self.tree = Tree(
            working.root,
            revision.top,
            changes,
            is_confined=True,
            is_revision=True,
            is_base=is_base,
            tracked=frozenset(changes.written),
        )
        self.config = fallback or working
        try:
            path = self.file(working.root / CONFIG_NAME)
            if path and path.exists():
                self.config = config_file.load(path, working.path)
        except UserError as error:
            if not is_base:
                message = f"the {CONFIG_NAME} of {revision.name} is invalid: {error.message}"
                raise UserError(error.code, message, error.fix) from None

    def file(self, path: Path) -> Path | None:
        """Where to read what that revision had at `path`, if anything."""
        changes = self.tree.changes
        if changes.deleted.isdisjoint(map(str, (path, *path.parents))):
            return Path(changes.written.get(str(path), path))
        return None

    def had_another_shell(self) -> bool:
        """Than the working tree has."""
        locks = (self.file(folder / "flake.lock") for folder in (self.tree.root, *self.tree.root.parents))
        had_a_lock = any(lock and lock.exists() for lock in locks)
        return shells.differs(self.export.files, self.revision.top, self._working, self.config, had_a_lock)
