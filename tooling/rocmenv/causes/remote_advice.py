"""Advice for the machine that made a log, which need not be the one that reads it."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rocmenv.causes.installs import Install
from rocmenv.causes.log_origin import LogOrigin
from rocmenv.toolchain.advice import Advice
from rocmenv.toolchain.model import Kind, Toolchain
from rocmenv.toolchain.packages import Packages

WHEEL_ROOT = "set ROCM_PATH, ROCM_HOME and CMAKE_PREFIX_PATH to the output of `rocm-sdk path --root`"
_SPLIT = (7, 13)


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
            apt, dnf = (replace(self.packages, manager=manager).name(name) for manager in ("apt", "dnf"))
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


def advice_for(origin: LogOrigin) -> Advice | None:
    """None where the log shows no install, or this very shell's."""
    install = origin.install
    if install is None or (install.origin == "nix" and install.root == os.environ.get("ROCM_PATH")):
        return None
    kind: Kind = "prefix" if install.origin == "other" else install.origin
    version = ".".join(map(str, origin.release)) if origin.release else None
    toolchain = Toolchain(kind, Path(install.root), "the log", version, (), None, (), (), {})
    if install.origin == "nix":
        return _Remote(toolchain)
    return _Remote(toolchain, packages=_packages(install, origin))


def _packages(install: Install, origin: LogOrigin) -> Packages:
    manager = origin.package_manager
    match install.origin:
        case "wheel" | "windows" | "distro":
            return Packages(install.origin, manager)
        case "prefix" if "/core-" in install.root:
            return Packages("amdrocm", manager, ".".join(map(str, install.release or ())))
        case "prefix":
            return Packages("amd", manager)
    return Packages("tarball", manager)


def kernel_package(origin: LogOrigin, arch: str | None) -> str | None:
    """How to get an arch's kernels, if the log's ROCm has them as a package of their own."""
    install, rocm = origin.install, origin.release
    if install and install.origin == "prefix" and "/core-" in install.root:
        packages = _packages(install, origin)
        fix = replace(packages, manager=packages.manager or "apt").add_kernels(arch or "<arch>")
    elif (install and install.origin == "wheel") or (rocm and rocm >= _SPLIT and "+rocm" in origin.text):
        name = arch or "<arch>"
        fix = f"{Packages('wheel', None).add_kernels(name)}, and for PyTorch install torch[device-{name}]"
    else:
        return None
    return None if rocm and rocm < _SPLIT else f"this ROCm has a package of kernels for each arch: {fix}"
