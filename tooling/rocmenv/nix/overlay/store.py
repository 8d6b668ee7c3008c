"""The overlays in the cache: one lock, staging beside the destination, and a rename into place."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from rocmenv.base import cache
from rocmenv.nix.overlay import plan as planner
from rocmenv.nix.overlay import projects, roots, sentinel
from rocmenv.nix.overlay.manifest import Manifest
from rocmenv.nix.overlay.tree import Damage, Tree


@dataclass
class Outcome:
    overlay: Path
    built: bool = False
    repaired: list[Damage] = field(default_factory=list)
    before: dict[str, sentinel.Entry] = field(default_factory=dict)
    """The components of this project's last overlay."""
    after: dict[str, sentinel.Entry] = field(default_factory=dict)
    previous: Path | None = None

    @property
    def added(self) -> list[str]:
        return [name for name in self.after if name not in self.before]

    @property
    def removed(self) -> list[str]:
        return [name for name in self.before if name not in self.after]

    @property
    def changed(self) -> list[str]:
        return [name for name, entry in self.after.items() if self.before.get(name, entry) != entry]

    def changes(self) -> list[str]:
        """A line for each component that differs, such as "+ rocwmma 7.2.3"."""
        lines = [f"+ {name} {self._label(self.after[name])}" for name in self.added]
        lines += [f"- {name} {self._label(self.before[name])}" for name in self.removed]
        for name in self.changed:
            old, new = self._label(self.before[name]), self._label(self.after[name])
            lines.append(f"~ {name} {new} (another build)" if old == new else f"~ {name} {old} -> {new}")
        return lines

    @staticmethod
    def _label(entry: sentinel.Entry) -> str:
        return f"from {entry.paths[0]}" if entry.version == "local" else entry.version


def ensure(manifest: Manifest, *, force: bool = False) -> Outcome:
    """Build or repair the overlay of `manifest`, root it, and record it as this project's.

    `force` makes every link again, in place: a finished overlay is never moved or replaced.
    """
    plan = planner.make(manifest)
    overlays, root = cache.folder("overlays"), projects.current_root()
    tree = Tree(plan, overlays / plan.key)
    with cache.explained(), cache.locked(overlays):
        outcome = Outcome(tree.home, previous=projects.last_overlay(root))
        outcome.after = {part.name: sentinel.Entry(part.version, part.paths) for part in manifest.parts}
        if outcome.previous == tree.home:
            outcome.before = outcome.after
        elif outcome.previous and (last := sentinel.read(outcome.previous)):
            outcome.before = last.components
        remove_leftovers()
        # First, so that no collection can come between the sentinel and its root.
        roots.add(tree.home, manifest.path)
        if os.path.lexists(tree.home):
            outcome.repaired = tree.damage()
            tree.repair(outcome.repaired + (tree.everything() if force else []))
            outcome.built = force
        else:
            _build(tree)
            outcome.built = True
        projects.remember(root, tree.home)
    return outcome


def _build(tree: Tree) -> None:
    staging = cache.beside(tree.home)
    try:
        tree.fill(staging)
        staging.rename(tree.home)
    except BaseException:
        cache.remove(staging)
        raise


def leftovers() -> list[Path]:
    """What killed runs left half-made. Call it with the lock held, when no live run is writing."""
    folders = [cache.root() / name for name in ("overlays", "projects", "roots", "shells")]
    return [
        path for folder in folders if not folder.is_symlink() for path in folder.glob(f"{cache.STAGING}*")
    ]


def remove_leftovers() -> None:
    for path in leftovers():
        if os.access(path.parent, os.W_OK):
            cache.remove(path)
