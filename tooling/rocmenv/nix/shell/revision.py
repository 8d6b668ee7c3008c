"""Whether an earlier revision of the project had another rocm-shell."""

import os
from collections.abc import Sequence
from pathlib import Path

from rocmenv.project import globs
from rocmenv.project.config import Config

_SHELL_KEYS = {"components", "packages", "cuda_compat", "overrides"}


def differs(
    changed: Sequence[str], top: Path, today: Config | None, then: Config | None, had_a_lock: bool
) -> bool:
    """Whether files that define the shell have changed. `changed` are relative to `top`."""
    if today is None or then is None:
        return False
    if today.model_dump(include=_SHELL_KEYS) != then.model_dump(include=_SHELL_KEYS):
        return True
    # A lock that the first `nix develop` has just written pins what was in use before, too.
    return any(
        name.endswith(".nix")
        or (os.path.basename(name) == "flake.lock" and had_a_lock)
        or globs.is_excluded(today.root, top / name, today.watch)
        for name in changed
    )
