"""An earlier revision of the project. Nothing here writes to the user's repository."""

import os
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import process
from rocmenv.base.errors import UserError
from rocmenv.project import files
from rocmenv.project.git import outside_a_hook
from rocmenv.project.sandbox import view
from rocmenv.project.sandbox.tree import Changes, differences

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


class Export(NamedTuple):
    changes: Changes
    """What turns the working tree into the revision. Today's ignored files stay."""
    files: list[str]
    """Those that are changed, added, deleted or untracked today, relative to the top of the repository."""
    renamed: dict[str, str]
    """Old name -> new."""


def _git(folder: Path, *arguments: str, stdin: str = "", **variables: str) -> process.Result:
    inherited = outside_a_hook()  # We ask submodules too.
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    return process.run(
        ["git", *settings, *arguments],
        cwd=folder,
        env=inherited | _VARIABLES | variables,
        stdin=stdin,
        timeout=3600,
    )


def _must(folder: Path, *arguments: str, stdin: str = "", **variables: str) -> str:
    result = _git(folder, *arguments, stdin=stdin, **variables)
    if not result.ok:
        message = f"`git {arguments[0]}` failed in {folder}: {' '.join(result.stderr.split())}"
        raise UserError("revision-unknown", message, "run it in a git repository, with git on PATH")
    return result.stdout


def top_of(folder: Path) -> Path:
    return Path(os.path.normpath(folder / _must(folder, "rev-parse", "--show-cdup").rstrip("\n")))


def resolve(root: Path, name: str) -> Revision:
    """`name` is a commit, or as "main..." the commit at which HEAD left that branch."""
    base, tip = resolve_range(root, name.removesuffix("HEAD") if name.endswith("...HEAD") else name)
    if tip:
        message = f'"{name}" is a range, and only the working tree can be built'
        raise UserError("usage", message, 'give one revision, or "main..." for where this branch left main')
    return base._replace(name=name)


def resolve_range(root: Path, text: str) -> tuple[Revision, Revision | None]:
    """The two sides of A, A..B or A...B, as git reads them. Without B, the second is the working tree."""
    top = top_of(root)
    first, dots, second = text.partition("..." if "..." in text else "..")
    base = _commit(top, first or ("HEAD" if dots else ""))
    tip = _commit(top, second) if second else None
    if dots == "...":
        found = _git(top, "merge-base", base.commit, tip.commit if tip else "HEAD")
        problem = f"{base.name} and {second or 'HEAD'} have no common commit"
        base = _found(top, found, f"{first}...", problem)
    return base, tip


def renamed(old: Revision, new: Revision) -> dict[str, str]:
    """Old name -> new."""
    options = ["--name-status", "-z", "-M", "--diff-filter=R", "--no-ext-diff"]
    fields = _lines(old.top, "diff", *options, old.commit, new.commit, "--")
    return dict(zip(fields[1::3], fields[2::3], strict=True))


def absent_submodules(old: Revision, new: Revision | None) -> list[Path]:
    """Those that differ between two revisions, or one and the working tree, and are not checked out."""
    commits = [each.commit for each in (old, new) if each]
    fields = _lines(
        old.top, "diff", "--raw", "-z", "--no-renames", "--ignore-submodules=none", *commits, "--"
    )
    changed = (
        old.top / name for how, name in zip(fields[::2], fields[1::2], strict=True) if _SUBMODULE in how[:14]
    )
    return [path for path in changed if not (path / ".git").exists()]


def _commit(top: Path, name: str) -> Revision:
    found = _git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    return _found(top, found, name, f'git knows no revision "{name}"')


def _found(top: Path, found: process.Result, name: str, problem: str) -> Revision:
    if found.ok:
        return Revision(top, found.stdout.strip(), name)
    if _git(top, "rev-parse", "--is-shallow-repository").stdout.strip() == "true":
        raise UserError("revision-unknown", f"{problem} in this shallow clone", _DEEPEN)
    raise UserError(
        "revision-unknown", problem, "name a commit, branch or tag; `git fetch` brings a remote's"
    )


def export(revision: Revision, folder: Path) -> Export:
    """Write in the empty `folder` those of its files that may differ from today's, and compare them."""
    top, kept = str(revision.top), view.below(folder / "files", revision.top)
    added: set[str] = set()
    renamed = _export(revision.top, revision.commit, Path(kept), folder / "index", added)
    written = dict(differences(kept, top, lambda _: False).written)
    changed = {*added, *(path for path, at in written.items() if os.path.islink(at) or not os.path.isdir(at))}
    if (revision.top / ".git").is_dir():  # For a build that asks git for its files.
        written[os.path.join(top, ".git/index")] = str(folder / "index")
    names = sorted(Path(path).relative_to(top).as_posix() for path in changed)
    return Export(Changes(written, _with_emptied_folders(added, written)), names, renamed)


def export_whole(revision: Revision, folder: Path) -> None:
    """Make the empty `folder` a repository of its files, less those of submodules, for Nix to read."""
    index = str(folder / "index")
    _must(revision.top, "read-tree", revision.commit, GIT_INDEX_FILE=index)
    _must(revision.top, "checkout-index", "--all", f"--prefix={folder}/tree/", GIT_INDEX_FILE=index)
    _must(folder / "tree", "init", "-q")
    _must(folder / "tree", "add", "--all", "--force", "--intent-to-add")


def _export(repository: Path, commit: str, folder: Path, index: Path, added: set[str]) -> dict[str, str]:
    """`added` gets the files that only the working tree has. Returns those that were renamed."""
    entries = (line.partition("\t") for line in _lines(repository, "ls-tree", "-r", "-z", commit))
    then = {name: details.split() for details, _, name in entries}
    names, renamed = _suspects(repository, commit)
    inner = {name: pinned for name, (mode, _, pinned) in then.items() if mode == _SUBMODULE}
    for name, pinned in inner.items():
        if not (repository / name / ".git").exists():
            continue
        if not _git(repository / name, "cat-file", "-e", f"{pinned}^{{commit}}").ok:
            message = f"the submodule {name} lacks the commit {pinned[:12]}, which that revision used"
            raise UserError(
                "revision-unknown", message, f"run `git fetch origin {pinned}` in {repository / name}"
            )
        _export(repository / name, pinned, folder / name, index, added)
    folder.mkdir(parents=True, exist_ok=True)
    index.unlink(missing_ok=True)
    _must(repository, "read-tree", commit, GIT_INDEX_FILE=str(index))
    wanted = "".join(f"{name}\0" for name in names if name in then and name not in inner)
    checkout = ["checkout-index", "--stdin", "-z", f"--prefix={folder}/"]
    _must(repository, *checkout, stdin=wanted, GIT_INDEX_FILE=str(index))
    paths = (os.path.normpath(repository / name) for name in names if name not in then)
    for path in filter(os.path.lexists, paths):
        # git names a repository within this one as a whole.
        added.update(files.own(Path(path)) if os.path.isdir(path) and not os.path.islink(path) else [path])
    return renamed


def _lines(repository: Path, *arguments: str) -> list[str]:
    return _must(repository, *arguments).split("\0")[:-1]


def _suspects(repository: Path, commit: str) -> tuple[set[str], dict[str, str]]:
    """The names that may differ between the commit and the working tree, and those that were renamed."""
    options = ["--name-status", "-z", "-M", "--no-ext-diff", "--ignore-submodules=none"]
    fields = iter(_lines(repository, "diff", *options, commit, "--"))
    names = set(_lines(repository, "ls-files", "-z", "--others", "--exclude-standard"))
    # git does not look at a file that is marked assume-unchanged or skip-worktree.
    marked = {line[2:]: line[0] for line in _lines(repository, "ls-files", "-z", "-v") if line[0] != "H"}
    names.update(marked)
    renamed = {}
    for status in fields:
        names.add(name := next(fields))
        if status.startswith(("R", "C")):
            renamed[name] = next(fields)
            names.add(renamed[name])
    # What a sparse checkout leaves out has not been removed.
    outside = {
        name for name, mark in marked.items() if mark in "Ss" and not os.path.lexists(repository / name)
    }
    return names - outside, renamed


def _with_emptied_folders(added: set[str], written: dict[str, str]) -> frozenset[str]:
    """`added`, with a folder in place of its files where the revision has nothing in it."""
    gone, needed = set(added), {str(folder) for path in written for folder in Path(path).parents}
    folders = {str(folder) for path in added for folder in Path(path).parents} - needed
    for folder in sorted(folders, key=len, reverse=True):
        inside = {entry.path for entry in files.entries(folder).values()}
        if inside and inside <= gone:
            gone = gone - inside | {folder}
    return frozenset(gone)
