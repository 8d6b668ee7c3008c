"""What is known of where a log was made, and whose files it names."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rocmenv.causes.remote_advice import Unplaced
from rocmenv.gpu.catalogue import COMPONENTS, Component, owner_of_header
from rocmenv.toolchain.advice import Advice

_INSTALLED = re.compile(
    r"^/usr/(?:local/)?(?:include|lib|lib64|share)/|^/opt/rocm|/rocmenv/overlays/|/_rocm_sdk_|/AMD/ROCm/"
    r"|^/nix/store/(?![^/]*-source/)|/include/(?:hip|hsa|c\+\+)/|/lib/clang/|/site-packages/|/Program Files"
    r"|/share/cmake[^/]*/|/lib/cmake/|(?:^|/)RocmenvRequire\.cmake$|/CMakeScratch/|/comgr-[\w-]+/include/"
)
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def _normal(file: str) -> str:
    return posixpath.normpath(file.replace("\\", "/"))


def _named_after(name: str) -> Component | None:
    """The component whose main header is `name` and bears its own name, as rocwmma.hpp does."""
    for component in COMPONENTS.values():
        if name == f"{component.name}.hpp" and name == posixpath.basename(component.header):
            return component
    return None


@dataclass(frozen=True)
class LocalContext:
    advice: Advice
    cwd: Path | None = None
    """Where the command ran. None for a log from elsewhere: then no file is looked at."""

    @cached_property
    def unplaced(self) -> Advice:
        return Unplaced(self.advice.toolchain, self.advice.sysroot)

    @cached_property
    def _rocm_folders(self) -> tuple[str, ...]:
        toolchain = self.advice.toolchain
        return tuple(f"{folder.as_posix()}/" for folder in toolchain.include_dirs) if toolchain else ()

    def _is_installed(self, path: str) -> bool:
        return path.startswith(self._rocm_folders) or bool(_INSTALLED.search(path))

    def _is_local(self, path: str) -> bool:
        return not _ABSOLUTE.match(path) or bool(self.cwd and path.startswith(f"{self.cwd.as_posix()}/"))

    def component_of(self, file: str) -> Component | None:
        """The component that `file` is a header of."""
        path = _normal(file)
        if "/" not in path:
            # Shortened by whoever pasted it; in a build of ours it would be the project's own file.
            return None if self.cwd else _named_after(path)
        _, found, header = f"/{path}".rpartition("/include/")
        owner = owner_of_header(header) if found else None
        # A project may keep wrappers of its own in a folder named after the component.
        if owner and self._is_local(path) and not self._is_installed(path) and header != owner.header:
            return None
        return owner

    def is_users(self, file: str) -> bool:
        """Whether `file` is the user's to edit, and not ROCm's, the system's or the compiler's."""
        path = _normal(file)
        # <inline asm>, <built-in> and Triton's assembler are no files.
        return not (
            path.startswith(("<", "triton-amdgpu-")) or self._is_installed(path) or self.component_of(file)
        )

    def has_library(self, name: str) -> bool:
        toolchain = self.advice.toolchain
        folders = toolchain.lib_dirs if self.cwd and toolchain else ()
        return any((folder / f"lib{name}.so").exists() for folder in folders)

    def has_header(self, header: str) -> bool:
        """Whether the ROCm that made the log is known to have `header`."""
        toolchain = self.advice.toolchain
        return bool(self.cwd and toolchain and toolchain.header(header))
