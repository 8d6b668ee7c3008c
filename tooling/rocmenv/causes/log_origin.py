"""Where a part of a log was made: the system, the ROCm and the compiler, as far as the log shows them."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from rocmenv.causes.installs import Install, install_of
from rocmenv.gpu.archs import PROCESSOR
from rocmenv.sources.symbols import Release, release

CMAKE_COMPILER = "working HIP compiler: "

_WINDOWS = re.compile(r":[\\/](?<=\b[A-Z]:.)[A-Za-z]|\.exe\b|\.dll\b|\.vcxproj")
_MANAGERS = {
    "apt": ("-linux-gnu/", "Ubuntu", "ubuntu", "Debian", "apt-get ", "dist-packages"),
    "dnf": ("-redhat-linux", "Red Hat", "Fedora", "dnf install", "gcc-toolset-"),
    "zypper": ("-suse-linux", "SUSE"),
    "pacman": ("Arch Linux", "makepkg", "pacman "),
}
_SIGNS_OF_ROCM = ("rocm", "ROCm", "ROCM", "hipcc", "HIP ", "HIP_", "/hip/", "amdgcn", "amdhip", ".hip", "gfx")
_PROGRAM = re.compile(
    r"(?:^|[\s\"])(?P<path>(?:\w:[\\/]Program Files)?(?:[^\s\"]{0,300}[\\/])?"
    r"(?P<name>hipcc|(?:amd)?clang(?:\+\+|-cl)?|(?:\w+-linux-gnu-)?g\+\+|c\+\+|gcc|cl|nvcc)"
    r"(?:-\d+|\.bin)?(?:\.exe|\.bat)?)\"?\s"
)
_OPTIONS = (" -c ", " -o ", " /c ", " --offload-arch", " --version")
_END_OF_A_JOB = re.compile(r"errors? generated|compilation terminated|: \*\*\* \[")
_FILE_IN_USE = re.compile(r"/(?:include|lib)/[\w./+-]{1,200}(?:[:(]\d|\.(?:dat|so[.\d]*): )")
_PATH_BEFORE = re.compile(r"(?:\w:/Program Files)?[^\s\"'=(]*$")
_RELEASE = re.compile(r"(?:\+rocm|HIP version: |ROCm version:? )(\d{1,2}\.\d{1,2})")
_MOST_FILES = 20


class LogOrigin:
    """Each fact is worked out when a rule first asks for it."""

    def __init__(self, text: str, lines_above: Iterator[str]) -> None:
        self.text, self._lines_above = text, lines_above

    @cached_property
    def is_windows(self) -> bool:
        return bool(_WINDOWS.search(self.text))

    @cached_property
    def package_manager(self) -> str | None:
        return next((name for name, signs in _MANAGERS.items() if self._has(signs)), None)

    @cached_property
    def involves_rocm(self) -> bool:
        return self._has(_SIGNS_OF_ROCM)

    def _has(self, signs: tuple[str, ...]) -> bool:
        return any(sign in self.text for sign in signs)

    @cached_property
    def _call(self) -> re.Match[str] | None:
        for line in self._lines_above:
            if _END_OF_A_JOB.search(line):
                return None
            if any(option in line for option in _OPTIONS) and (call := _PROGRAM.search(line)):
                return call
        return None

    @property
    def command(self) -> str:
        """The compiler's command line, if the build printed it. Empty for a run."""
        return self._call.string if self._call else ""

    @property
    def compiler(self) -> Literal["clang", "gcc", "msvc", "nvcc"] | None:
        if self._call is None:
            return None
        name = self._call["name"]
        if "clang" in name or name == "hipcc":
            return "clang"
        if name == "nvcc":
            return "nvcc"
        return "msvc" if name == "cl" else "gcc"

    @cached_property
    def compilers_install(self) -> Install | None:
        if self._call:
            return install_of(self._call["path"])
        _, found, rest = self.text.rpartition(CMAKE_COMPILER)
        return install_of(rest.partition("\n")[0].partition(" - ")[0]) if found else None

    @cached_property
    def install(self) -> Install | None:
        """The ROCm in use. A folder that a flag names is no proof of one: it may not be there."""
        compilers = self.compilers_install
        if compilers and compilers.origin != "other":
            return compilers
        text = self.text.replace("\\", "/")
        if (wheel := text.rfind("/_rocm_sdk_")) >= 0:
            return install_of(_path_ending(text, wheel) + text[wheel : wheel + 30])
        for file in list(_FILE_IN_USE.finditer(text))[: -_MOST_FILES - 1 : -1]:
            if install := install_of(_path_ending(text, file.start()) + file[0]):
                return install
        return compilers

    @cached_property
    def release(self) -> Release | None:
        """That of the install, else the one that a tool or PyTorch states."""
        if self.install and self.install.release:
            return self.install.release
        stated = _RELEASE.search(self.text)
        return release(stated[1]) if stated else None

    @cached_property
    def archs(self) -> list[str]:
        return list(dict.fromkeys(re.findall(PROCESSOR, self.text)))


def _path_ending(text: str, end: int) -> str:
    start = max(text.rfind("\n", 0, end) + 1, end - 300)
    found = _PATH_BEFORE.search(text[start:end])
    return found[0] if found else ""
