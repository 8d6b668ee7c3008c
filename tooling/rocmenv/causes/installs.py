"""Tells from a path in a log which ROCm install it lies in."""

import posixpath
import re
from typing import Literal, NamedTuple

from rocmenv.sources.symbols import Release, release

Origin = Literal["wheel", "nix", "windows", "prefix", "distro", "other"]

_VERSION = r"(?P<version>\d{1,2}\.\d{1,2})[.\d]{0,9}"
_SHAPES: list[tuple[Origin, re.Pattern[str]]] = [
    ("wheel", re.compile(r".*/_rocm_sdk_(?:core|devel|libraries)")),
    ("nix", re.compile(r".*/rocmenv/overlays/\w+|/nix/store/\w+-(?:clr|rocm|hip)[^/]*")),
    ("windows", re.compile(rf".*/AMD/ROCm/{_VERSION}")),
    ("prefix", re.compile(rf"/opt/rocm(?:(?:/core)?-{_VERSION})?(?=/|$)")),
    # /usr/bin/hipcc is not here: it may be a link into any install.
    ("distro", re.compile(r"/usr(?=/include/(?:hip|hsa|roc|thrust)|/lib(?:64)?/rocm/)")),
    ("other", re.compile(r"(?!/usr/)(?:/|\w:).*?(?=/bin/hipcc|/lib/llvm/|/include/hip/(?:hip_|amd_detail))")),
]


class Install(NamedTuple):
    origin: Origin
    root: str
    release: Release | None

    def __str__(self) -> str:
        return "the distribution's, in /usr" if self.origin == "distro" else self.root

    @property
    def _may_be_a_link(self) -> bool:
        return self.origin == "other" or self.root == "/opt/rocm"

    def is_surely_not(self, other: "Install") -> bool:
        """One install has many spellings, so two roots that differ prove nothing."""
        if self.release and other.release:
            return self.release != other.release
        if self.origin == other.origin:
            return False
        if "distro" in (self.origin, other.origin):
            return True
        return not (self._may_be_a_link or other._may_be_a_link)


def install_of(path: str) -> Install | None:
    path = posixpath.normpath(path.replace("\\", "/"))
    for origin, shape in _SHAPES:
        if found := shape.match(path):
            version = found.groupdict().get("version")
            return Install(origin, found[0], release(version) if version else None)
    return None
