"""Which system the fixes are for. The log may be from anywhere; the user is here."""

import os

from rocmenv.errors import UserError
from rocmenv.toolchain import choice, discovery, rocm_shell
from rocmenv.toolchain.advice import Advice


def advice_here() -> Advice:
    """As `choice.choose`, but it never calls Nix, and having no ROCm is no error."""
    try:
        if choice.in_rocm_shell():
            return Advice(rocm_shell.of_environment(os.environ, "this rocm-shell"))
        return Advice(None if choice.rocm_flake() else discovery.find())
    except (UserError, OSError):
        return Advice()
