"""The ROCm of each side."""

from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.building.cache.work_folder import WorkFolder
from rocmenv.kinds.earlier import Earlier
from rocmenv.nix import nix_cli
from rocmenv.nix.shell import resolve
from rocmenv.project import revisions
from rocmenv.project.config import Config
from rocmenv.toolchain import choice, rocm_shell
from rocmenv.toolchain.model import Toolchain


class Rocms(NamedTuple):
    old: Toolchain
    new: Toolchain
    doubt: str | None = None


def of_flakes(
    then: Earlier, config: Config, current: Toolchain, user: resolve.User, work: WorkFolder
) -> Rocms:
    """Each side's own shell, where the change has touched what defines it."""
    top = then.revision.top
    if not then.had_another_shell():
        return Rocms(current, current)
    flake = choice.rocm_flake()
    if flake is None or not flake.is_relative_to(top):
        return Rocms(current, current)
    folder = work.hold(work.own_folder("flake", top))
    revisions.export_whole(then.revision, folder)
    old_flake, old_root = (folder / "tree" / path.relative_to(top) for path in (flake, config.root))
    if not _is_rocm_flake(old_flake):
        return Rocms(current, current)
    if not nix_cli.available():
        return Rocms(current, current, "the shell's definition has changed, and there is no Nix to build it")
    # The shell that we are in may be from before the change.
    new = rocm_shell.of_environment(
        resolve.environment(resolve.built(flake, user), user), "the project's flake"
    )
    try:
        env = resolve.environment(resolve.built(old_flake, user), user, root=old_root, cwd=old_root)
    except UserError as error:
        message = f"the shell of {then.revision.name} cannot be had: {error.message}"
        fix = "give both sides a ROCm with --rocm-path and --base-rocm-path"
        raise UserError(error.code, message, fix) from error
    return Rocms(rocm_shell.of_environment(env, f"the flake of {then.revision.name}"), new)


def _is_rocm_flake(folder: Path) -> bool:
    files = [folder / "flake.nix", folder / "flake.lock"]
    return files[0].is_file() and any(file.is_file() and b"rocmenv" in file.read_bytes() for file in files)
