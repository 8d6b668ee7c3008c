"""The ROCm that `init` tries builds with. Under Nix it is a shell of its own, which can grow."""

import os
import shutil
import tempfile
from pathlib import Path

import tomlkit

from rocmenv.base.errors import UserError
from rocmenv.jobs.init.needs import Needs
from rocmenv.nix import nix_cli
from rocmenv.nix.shell import resolve
from rocmenv.project.root import CONFIG_NAME
from rocmenv.toolchain import choice, discovery, rocm_shell
from rocmenv.toolchain.model import Toolchain


class Shells:
    def __init__(
        self,
        root: Path,
        given: Needs,
        overrides: dict[str, str],
        flake: str,
        rocm_path: Path | None,
        user: resolve.User,
    ) -> None:
        """Each shell has what is `given`. `flake` is a flake.nix for the config beside it, or ""."""
        self._given, self._overrides = given, overrides
        self._root, self._flake, self._user = root, flake, user
        self._has_nix = bool(flake) and rocm_path is None and nix_cli.available()
        self._at_hand = discovery.at(rocm_path, "--rocm-path") if rocm_path else None
        self._made: dict[Needs, Toolchain] = {}

    def having(self, needs: Needs, archs: list[str]) -> Toolchain:
        """With no Nix, the ROCm at hand, whatever it has."""
        needs = needs.joined(self._given)
        at_hand = self._at_hand = self._at_hand or self._find()
        if at_hand and (not self._has_nix or _offers(at_hand).covers(needs)):
            return at_hand
        if not self._has_nix:
            raise UserError("rocm-not-found", "there is no ROCm, and no Nix to get one", "give --rocm-path")
        if needs not in self._made:
            self._made[needs] = self._make(needs, archs)
        return self._made[needs]

    def _find(self) -> Toolchain | None:
        if choice.in_rocm_shell():
            return rocm_shell.of_environment(os.environ, "this rocm-shell")
        return None if self._has_nix else discovery.find()

    def _make(self, needs: Needs, archs: list[str]) -> Toolchain:
        names = ", ".join(sorted(needs.components | needs.packages))
        question = f"Nix will download a ROCm shell{f' with {names}' if names else ''}, unless it has it."
        if not self._user.agrees(f"{question} That can be several GB."):
            raise UserError("usage", "the download of a shell was declined")
        settings = {
            "archs": archs,
            "components": sorted(needs.components),
            "packages": sorted(needs.packages),
            "cuda_compat": needs.cuda_compat,
            "overrides": self._overrides,
        }
        with tempfile.TemporaryDirectory(prefix="rocmenv-init-") as name:
            folder = Path(name).resolve()
            (folder / "flake.nix").write_text(self._flake, encoding="utf-8", errors="replace")
            (folder / CONFIG_NAME).write_text(tomlkit.dumps(settings), encoding="utf-8")
            if self._is_the_projects() and (lock := self._root / "flake.lock").is_file():
                shutil.copyfile(lock, folder / lock.name)
            env = resolve.environment(resolve.built(folder, self._user), self._user, root=self._root)
        return rocm_shell.of_environment(env, "the new flake")

    def _is_the_projects(self) -> bool:
        own = self._root / "flake.nix"
        return own.is_file() and own.read_text("utf-8", "replace") == self._flake


def _offers(toolchain: Toolchain) -> Needs:
    if shell := toolchain.shell:
        return Needs(
            frozenset([*shell.components, *shell.overrides]), frozenset(shell.packages), shell.cuda_compat
        )
    return Needs()
