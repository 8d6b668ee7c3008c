"""Which ROCm a command uses."""

import os
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.nix import nix_cli
from rocmenv.nix.shell import resolve
from rocmenv.project.root import find_flake
from rocmenv.toolchain import rocm_shell
from rocmenv.toolchain.model import Toolchain


def in_rocm_shell() -> bool:
    return bool(os.environ.get("ROCMENV_SHELL") or os.environ.get("ROCM_OVERLAY"))


def rocm_flake() -> Path | None:
    """The project's flake, unless it plainly has nothing to do with rocmenv."""
    flake = find_flake()
    return flake if flake and b"rocmenv" in (flake / "flake.nix").read_bytes() + _lock_of(flake) else None


def _lock_of(flake: Path) -> bytes:
    return (flake / "flake.lock").read_bytes() if (flake / "flake.lock").is_file() else b""


def choose(rocm_path: Path | None, user: resolve.User) -> Toolchain:
    """--rocm-path; else the rocm-shell that we are in; else the project's flake; else one on the machine."""
    if in_rocm_shell() and rocm_path is None:
        return rocm_shell.of_environment(os.environ, "this rocm-shell")
    from rocmenv.toolchain import discovery

    if rocm_path is not None:
        return discovery.at(rocm_path, "--rocm-path")
    flake = rocm_flake()
    if flake and nix_cli.available():
        env = resolve.environment(resolve.built(flake, user), user)
        return rocm_shell.of_environment(env, "the project's flake")
    if found := discovery.find():
        return found
    if flake:
        raise nix_cli.missing()
    # init leaves a flake that is there alone, so running it is not enough.
    first = "add the lines that `rocmenv init` prints to flake.nix" if find_flake() else "run `rocmenv init`"
    raise UserError(
        "rocm-not-found",
        "no ROCm was found: this is no rocm-shell, the project has no flake for one, and none is installed",
        f"{first} to get one through Nix, or give an install with --rocm-path",
    )
