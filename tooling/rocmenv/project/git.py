"""What git tracks, which is all that a git flake can see."""

import os
from collections.abc import Mapping
from pathlib import Path

from rocmenv.base import process
from rocmenv.project.file_types import kind_of


def top_of(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")), None)


def in_repository(folder: Path) -> bool:
    return top_of(folder) is not None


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


def outside_a_hook(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """`environment`, less the variables by which a hook is tied to its own repository and index."""
    tied = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    return {name: value for name, value in environment.items() if name not in tied}


def uncommitted(top: Path) -> set[str]:
    """The C and C++ files of the repository at `top` that are edited or new. Empty if git cannot say."""
    if not in_repository(top):
        return set()
    argv = ["git", "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uall"]
    result = process.run([*argv, "--ignore-submodules"], cwd=top, env=outside_a_hook(), timeout=60)
    names = (entry[3:] for entry in result.stdout.split("\0")[:-1])
    return {os.path.join(top, name) for name in names if kind_of(name) in ("source", "header")}
