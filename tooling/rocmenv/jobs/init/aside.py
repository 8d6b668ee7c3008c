"""A copy of the project, for a configure step that may rewrite the sources where they are."""

import contextlib
import filecmp
import os
from pathlib import Path

from rocmenv.base import cache
from rocmenv.project import copies
from rocmenv.project.kinds import kind_of


class Aside:
    def __init__(self, project: Path, scratch: Path) -> None:
        self._project, self.root = project, scratch / (project.name or "project")
        # A project may name ../common.
        with contextlib.suppress(OSError):
            for name in set(os.listdir(project.parent)) - {self.root.name, ".git"}:
                (scratch / name).symlink_to(project.parent / name)
        self._times = self._copy()

    def restore(self) -> str | None:
        """Returns a file that had been changed or deleted, if there was one."""
        changed = next(filter(self._is_changed, self._times), None)
        if changed:
            cache.remove(self.root)
            self._times = self._copy()
        return changed

    def _copy(self) -> dict[str, int]:
        """Returns when each source and header was last changed, but for those made from a template."""
        with cache.explained():
            names = copies.make(self._project, self.root, with_built=True)
        copies.lend_history(self._project, self.root, names)
        made = {Path(name).stem for name in names if name.endswith((".in", ".cmake"))}
        code = (name for name in names if kind_of(name) in ("source", "header"))
        own = (name for name in code if Path(name).name not in made and not (self.root / name).is_symlink())
        return {name: (self.root / name).stat().st_mtime_ns for name in own}

    def _is_changed(self, name: str) -> bool:
        copy = self.root / name
        try:
            return copy.stat().st_mtime_ns != self._times[name] and not filecmp.cmp(
                self._project / name, copy
            )
        except OSError:
            return True
