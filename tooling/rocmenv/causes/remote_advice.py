"""Advice for the machine that made a log, which need not be the one that reads it."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rocmenv.causes.installs import Install
from rocmenv.causes.setting import Setting
from rocmenv.toolchain.advice import Advice
from rocmenv.toolchain.model import Kind, Toolchain
from rocmenv.toolchain.packages import Packages, Source

WHEEL_ROOT = "set ROCM_PATH, ROCM_HOME and CMAKE_PREFIX_PATH to the output of `rocm-sdk path --root`"


@dataclass(frozen=True)
class _Remote(Advice):
    packages: Packages | None = None

    @cached_property
    def _packages(self) -> Packages | None:
        return self.packages

    def add_component(self, name: str) -> str:
        fix = super().add_component(name)
        if self.packages and self.packages.source == "wheel":
            return f"{fix}; {WHEEL_ROOT}"
        if self.packages and self.packages.manager is None and self.packages.source.startswith("amd"):
            apt, dnf = (Packages(self.packages.source, manager).name(name) for manager in ("apt", "dnf"))
            return f"{fix} ({apt} with apt, {dnf} with dnf)" if apt else fix
        return fix


@dataclass(frozen=True)
class Unplaced(Advice):
    """For a log that shows no install, and so may or may not be of this project's shell."""

    def add_component(self, name: str) -> str:
        fix = super().add_component(name)
        if self._packages is not None:
            return fix
        elsewhere = "if the log is from a machine or image with another ROCm"
        return f"{fix}; {elsewhere}, install {name}'s development package there"


def advice_for(setting: Setting) -> Advice | None:
    """None where the log shows no install, or this very shell's."""
    install = setting.install
    if install is None or (install.origin == "nix" and install.root == os.environ.get("ROCM_PATH")):
        return None
    kind: Kind = "prefix" if install.origin == "other" else install.origin
    version = ".".join(map(str, setting.release)) if setting.release else None
    toolchain = Toolchain(kind, Path(install.root), "the log", version, (), None, (), (), {})
    if install.origin == "nix":
        return _Remote(toolchain)
    return _Remote(toolchain, packages=Packages(_source(install), setting.package_manager))


def _source(install: Install) -> Source:
    match install.origin:
        case "wheel" | "windows" | "distro":
            return install.origin
        case "prefix":
            return "amd"
    return "tarball"
