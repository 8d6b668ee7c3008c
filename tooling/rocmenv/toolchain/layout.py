"""Where the parts of a ROCm install are. It goes by the files, and starts no program."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from rocmenv.nix.overlay.wrappers import CLANG_CONFIG
from rocmenv.toolchain.model import Kind

# AMD's packages and TheRock, Fedora, older Fedora, Debian, Gentoo, then Windows and conda.
_CLANG_FOLDERS = (
    "llvm/bin",
    "lib/llvm/bin",
    "lib*/rocm/llvm/bin",
    "lib*/llvm[0-9]*/bin",
    "lib/llvm-[0-9]*/bin",
    "lib/llvm/[0-9]*/bin",
    "bin",
)
_DEVICE_LIBS = (
    "amdgcn/bitcode",
    "lib/llvm/amdgcn/bitcode",
    "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
    "lib*/rocm/llvm/lib/clang/*/amdgcn/bitcode",
    "lib*/rocm/llvm/lib/clang/*/lib/amdgcn/bitcode",
    "lib/llvm-*/lib/clang/*/amdgcn/bitcode",
    "lib/clang/*/amdgcn/bitcode",
    "lib/*-linux-gnu/amdgcn/bitcode",
    "lib*/amdgcn/bitcode",
)
_LLVM_MAJOR = re.compile(r"(?:llvm[-/]?|clang/|clang\+\+-)(\d+)")
_LARGEST_HIPCC = 16 << 20


@dataclass(frozen=True)
class Layout:
    kind: Kind
    root: Path
    clang: Path | None
    hipcc: tuple[str, ...] | None
    device_libs: Path | None
    include_dirs: tuple[Path, ...]
    lib_dirs: tuple[Path, ...]

    @property
    def has_headers(self) -> bool:
        return any(os.path.isfile(folder / "hip/hip_runtime.h") for folder in self.include_dirs)

    @property
    def has_runtime(self) -> bool:
        patterns = [(self.root / "bin", "amdhip64*.dll"), *((d, "libamdhip64.so*") for d in self.lib_dirs)]
        return any(matching(folder, pattern) for folder, pattern in patterns)

    @property
    def is_windows(self) -> bool:
        return self.clang is not None and self.clang.suffix == ".exe"

    @property
    def is_system(self) -> bool:
        """Whether the compilers and the loader search it without being told."""
        return os.path.realpath(self.root) == "/usr"


def matching(folder: Path, pattern: str) -> list[Path]:
    """What exists under `folder`, with the highest version first."""

    def numbers(path: Path) -> list[int]:
        return [int(number) for number in re.findall(r"\d{1,9}", str(path.relative_to(folder)))]

    try:
        return sorted(filter(os.path.exists, sorted(folder.glob(pattern))), key=numbers, reverse=True)
    except OSError:
        return []


def is_overlay(root: Path) -> bool:
    """Whether rocmenv made it: an overlay in the cache, or a rocm-sdk in the store."""
    return os.path.isfile(root / CLANG_CONFIG)


def _each(root: Path, patterns: Iterable[str]) -> Iterator[Path]:
    return (path for pattern in patterns for path in matching(root, pattern))


def of(root: Path, hints: Mapping[str, str]) -> Layout:
    """`hints` are variables that were set for this very install. They locate parts kept elsewhere."""
    kind = _kind(root)
    major = _llvm_major(root) if kind == "distro" else None
    found_libs = [folder for folder in _each(root, _DEVICE_LIBS) if os.path.isfile(folder / "ocml.bc")]
    device_libs = next((folder for folder in found_libs if _major_of(root, folder) in (major, None)), None)
    device_libs = device_libs or next(iter(found_libs), None) or _hinted(hints, "HIP_DEVICE_LIB_PATH")
    homes = [root, *(matching(root.parent, "_rocm_sdk_libraries*") if "_sdk_core" in root.name else [])]
    lib_dirs = [folder for home in homes for folder in _each(home, ("lib/*-linux-gnu", "lib", "lib64"))]
    # Fedora's lib/ is for 32-bit libraries: the folder with the HIP runtime goes first.
    lib_dirs.sort(key=lambda folder: not matching(folder, "libamdhip64.so*"))
    return Layout(
        kind=kind,
        root=root,
        clang=_clang(root, major, hints),
        hipcc=_hipcc(root / "bin"),
        device_libs=device_libs or _hinted(hints, "DEVICE_LIB_PATH"),
        include_dirs=tuple(home / "include" for home in homes if os.path.isdir(home / "include")),
        lib_dirs=tuple(lib_dirs),
    )


def _kind(root: Path) -> Kind:
    if root.name.startswith("_rocm_sdk_"):
        return "wheel"
    if any(_each(root, ("bin/clang++.exe", "lib/llvm/bin/clang++.exe", "bin/amdhip64*.dll"))):
        return "windows"
    marks = ("lib/*-linux-gnu/libamdhip64.so*", "lib*/rocm/llvm")
    return "distro" if root.name == "usr" or any(_each(root, marks)) else "prefix"


def _major_of(root: Path, path: Path) -> str | None:
    found = _LLVM_MAJOR.search(path.relative_to(root).as_posix())
    return found[1] if found else None


def _llvm_major(root: Path) -> str | None:
    """A distro may have several clangs. ROCm's is the one that hipcc names, or has the device libraries."""
    try:
        with open(root / "bin/hipcc", "rb") as hipcc:
            if named := re.search(rb"llvm-(\d\d)/bin|clang\+\+-(\d\d)", hipcc.read(_LARGEST_HIPCC)):
                return (named[1] or named[2]).decode()
    except OSError:
        pass
    return next(filter(None, (_major_of(root, folder) for folder in _each(root, _DEVICE_LIBS))), None)


def _hinted(hints: Mapping[str, str], name: str) -> Path | None:
    return Path(hints[name]) if os.path.isdir(hints.get(name, "")) else None


def _clang(root: Path, major: str | None, hints: Mapping[str, str]) -> Path | None:
    folders = list(_each(root, _CLANG_FOLDERS))
    if major:
        folders = [folder for folder in folders if _major_of(root, folder) in (major, None)]
    if hinted := _hinted(hints, "HIP_CLANG_PATH"):
        before_bin = len(folders) - 1 if root / "bin" in folders else len(folders)
        folders.insert(before_bin, hinted)
    names = ["clang++.exe", "clang++"]
    if major:
        names.insert(0, f"clang++-{major}")
    paths = [
        folder / name for folder in folders for name in (names if folder == root / "bin" else names[-2:])
    ]
    # A distro's packages unpacked into a folder still use the system's clang.
    if major and (system := shutil.which(f"clang++-{major}", path=hints.get("PATH"))):
        paths.append(Path(os.path.realpath(system)).with_name("clang++"))
    return next(filter(os.path.isfile, paths), None)


def _hipcc(folder: Path) -> tuple[str, ...] | None:
    """On Windows, hipcc.bat needs Perl and a shell, so it is the last choice."""
    for name in ("hipcc.exe", "hipcc.bin.exe", "hipcc.bat", "hipcc"):
        if os.path.isfile(folder / name):
            # Without `call`, cmd strips the quotes from a path that has spaces.
            return (*(("cmd", "/c", "call") if name.endswith(".bat") else ()), str(folder / name))
    return None
