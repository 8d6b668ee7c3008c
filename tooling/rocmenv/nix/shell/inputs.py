"""The files that define a shell. Nix cannot say what it read, so this is a rule, and `watch` extends it."""

import hashlib
import os
from pathlib import Path

from rocmenv.project import git
from rocmenv.project.root import CONFIG_NAME, find_root


def defining(flake: Path, watch: list[str]) -> list[str]:
    """Absolute, or relative to `flake`. Some may not exist."""
    root = find_root() or flake
    tracked = git.list_files(flake, "--", ":/*.nix", ":/*flake.lock", f":/*{CONFIG_NAME}")
    always = [str(flake / "flake.nix"), str(flake / "flake.lock"), str(root / CONFIG_NAME)]
    return [*sorted(_walk(flake) if tracked is None else tracked), *always, *_watched(root, watch)]


def fingerprint(flake: Path, watch: list[str], *, with_targets: bool = True) -> str:
    """A hash of the names and content of the .nix files, the locks, the config and what `watch` matches.

    Without the config's targets, which Nix does not read, it is slower to make and changes less often.
    """
    digest = hashlib.sha256()
    for name in defining(flake, watch):
        try:
            with open(os.path.join(flake, name), "rb") as file:
                if with_targets or os.path.basename(name) != CONFIG_NAME:
                    content = hashlib.file_digest(file, "sha256").digest()
                else:
                    content = _without_targets(file.read())
        except OSError:
            content = b"absent"
        digest.update(os.fsencode(name) + b"\0" + content)
    return digest.hexdigest()


def _without_targets(config: bytes) -> bytes:
    import tomllib

    try:
        keys = tomllib.loads(config.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return config
    return repr(
        {key: value for key, value in keys.items() if key not in ("target", "diff", "tuning", "exclude")}
    ).encode()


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
