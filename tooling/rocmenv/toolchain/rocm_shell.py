"""The toolchain of a rocm-shell."""

import os
from collections.abc import Mapping
from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.nix.overlay import manifest, plan, sentinel
from rocmenv.nix.shell import description
from rocmenv.toolchain.model import Toolchain


def _raise_why_none_can_be_made(env: Mapping[str, str]) -> None:
    """The hook could only print its failure. Met again here, it has a code and a fix."""
    if shell := description.of_environment(env):
        plan.make(manifest.load(Path(shell.manifest)))
        cache.folder("overlays")


def of_environment(env: Mapping[str, str], origin: str) -> Toolchain:
    overlay = Path(env.get("ROCM_OVERLAY", ""))
    if not env.get("ROCM_OVERLAY") or not overlay.is_dir():
        _raise_why_none_can_be_made(env)
        problem = (
            f"its overlay {overlay} is gone" if env.get("ROCM_OVERLAY") else "its hook could make no overlay"
        )
        raise UserError(
            "overlay-damaged", f"this is a rocm-shell, but {problem}", "run `rocmenv rebuild-overlay`"
        )
    # Left open for as long as we run: it tells `rocmenv gc` that the overlay is in use.
    os.open(overlay, os.O_RDONLY)
    record = sentinel.read(overlay)
    clr = record.components.get("clr") if record else None
    return Toolchain(
        kind="nix",
        root=overlay,
        origin=origin,
        version=clr.version if clr else None,
        clang=(str(overlay / "bin/clang++"),),
        hipcc=(str(overlay / "bin/hipcc"),),
        include_dirs=(overlay / "include",),
        lib_dirs=(overlay / "lib", overlay / "lib64"),
        # The shell's default arch would hide that a build does not take the one that it is given.
        env={name: value for name, value in env.items() if name != "ROCM_TARGET_LST"},
        shell=description.of_environment(env),
    )
