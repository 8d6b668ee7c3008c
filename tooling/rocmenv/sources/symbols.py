"""Names that not every HIP compile has: since which release, on which archs, and what else to use."""

import functools
import re
import tomllib
from dataclasses import dataclass, field
from typing import Literal

from rocmenv.base.paths import DATA
from rocmenv.findings.wording import Wording
from rocmenv.gpu.archs import processor

Release = tuple[int, int]


def release(version: str) -> Release | None:
    found = re.match(r"(\d+)\.(\d+)", version)
    return (int(found[1]), int(found[2])) if found else None


@dataclass(frozen=True)
class Symbol:
    """data/symbols.toml says what the fields mean."""

    names: str
    what: str
    operand: str = ""
    since: str = ""
    removed: str = ""
    member_of: str = ""
    only_in: Literal["hiprtc", "cuda", None] = None
    header: str = ""
    host_only_on: list[str] = field(default_factory=list)
    on_those: str = ""
    instead: str = ""
    sample: str = ""

    def is_in(self, rocm: Release) -> bool:
        first, gone = release(self.since), release(self.removed)
        if self.only_in == "cuda" or (gone and rocm >= gone):
            return False
        return first is None or rocm >= first

    def is_host_only(self, arch: str) -> bool:
        return processor(arch) in self.host_only_on

    @property
    def _hip_version(self) -> int:
        major, minor = release(self.since) or (0, 0)
        return major * 10_000_000 + minor * 100_000

    def absent(self, name: str, rocm: Release | None) -> Wording | None:
        """Why a compile lacks `name`. None if that ROCm has it, and nothing here explains its absence."""
        subject = f"{name}, {self.what},"
        if rocm and self.is_in(rocm):
            if not self.header:
                return None
            return _missing(f"{subject} is not declared here", f"include <{self.header}>")
        if self.only_in == "cuda":
            return _missing(f"{subject} is not in HIP", self.instead)
        if self.removed:
            where = "hipRTC" if self.only_in else "HIP"
            return _missing(f"{subject} is not declared by {where} since ROCm {self.removed}", self.instead)
        fix = (
            f"use ROCm {self.since} or later, or guard the use with `#if HIP_VERSION >= {self._hip_version}`"
        )
        if self.instead:
            fix += f"; without it, {self.instead}"
        if rocm is None and self.header:
            fix += f". If the ROCm is new enough, include <{self.header}>"
        in_use = f", and this is {rocm[0]}.{rocm[1]}" if rocm else ""
        return _missing(f"{subject} came with ROCm {self.since}{in_use}", fix)

    def defined_twice(self, name: str) -> Wording:
        return Wording(
            "symbol-clash",
            f"the source defines its own {name}, and HIP has {self.what} since ROCm {self.since}",
            f"keep the source's own under `#if HIP_VERSION < {self._hip_version}`",
        )

    def host_only(self, name: str) -> Wording:
        return Wording(
            "symbol-arch",
            f"{name}, {self.what}, is for host code only on this arch, whose hardware has the other format",
            f"on {', '.join(self.host_only_on)} use {self.on_those}, and choose by arch, as with "
            "`#if HIP_FP8_TYPE_FNUZ`; the two encode numbers differently",
        )


def _missing(message: str, fix: str) -> Wording:
    return Wording("symbol-missing", message, fix)


SYMBOLS = [Symbol(**entry) for entry in tomllib.loads((DATA / "symbols.toml").read_text("utf-8"))["symbol"]]


@functools.lru_cache(maxsize=1024)
def lookup(name: str) -> Symbol | None:
    return next((symbol for symbol in SYMBOLS if re.fullmatch(symbol.names, name)), None)
