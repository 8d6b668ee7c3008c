"""Lists a project's files as git would, without git."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from rocmenv.sources import c_text

IGNORE_FILE = ".rocmenvignore"
_NEVER = {".git", ".hg", ".svn", ".direnv", "node_modules", "__pycache__"}
_BUILT = {"CMakeCache.txt", "pyvenv.cfg", "conda-meta"}
_TOPS = (".git", "rocmenv.toml")

Rules = tuple[tuple[str, GitIgnoreSpec], ...]
"""Patterns with the folder that they are relative to, outermost first."""


def top_of(path: Path, here: Path) -> Path | None:
    """The folder of the project that holds `path`, if there is a sign of one."""
    for folder in (path, *path.parents):
        if any(os.path.exists(folder / name) for name in _TOPS):
            return folder
    # A home or temporary folder holds everything else too.
    crowded = {here.anchor, *map(os.path.realpath, (os.path.expanduser("~"), tempfile.gettempdir()))}
    return here if path.is_relative_to(here) and str(here) not in crowded else None


def patterns(lines: Iterable[str]) -> GitIgnoreSpec:
    """Like git, this passes over a pattern that is malformed."""
    valid = []
    for line in lines:
        try:
            GitIgnoreSpec.from_lines([line])
        except Exception:  # pathspec's own errors differ by version, and re.error gets through too
            continue
        valid.append(line)
    return GitIgnoreSpec.from_lines(valid)


def rules_in(folder: str, name: str) -> Rules:
    try:
        lines = c_text.read(os.path.join(folder, name)).split("\n")
    except OSError:
        return ()
    return ((os.path.join(folder, ""), patterns(lines)),)


def matches(rules: Rules, path: str) -> bool:
    """`path` ends in a separator if it is a folder."""
    for folder, spec in reversed(rules):
        if path.startswith(folder) and (verdict := spec.check_file(path[len(folder) :]).include) is not None:
            return verdict
    return False


def files(top: Path, unreadable: dict[str, str]) -> Iterator[str]:
    """The files under `top`, less those that git ignores, build folders and virtual environments."""
    inherited: Rules = ()
    repository = next((folder for folder in (top, *top.parents) if os.path.exists(folder / ".git")), None)
    if repository:
        inherited = rules_in(str(repository), ".git/info/exclude")
        for above in reversed(top.parents):
            if above.is_relative_to(repository):
                inherited += rules_in(str(above), ".gitignore")
        # An ignored folder that the user asks for is wanted, with all that is in it.
        if matches(inherited, os.path.join(top, "")):
            inherited = ()
    pending = [(str(top), inherited)]
    while pending:
        folder, rules = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            unreadable[folder] = error.strerror or "unreadable"
            continue
        names = {entry.name for entry in entries}
        if names & _BUILT and "CMakeLists.txt" not in names and folder != str(top):
            continue
        if ".gitignore" in names:
            rules += rules_in(folder, ".gitignore")
        for entry in entries:
            # Links to folders are not followed, as in git, so none can form a loop.
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _NEVER and not matches(rules, entry.path + os.sep):
                    pending.append((entry.path, rules))
            elif entry.name == IGNORE_FILE or (os.path.isfile(entry.path) and not matches(rules, entry.path)):
                yield entry.path
