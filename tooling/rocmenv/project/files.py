"""Which files are the project's own, and which folders are a tool's or hold data."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from rocmenv.base import cache
from rocmenv.project import git
from rocmenv.project.file_types import kind_of

IGNORE_FILE = ".rocmenvignore"
_NEVER = {".git", ".hg", ".svn", ".direnv", "node_modules", "__pycache__"}
_MARKS_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
_MARKS_A_BUILD = ("CMakeCache.txt", "meson-private")
_MANY = 1000
_VENDORED = re.compile(r"(?i)(third|3rd)[-_]?party|extern(als?)?|vendor(ed)?|_?deps|sub(modules|projects)")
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
        lines = Path(folder, name).read_text("utf-8-sig", "surrogateescape").split("\n")
    except OSError:
        return ()
    return ((os.path.join(folder, ""), patterns(lines)),)


def matches(rules: Rules, path: str) -> bool:
    """`path` ends in a separator if it is a folder."""
    for folder, spec in reversed(rules):
        if path.startswith(folder) and (verdict := spec.check_file(path[len(folder) :]).include) is not None:
            return verdict
    return False


def not_ignored(top: Path, unreadable: dict[str, str]) -> Iterator[str]:
    """The files under `top`, less build folders, environments and what git would ignore. git is not run."""
    inherited: Rules = ()
    repository = git.top_of(top)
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
                found = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            unreadable[folder] = error.strerror or "unreadable"
            continue
        names = {entry.name for entry in found}
        if folder != str(top) and (is_a_tools(folder) or is_configured(folder)):
            continue
        if ".gitignore" in names:
            rules += rules_in(folder, ".gitignore")
        for entry in found:
            # Links to folders are not followed, as in git, so none can form a loop.
            if entry.is_dir(follow_symlinks=False):
                if not matches(rules, entry.path + os.sep):
                    pending.append((entry.path, rules))
            elif entry.name == IGNORE_FILE or (os.path.isfile(entry.path) and not matches(rules, entry.path)):
                yield entry.path


def own(top: Path) -> list[str]:
    """Those that are not ignored, and those that git tracks all the same."""
    tracked = (os.path.join(top, name) for name in git.list_files(top, "--recurse-submodules") or ())
    return sorted({*not_ignored(top, {}), *filter(os.path.isfile, tracked)})


def is_vendored(file: Path, root: Path) -> bool:
    return any(map(_VENDORED.fullmatch, file.relative_to(root).parts[:-1]))


def entries(folder: str) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return {entry.name: entry for entry in listing}
    except OSError:
        return {}


def _has(folder: str, names: Iterable[str]) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in names)


def is_a_tools(folder: str) -> bool:
    """Whether it is git's, a Python environment, rocmenv's cache or the like."""
    name = os.path.basename(folder)
    is_our_cache = name == "rocmenv" and os.path.realpath(folder) == os.path.realpath(cache.root())
    return name in _NEVER or is_our_cache or _has(folder, _MARKS_AN_ENVIRONMENT)


def is_configured(folder: str) -> bool:
    """Whether CMake or Meson has made it, as a build folder."""
    return _has(folder, _MARKS_A_BUILD) and not _has(folder, ["CMakeLists.txt"])


def is_data(folder: str) -> bool:
    """Whether it has a great many files, and neither code nor objects among them."""
    names = entries(folder)
    return len(names) > _MANY and not any(kind_of(name) or name.endswith(".o") for name in names)
