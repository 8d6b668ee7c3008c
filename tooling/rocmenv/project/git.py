"""What git tracks, which is all that a git flake can see."""

import os
from collections.abc import Mapping
from pathlib import Path

from rocmenv.base import process


def in_repository(folder: Path) -> bool:
    return any(os.path.exists(parent / ".git") for parent in (folder, *folder.parents))


def list_files(folder: Path, *arguments: str) -> list[str] | None:
    """`git ls-files` in `folder`, or None outside a repository or without git."""
    if not in_repository(folder):
        return None
    result = process.run(["git", "ls-files", "-z", *arguments], cwd=folder, timeout=60)
    return result.stdout.split("\0")[:-1] if result.ok else None


def intend_to_add(folder: Path, names: list[str]) -> process.Result:
    """Make files visible to Nix without staging their content, even if git ignores them."""
    return process.run(["git", "add", "--intent-to-add", "--force", "--", *names], cwd=folder, timeout=60)


def remote_url(folder: Path) -> str | None:
    """The URL that the current branch is fetched from, else origin's."""
    result = process.run(["git", "ls-remote", "--get-url"], cwd=folder, timeout=60)
    return result.stdout.strip() if result.ok else None


def why_it_fails(folder: Path) -> str:
    """git's own words, where `list_files` gave None inside a repository."""
    result = process.run(["git", "ls-files", "--", ".git"], cwd=folder, timeout=60)
    return " ".join(result.stderr.split()) or "it gave no answer"


def empty_submodules(folder: Path) -> list[str]:
    """Those that are not checked out."""
    staged = list_files(folder, "--stage") if (folder / ".gitmodules").is_file() else None
    names = [line.partition("\t")[2] for line in staged or () if line.startswith("160000 ")]
    return [name for name in names if not any((folder / name).glob("*"))]


def share_commits(project: Path, copy: Path) -> None:
    """Make `copy` a repository of its own, with the commits and index of `project`, which it only reads."""
    own, env = str(copy / ".git"), outside_a_hook()
    clone = ["git", "clone", "--quiet", "--shared", "--bare", "--", str(project), own]
    if not process.run(clone, env=env, timeout=60).ok:
        return
    staged = process.run(["git", "ls-files", "--stage", "-z"], env=env, cwd=project, timeout=60).stdout
    for words in ("config core.bare false", "update-index -z --index-info", "update-index -q --refresh"):
        process.run(["git", "--git-dir", own, *words.split()], env=env, cwd=copy, stdin=staged, timeout=60)


def outside_a_hook(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """`environment`, less the variables by which a hook is tied to its own repository and index."""
    tied = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    return {name: value for name, value in environment.items() if name not in tied}
