"""The release of the ROCm in use, for the commands that need none and must not wait for Nix."""

import os

from rocmenv.base.errors import UserError
from rocmenv.gpu import releases
from rocmenv.toolchain import choice, discovery, rocm_shell


def release() -> releases.Release | None:
    """None with no ROCm, and outside the shell of a project that has one: only Nix knows its release."""
    try:
        if choice.in_rocm_shell():
            return releases.parse(rocm_shell.of_environment(os.environ, "this rocm-shell").version)
        found = None if choice.rocm_flake() else discovery.find()
    except (UserError, OSError):
        return None
    return releases.parse(found.version) if found else None
