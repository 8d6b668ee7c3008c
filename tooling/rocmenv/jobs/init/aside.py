"""A copy of the project, for a configure step that may rewrite the sources where they are."""

import contextlib
import filecmp
import os
from pathlib import Path

from rocmenv.base import cache
from rocmenv.project import copies, git


class Aside:
    def __init__(self, project: Path, scratch: Path) -> None:
        self._project, self.root = project, scratch / (project.name or "project")
        # A project may name ../common.
        with contextlib.suppress(OSError):
            for name in set(os.listdir(project.parent)) - {self.root.name, ".git"}:
                (scratch / name).symlink_to(project.parent / name)
        self._names = self._copy()

    def restore(self) -> str | None:
        """Returns a file that had been changed or deleted, if there was one."""
        changed = next((name for name in self._names if self._differs(name)), None)
        if changed:
            cache.remove(self.root)
            self._names = self._copy()
        return changed

    def _copy(self) -> list[str]:
        with cache.explained():
            names = copies.make(self._project, self.root, with_built=True)
        git.lend_history(self._project, self.root)
        return [name for name in names if not (self.root / name).is_symlink()]

    def _differs(self, name: str) -> bool:
        try:
            return not filecmp.cmp(self._project / name, self.root / name)
        except OSError:
            return True
