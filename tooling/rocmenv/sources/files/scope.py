"""What the user asked to scan, within the project that gives it meaning."""

import os
from collections.abc import Iterable
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.project import files
from rocmenv.project.files import IGNORE_FILE
from rocmenv.project.root import working_directory


class Scope:
    def __init__(self, paths: list[Path], exclude: Iterable[str]) -> None:
        here = working_directory()
        self.unreadable: dict[str, str] = {}
        self.named: dict[str, None] = {}
        self.files: list[str] = []
        """Of the whole project: headers and build files elsewhere in it bear on what is scanned."""
        folders: list[Path] = []
        tops: dict[Path, None] = {}
        for given in paths:
            path = Path(os.path.realpath(given))
            if os.path.isdir(path):
                folders.append(path)
            elif os.path.exists(path):
                self.named[str(path)] = None
            else:
                raise UserError("usage", f"{given} does not exist", "name a file or a folder to scan")
            if top := files.top_of(path, here) or (path if os.path.isdir(path) else None):
                tops[top] = None
        for folder in dict.fromkeys([*tops, *folders]):
            self.files += files.not_ignored(folder, self.unreadable)
        self.files += self.named
        self.top = next(iter(tops), here)
        self.has_folders = bool(folders)
        self._folders = tuple(os.path.join(folder, "") for folder in folders)
        self._tops = [os.path.join(top, "") for top in tops]
        ignore_files = sorted({path for path in self.files if os.path.basename(path) == IGNORE_FILE}, key=len)
        self._ignored = tuple(
            rule for path in ignore_files for rule in files.rules_in(os.path.dirname(path), IGNORE_FILE)
        )
        self._excluded = _exclusions(list(exclude), [here, *folders, *tops])

    def relative(self, path: str) -> str:
        """From the top of its project, so that nothing depends on where that is."""
        top = next((top for top in self._tops if path.startswith(top)), None)
        return path[len(top) :].replace(os.sep, "/") if top else os.path.basename(path)

    def in_project(self, path: str) -> bool:
        return path.startswith(tuple(self._tops))

    def excludes(self, path: str) -> bool:
        return files.matches(self._ignored, path) or any(
            files.matches((rule,), path) for rule in self._excluded
        )

    def covers(self, path: str) -> bool:
        return (path in self.named or path.startswith(self._folders)) and not self.excludes(path)


def _exclusions(globs: list[str], bases: list[Path]) -> files.Rules:
    """A glob may be absolute, or start from the working directory, a scanned folder or the project."""
    rules = []
    for base in dict.fromkeys(bases) if globs else ():
        prefix = os.path.join(base, "")
        lines = [
            os.sep + glob[len(prefix) :] if glob.startswith(prefix) else glob.removeprefix("./")
            for glob in globs
        ]
        rules.append((prefix, files.patterns(lines)))
    return tuple(rules)
