"""The ROCm of each side."""

import functools
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.building.cache.work_folder import WorkFolder
from rocmenv.kinds.earlier import Earlier
from rocmenv.kinds.snapshot import Snapshot
from rocmenv.nix import nix_cli
from rocmenv.nix.shell import resolve
from rocmenv.project import revisions
from rocmenv.toolchain import choice, rocm_shell
from rocmenv.toolchain.model import Toolchain


class Rocms(NamedTuple):
    old: Toolchain
    new: Toolchain
    doubt: str | None = None


def of_flakes(then: Earlier, current: Toolchain, user: resolve.User, work: WorkFolder) -> Rocms:
    """Each side's own shell, where that is defined otherwise than in the working tree."""
    others = [side for side in (then, then.later) if side and side.had_another_shell()]
    flake = choice.rocm_flake() if others else None
    if flake is None or not flake.is_relative_to(then.revision.top):
        return Rocms(current, current)
    exported = {side: found for side in others if (found := _exported(side, flake, work))}
    if not exported:
        return Rocms(current, current)
    if not nix_cli.available():
        return Rocms(current, current, "the shell's definition has changed, and there is no Nix to build it")

    @functools.cache
    def of(side: Snapshot | None) -> Toolchain:
        if side is None:  # The shell that we are in may be from before the change.
            env = resolve.environment(resolve.built(flake, user), user)
            return rocm_shell.of_environment(env, "the project's flake")
        its_flake, its_root = exported[side]
        try:
            env = resolve.environment(resolve.built(its_flake, user), user, root=its_root, cwd=its_root)
        except UserError as error:
            message = f"the shell of {side.revision.name} cannot be had: {error.message}"
            fix = "give both sides a ROCm with --rocm-path and --base-rocm-path"
            raise UserError(error.code, message, fix) from error
        return rocm_shell.of_environment(env, f"the flake of {side.revision.name}")

    new, old = (of(side if side in exported else None) for side in (then.later, then))
    return Rocms(old, new)


def _exported(side: Snapshot, flake: Path, work: WorkFolder) -> tuple[Path, Path] | None:
    """The folders of its flake and its config, unless it had no flake of ours."""
    top = side.revision.top
    folder = work.hold(work.own_folder("flake", top))
    revisions.export_whole(side.revision, folder)
    its_flake, its_root = (folder / "tree" / path.relative_to(top) for path in (flake, side.tree.root))
    return (its_flake, its_root) if _is_rocm_flake(its_flake) else None


def _is_rocm_flake(folder: Path) -> bool:
    files = [folder / "flake.nix", folder / "flake.lock"]
    return files[0].is_file() and any(file.is_file() and b"rocmenv" in file.read_bytes() for file in files)
