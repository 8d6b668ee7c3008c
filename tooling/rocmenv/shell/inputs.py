"""The files that define a shell. Nix cannot say what it read, so this is a rule, and `watch` extends it."""

import hashlib
import os
from pathlib import Path

from rocmenv.project import git
from rocmenv.project.root import CONFIG_NAME, find_root


def fingerprint(flake: Path, watch: list[str]) -> str:
    """A hash of the names and content of the .nix files, the locks, the config and what `watch` matches."""
    root = find_root() or flake
    tracked = git.list_files(flake, "--", ":/*.nix", ":/*flake.lock", f":/*{CONFIG_NAME}")
    names = _walk(flake) if tracked is None else tracked
    always = [str(flake / "flake.nix"), str(flake / "flake.lock"), str(root / CONFIG_NAME)]
    digest = hashlib.sha256()
    for name in [*sorted(names), *always, *_watched(root, watch)]:
        try:
            with open(os.path.join(flake, name), "rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
        except OSError:
            content = b"absent"
        digest.update(os.fsencode(name) + b"\0" + content)
    return digest.hexdigest()


def _walk(top: Path) -> list[str]:
    found = []
    for folder, folders, files in os.walk(top):
        folders[:] = [name for name in folders if name not in (".git", ".direnv")]
        wanted = (name for name in files if name.endswith((".nix", "flake.lock", CONFIG_NAME)))
        found += [os.path.join(folder, name) for name in wanted]
    return found


def _watched(root: Path, patterns: list[str]) -> list[str]:
    if not patterns:
        return []
    from rocmenv.project.globs import expand

    return [str(path) for path in expand(root, [form for p in patterns for form in (p, f"{p}/**")])]
