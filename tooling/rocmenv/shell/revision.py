"""The rocm-shell of an earlier revision of the project."""

import os
from collections.abc import Sequence
from pathlib import Path

from rocmenv.base import process
from rocmenv.project import globs
from rocmenv.project.config import Config
from rocmenv.shell import resolve

_SHELL_KEYS = {"components", "packages", "cuda_compat", "overrides"}


def differs(changed: Sequence[str], top: Path, today: Config | None, then: Config | None) -> bool:
    """Whether files that define the shell have changed. `changed` are relative to `top`."""
    if today is None or then is None:
        return False
    if today.model_dump(include=_SHELL_KEYS) != then.model_dump(include=_SHELL_KEYS):
        return True
    # A lock that the first `nix develop` has just written pins what was in use before, too.
    had_a_lock = any((folder / "flake.lock").exists() for folder in (then.root, *then.root.parents[:8]))
    return any(
        name.endswith(".nix")
        or (os.path.basename(name) == "flake.lock" and had_a_lock)
        or globs.is_excluded(today.root, top / name, today.watch)
        for name in changed
    )


def environment(flake: Path, top: Path, root: Path, user: resolve.User) -> dict[str, str]:
    """Inside the shell of `flake`, which lies with the project `root` in the exported revision `top`."""
    # Without a repository of its own, Nix would take one above the cache, or copy only the flake's folder.
    if not (top / ".git").exists():
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        for arguments in (["init", "-q"], ["add", "--all", "--force", "--intent-to-add"]):
            process.run(["git", *arguments], cwd=top, env=env, timeout=600)
    return resolve.environment(resolve.built(flake, user), user, root=root)
