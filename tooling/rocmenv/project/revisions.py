"""An earlier revision of the project. Nothing here writes to the user's repository."""

import filecmp
import os
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import process
from rocmenv.base.errors import UserError
from rocmenv.project.git import outside_a_hook

# Each keeps git from writing in the repository, from fetching, or from leaving files out.
_SETTINGS = (
    "diff.autoRefreshIndex=false",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.fsmonitor=",
)
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_LFS_SKIP_SMUDGE": "1", "LC_ALL": "C"}
_SUBMODULE = "160000"
_DEEPEN = "run `git fetch --unshallow`; with actions/checkout, give `fetch-depth: 0`"


class Revision(NamedTuple):
    top: Path
    """The top of the repository."""
    commit: str
    name: str
    """As the user wrote it."""


class Changes(NamedTuple):
    """Paths are relative to the top of the repository."""

    files: list[str]
    """Changed, added, deleted or untracked."""
    renamed: dict[str, str]
    """Old name -> new."""


def _git(folder: Path, *arguments: str, **variables: str) -> process.Result:
    inherited = outside_a_hook()  # We ask submodules too.
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    return process.run(
        ["git", *settings, *arguments], cwd=folder, env=inherited | _VARIABLES | variables, timeout=3600
    )


def _must(folder: Path, *arguments: str, **variables: str) -> str:
    result = _git(folder, *arguments, **variables)
    if not result.ok:
        message = f"`git {arguments[0]}` failed in {folder}: {' '.join(result.stderr.split())}"
        raise UserError("revision-unknown", message, "run it in a git repository, with git on PATH")
    return result.stdout


def top_of(folder: Path) -> Path:
    return Path(os.path.normpath(folder / _must(folder, "rev-parse", "--show-cdup").rstrip("\n")))


def resolve(root: Path, name: str) -> Revision:
    """`name` is a commit, or as "main..." the commit at which HEAD left that branch."""
    top = top_of(root)
    branch, dots, tip = name.partition("...")
    if tip not in ("", "HEAD") or ".." in branch:
        message = f'"{name}" is a range, and only the working tree can be compared'
        raise UserError("usage", message, 'give one revision, or "main..." for where this branch left main')
    found = _git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{branch}^{{commit}}")
    problem = f'git knows no revision "{branch}"'
    if found.ok and dots:
        found = _git(top, "merge-base", found.stdout.strip(), "HEAD")
        problem = f"{branch} and HEAD have no common commit"
    if found.ok:
        return Revision(top, found.stdout.strip(), name)
    if _git(top, "rev-parse", "--is-shallow-repository").stdout.strip() == "true":
        raise UserError("revision-unknown", f"{problem} in this shallow clone", _DEEPEN)
    raise UserError(
        "revision-unknown", problem, "name a commit, branch or tag; `git fetch` brings a remote's"
    )


def export(revision: Revision, folder: Path, scratch: Path) -> None:
    """Write its files in the new `folder`, with those of each submodule that is checked out."""
    _export(revision.top, revision.commit, folder, scratch / "index")


def _export(repository: Path, commit: str, folder: Path, index: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    index.unlink(missing_ok=True)
    _must(repository, "read-tree", commit, GIT_INDEX_FILE=str(index))
    _must(repository, "checkout-index", "--all", f"--prefix={folder}/", GIT_INDEX_FILE=str(index))
    for name, pinned in submodules(repository, commit).items():
        if not _git(repository / name, "cat-file", "-e", f"{pinned}^{{commit}}").ok:
            message = f"the submodule {name} lacks the commit {pinned[:12]}, which that revision used"
            raise UserError(
                "revision-unknown", message, f"run `git fetch origin {pinned}` in {repository / name}"
            )
        _export(repository / name, pinned, folder / name, index)


def submodules(repository: Path, commit: str) -> dict[str, str]:
    """Path -> commit, of those that are checked out."""
    found = {}
    for line in _must(repository, "ls-tree", "-r", "-z", commit).split("\0"):
        details, _, name = line.partition("\t")
        if details.startswith(_SUBMODULE) and (repository / name / ".git").exists():
            found[name] = details.split()[2]
    return found


def changes(revision: Revision, exported: Path) -> Changes:
    """How the working tree differs from the revision, whose files are in `exported`."""
    top = revision.top
    listing = _must(
        top,
        "diff",
        "--name-status",
        "-z",
        "-M",
        "--no-ext-diff",
        "--ignore-submodules=none",
        revision.commit,
        "--",
    )
    fields = iter(listing.split("\0")[:-1])
    names = _must(top, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    renamed = {}
    for status in fields:
        names.append(next(fields))
        if status.startswith(("R", "C")):
            names.append(next(fields))
            renamed[names[-2]] = names[-1]
    files = {file for name in names for side in (top, exported) for file in _files_at(side, name)}
    return Changes(sorted(name for name in files if not _is_same(top / name, exported / name)), renamed)


def _files_at(top: Path, name: str) -> list[str]:
    """git names a submodule as a whole."""
    if not (top / name).is_dir() or (top / name).is_symlink():
        return [name]
    paths = (top / name).rglob("*")
    return [
        str(path.relative_to(top))
        for path in paths
        if path.is_file() and ".git" not in path.parts[len(top.parts) :]
    ]


def _is_same(new: Path, old: Path) -> bool:
    if new.is_symlink() or old.is_symlink():
        return new.is_symlink() and old.is_symlink() and new.readlink() == old.readlink()
    return new.is_file() and old.is_file() and filecmp.cmp(new, old, shallow=False)
