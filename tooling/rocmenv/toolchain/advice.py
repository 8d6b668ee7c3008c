"""Fixes that suit the system: a config edit under Nix, a package name elsewhere."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.gpu import archs, catalogue, releases, support
from rocmenv.nix.shell import description
from rocmenv.nix.shell.description import REENTER
from rocmenv.project.root import find_root
from rocmenv.toolchain import layout
from rocmenv.toolchain.model import Toolchain
from rocmenv.toolchain.packages import Packages, distro_ids

_REBUILD = "run `rocmenv rebuild-overlay`"


@dataclass(frozen=True)
class Advice:
    """With no toolchain, as for a log, it judges from the environment, the project and os-release."""

    toolchain: Toolchain | None = None
    sysroot: Path = Path("/")

    def missing_component(self, name: str) -> str:
        """The message, where the others are fixes."""
        if self._packages is None:
            return f"{name} is not in this shell"
        return f"{name} is not installed" + (f" in {self._install.root}" if self._install else "")

    def add_component(self, name: str) -> str:
        if self._packages is None:
            return self._add_under_nix(name)
        in_a_shell = f'in a rocm-shell, add "{name}" to components in rocmenv.toml'
        if self._install:
            return self._packages.add(name)
        # Nothing says which ROCm made the log, so give the name in AMD's repository too.
        amd = Packages("amd", self._packages.manager).name(name)
        elsewhere = f" ({amd} in AMD's repository)" if amd and amd != self._packages.name(name) else ""
        if amd and (since := Packages("amdrocm", self._packages.manager).name(name)) != amd:
            elsewhere += f", or install {since} for ROCm 7.14 and later"
        return f"{self._packages.add(name)}{elsewhere}; {in_a_shell}"

    def add_kernels(self, name: str, arch: str) -> str | None:
        """How to get a library's kernels for an arch: a package, or a later ROCm."""
        if self._install is None or self._packages is None:
            return self.later_release(name, arch)
        if support.of(name, arch, self._install.release) in ("no", "partly"):
            return self.later_release(name, arch)
        # A generic target has no package; each of its processors has.
        members = archs.processors(arch)
        return self._packages.add_kernels(members[0] if len(members) == 1 else "<arch>")

    def later_release(self, name: str, arch: str) -> str | None:
        """The release that adds the arch to a component, where the one in use lacks it."""
        in_use = self._install.release if self._install else releases.BASELINE
        needed = support.needed_release(name, arch, in_use)
        return f"use ROCm {releases.shown(needed)} or later" if needed else None

    def add_other(self, name: str) -> str:
        """For a header, library or CMake package that is not ROCm's."""
        if self._packages:
            return f"install the development package that has {name}"
        if attribute := catalogue.other_package_of(name):
            return f'add packages = ["{attribute}"] to rocmenv.toml, above its first table, then {_REBUILD}'
        return f"if {name} is from another package, add its name in nixpkgs to `packages` in rocmenv.toml"

    def replace_component(self, name: str) -> str:
        if self._packages:
            return self._packages.replace(name)
        if self._shell and name in self._shell.overrides:
            return f"fix the copy in {self._shell.overrides[name]}, or point [overrides] at a working one"
        return f'point [overrides] in rocmenv.toml at a working copy, as in {name} = "../{name}/install"'

    def _add_under_nix(self, name: str) -> str:
        shell = self._shell
        if shell and name in catalogue.with_needs([*shell.components, *shell.overrides]):
            return (
                f"this shell should have {name}: {_REBUILD} to repair its overlay, "
                "and configure any older build folder again with `cmake --fresh`"
            )
        if shell and not shell.from_config:
            return f'add "{name}" to components where flake.nix calls mkRocmShell, then {_REBUILD}'
        if name in self._configured:
            return f"rocmenv.toml already lists {name}: {_REBUILD}, then {REENTER}"
        return f'add "{name}" to components in rocmenv.toml, then {_REBUILD}'

    @cached_property
    def _shell(self) -> description.Description | None:
        return self.toolchain.shell if self.toolchain else description.of_environment(os.environ)

    @cached_property
    def _configured(self) -> list[str]:
        """The components of the config as it is on disk now."""
        from rocmenv.project import config

        try:
            found = config.find()
        except (UserError, OSError):
            return []
        return catalogue.with_needs([*found.components, *found.overrides]) if found else []

    @cached_property
    def _install(self) -> Toolchain | None:
        """The ROCm that a command would use here, short of asking Nix. None stands for a rocm-shell too."""
        if self.toolchain or self._has_rocm_shell:
            return self.toolchain
        from rocmenv.toolchain import discovery

        try:
            return discovery.find(sysroot=self.sysroot)
        except UserError:
            return None

    @cached_property
    def _has_rocm_shell(self) -> bool:
        from rocmenv.toolchain import choice

        try:
            return choice.in_rocm_shell() or choice.rocm_flake() is not None
        except (UserError, OSError):
            return False

    @cached_property
    def _packages(self) -> Packages | None:
        """None under a rocm-shell."""
        if install := self._install:
            is_ours = install.kind == "nix" or layout.is_overlay(install.root)
            return None if is_ours else Packages.of(install.kind, install.root, self.sysroot)
        if self._has_rocm_shell or _has_config():
            return None
        return Packages.of("nix" if "nixos" in distro_ids(self.sysroot) else "distro", None, self.sysroot)


def _has_config() -> bool:
    try:
        return find_root() is not None
    except UserError:
        return False
