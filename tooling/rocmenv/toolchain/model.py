"""One ROCm install, and how to call it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rocmenv.gpu import releases
from rocmenv.nix.shell.description import Description

Kind = Literal["nix", "prefix", "distro", "wheel", "windows"]


@dataclass(frozen=True)
class Toolchain:
    kind: Kind
    root: Path
    origin: str
    """Why this one is used, as in "this rocm-shell" or "--rocm-path"."""
    version: str | None
    clang: tuple[str, ...]
    """clang++, with the flags that make it find this install's HIP headers and device libraries."""
    hipcc: tuple[str, ...] | None
    include_dirs: tuple[Path, ...]
    lib_dirs: tuple[Path, ...]
    env: Mapping[str, str]
    """The whole environment for compilers and builds."""
    link_flags: tuple[str, ...] = ()
    """What clang, hipcc or g++ need to link against `lib_dirs`, and for the program to start."""
    host_flags: tuple[str, ...] = ()
    """What g++ needs to find the headers."""
    shell: Description | None = None

    @property
    def release(self) -> releases.Release:
        """One that does not say is taken for the catalogue's."""
        return releases.parse(self.version) or releases.BASELINE

    @property
    def lacks_devel(self) -> bool:
        """The wheels that PyTorch pulls in compile, but have no CMake files and no library to link."""
        return self.root.name.startswith("_rocm_sdk_core")

    def header(self, name: str) -> Path | None:
        return next((folder / name for folder in self.include_dirs if (folder / name).exists()), None)

    def link_with(self, library: str) -> list[str]:
        """On Windows, some libraries have only a GNU import library, which -l does not find."""
        for folder in self.lib_dirs:
            if (folder / f"{library}.lib").exists():
                break
            if (folder / f"lib{library}.dll.a").exists():
                return ["-Xlinker", str(folder / f"lib{library}.dll.a")]
        return [f"-l{library}"]

    def cmake_files(self, package: str) -> list[Path]:
        folders = (*self.lib_dirs, self.root / "lib", self.root / "share")
        return sorted({path for folder in folders for path in folder.glob(f"cmake/{package}/*.cmake")})

    def is_from_nixpkgs(self, component: str) -> bool:
        return self.kind == "nix" and not (self.shell and component in self.shell.overrides)

    def __str__(self) -> str:
        return f"ROCm {self.version or '(version unknown)'} from {self.origin}: {self.root}"
