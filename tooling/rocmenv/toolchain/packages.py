"""How to install a part of ROCm on a system without Nix: its package's name, and the command."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from rocmenv.gpu.catalogue import COMPONENTS
from rocmenv.toolchain import owner
from rocmenv.toolchain.model import Kind

Source = Literal["amd", "amdrocm", "distro", "wheel", "tarball", "windows", "nixpkgs"]
"""AMD's repositories are "amd" up to ROCm 7.2, and "amdrocm", with other names, since 7.14."""

_MANAGERS = {
    "debian": "apt",
    "ubuntu": "apt",
    "fedora": "dnf",
    "rhel": "dnf",
    "centos": "dnf",
    "azurelinux": "dnf",
    "suse": "zypper",
    "opensuse": "zypper",
    "sles": "zypper",
    "arch": "pacman",
}
_INSTALL = {"apt": "apt install", "dnf": "dnf install", "zypper": "zypper install", "pacman": "pacman -S"}
_REINSTALL = {
    "apt": "apt install --reinstall",
    "dnf": "dnf reinstall",
    "zypper": "zypper install --force",
    "pacman": "pacman -S",
}
_ARCH_NAMES = {"miopen": "miopen-hip", "composable_kernel": "composable-kernel", "rocm-smi": "rocm-smi-lib"}
_AMD_WHOLE_PACKAGES = {"rocm-smi": "rocm-smi-lib", "half": "half"}
_PIP = 'run `pip {} "rocm[{}]"` with the index that this ROCm came from, then `rocm-sdk init`'
_DISTRO_COMPILER = {"apt": "hipcc", "dnf": "rocm-hip-devel", "zypper": "rocm-hip-devel"}


def distro_ids(sysroot: Path = Path("/")) -> list[str]:
    """The system's ID from os-release, then those that it is like."""
    for name in ("etc/os-release", "usr/lib/os-release"):
        try:
            text = (sysroot / name).read_text(encoding="utf-8", errors="replace")
        except OSError:
            continue
        fields = dict(re.findall(r"(?m)^(ID|ID_LIKE)=(.*)$", text))
        return re.findall(r"[\w.-]+", f"{fields.get('ID', '')} {fields.get('ID_LIKE', '')}".lower())
    return []


@dataclass(frozen=True)
class Packages:
    source: Source
    manager: str | None
    release: str = ""
    """What the names of this install's amdrocm packages end in, such as "10.0"."""

    @classmethod
    def of(cls, kind: Kind, root: Path | None, sysroot: Path = Path("/")) -> Self:
        manager = next((_MANAGERS[name] for name in distro_ids(sysroot) if name in _MANAGERS), None)
        source: Source = "amd" if kind == "prefix" else "nixpkgs" if kind == "nix" else kind
        if root is None and sys.platform == "win32":
            source = "windows"
        elif root and kind != "wheel" and os.path.isdir(root / "share/therock"):
            # Packages and tarballs have the same files, in the same places.
            release = owner.amdrocm_release(root / "share/therock", manager, sysroot)
            return cls("tarball", manager) if release is None else cls("amdrocm", manager, release)
        elif root and os.path.isdir(root / "nix-support"):
            source = "nixpkgs"
        return cls(source, manager)

    def name(self, component: str) -> str | None:
        """The package with the component's headers, if we know of one."""
        known = COMPONENTS.get(component)
        if self.manager == "pacman":
            return _ARCH_NAMES.get(component, component)
        if self.manager is None or known is None:
            return None
        suffix = "-dev" if self.manager == "apt" else "-devel"
        if self.source == "amdrocm":
            return self._amdrocm(known.amdrocm) if known.amdrocm else None
        if self.source == "amd":
            return known.amd + suffix if known.amd else _AMD_WHOLE_PACKAGES.get(component)
        return known.debian if self.manager == "apt" else component + suffix

    def _amdrocm(self, name: str) -> str:
        """With its release, a package goes beside this install's others, and not into the newest."""
        if self.manager != "apt":
            name = re.sub(r"-dev$", "-devel", name)
        return name + self.release

    def add_kernels(self, arch: str) -> str | None:
        """None where the kernels are part of each library's own package."""
        if self.source == "wheel":
            return _PIP.format("install", f"device-{arch}")
        if self.source == "amdrocm" and self.manager:
            return f"run `sudo {_INSTALL[self.manager]} amdrocm{self.release}-{arch}`"
        if self.source == "tarball":
            return f"use the TheRock tarball of {arch}'s family, or the multiarch one"
        return None

    def add(self, component: str) -> str:
        match self.source:
            case "wheel":
                return _PIP.format("install", "libraries,devel") + "; the extra device-<arch> has the kernels"
            case "tarball":
                return f"unpack a TheRock tarball that has {component} for these archs, or install it there"
            case "windows":
                return (
                    "run the HIP SDK's installer again, and choose the libraries' development files; "
                    f"if it has no {component}, use TheRock's wheels"
                )
            case "nixpkgs":
                return f'run `rocmenv init`, then add "{component}" to components in rocmenv.toml'
        if self.manager and (package := self.name(component)):
            return f"run `sudo {_INSTALL[self.manager]} {package}`"
        return f"install the development package of {component} from {self._repository}"

    def replace(self, component: str) -> str:
        match self.source:
            case "wheel":
                return _PIP.format("install --force-reinstall", "libraries,devel")
            case "tarball":
                return "unpack the whole tarball again, into an empty folder"
            case "windows":
                return "repair the HIP SDK with its installer"
            case "nixpkgs":
                return f"run `rocmenv init`, then point [overrides] in rocmenv.toml at a working {component}"
        otherwise = f"build the {component} that matches this ROCm, and put its include folder first"
        if self.manager and (package := self.name(component)):
            return f"run `sudo {_REINSTALL[self.manager]} {package}`; if that does not help, {otherwise}"
        return f"install {component} again from {self._repository}, or {otherwise}"

    def add_compiler(self) -> str:
        if self.source not in ("amd", "amdrocm", "distro"):
            return self.add("the HIP compiler") if self.source != "nixpkgs" else "run `rocmenv init`"
        if self.manager is None:
            return f"install HIP's compiler and development files from {self._repository}"
        package = "rocm-hip-runtime-dev" if self.manager == "apt" else "rocm-hip-runtime-devel"
        if self.manager == "pacman":
            package = "hip-runtime-amd"
        elif self.source == "amdrocm":
            package = self._amdrocm("amdrocm-runtime-dev")
        elif self.source == "distro":
            package = _DISTRO_COMPILER[self.manager]
        return f"run `sudo {_INSTALL[self.manager]} {package}`"

    @property
    def _repository(self) -> str:
        return "AMD's repository" if self.source in ("amd", "amdrocm") else "your distribution"
