"""ROCm installs outside Nix."""

from pathlib import Path

from rocmenv.errors import UserError
from rocmenv.toolchain.model import Toolchain


def at(root: Path, origin: str) -> Toolchain:
    raise UserError("rocm-not-found", f"{root} ({origin}): only a rocm-shell's ROCm can be used")


def find() -> Toolchain | None:
    return None
