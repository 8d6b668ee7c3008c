"""What a doctor check is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rocmenv.config import Config
from rocmenv.findings import Finding
from rocmenv.toolchain.model import Toolchain


@dataclass(frozen=True)
class Context:
    config: Config | None
    archs: list[str]
    """The archs asked about: --arch, else the config's, else the shell's, else the GPUs'. May be empty."""
    toolchain: Toolchain | None
    """None if no ROCm could be had; the reason is a finding already."""
    flake: Path | None
    """The project's flake, unless another ROCm was named with --rocm-path."""
    sysroot: Path = Path("/")


@dataclass(frozen=True)
class Outcome:
    summary: str
    """One line: what was seen, or why the check was skipped."""
    findings: list[Finding] = field(default_factory=list)
    skipped: bool = False
    details: list[str] = field(default_factory=list)
    """Shown with -v, and in the report."""
    not_run: list[str] = field(default_factory=list)
    """Parts of the check that were skipped or unsupported, each with its reason. Always shown."""


@dataclass(frozen=True)
class Check:
    id: str
    group: Literal["nix", "build", "environment", "run"]
    """An error in "nix" or "environment" leaves `can_build` to the checks of "build", which prove it."""
    run: Callable[[Context], Outcome]
    timeout: float = 30
