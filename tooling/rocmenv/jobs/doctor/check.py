"""What a doctor check is given, and what it returns."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

from rocmenv.base.once import Once
from rocmenv.findings.model import Finding, Model
from rocmenv.project.config import Config
from rocmenv.toolchain.model import Toolchain

T = TypeVar("T")
Group = Literal["nix", "build", "environment", "run"]


class GpuRow(Model):
    arch: str | None
    """The true one, whatever HSA_OVERRIDE_GFX_VERSION says. None if the kernel does not tell."""
    visible: bool
    device: int | None = None
    """HIP's index for it."""
    runs_as: str | None = None
    """The arch that an override makes of it."""
    node: int | None = None
    pci: str | None = None
    compute_units: int | None = None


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
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    _once: Once = field(default_factory=Once, init=False, repr=False)

    @property
    def env(self) -> Mapping[str, str]:
        """What the user's own builds and programs get: the rocm-shell's environment, else ours."""
        return self.toolchain.env if self.toolchain and self.toolchain.kind == "nix" else self.environ

    @property
    def live(self) -> bool:
        """False under --sysroot, where the GPUs are not this machine's."""
        return self.sysroot == Path("/")

    def once(self, gather: "Callable[[Context], T]") -> T:
        """`gather(self)`, made by the first check that asks and shared with the rest."""
        return self._once(gather, lambda: gather(self))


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
    ended: Literal["crashed", "timed-out"] | None = None
    """Set if the check, or the program that it rests on, did not finish."""
    cannot_run: str | None = None
    """Why no program will run on a GPU here, where that is no error."""
    gpus: list[GpuRow] = field(default_factory=list)
    emulates: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Check:
    id: str
    group: Group
    """An error in "nix" or "environment" leaves `can_build` to the checks of "build", which prove it."""
    run: Callable[[Context], Outcome]
    timeout: float = 30
    applies: Callable[[Context], bool] = lambda _: True
    """False where there is nothing to check, as for the Windows SDK on Linux: it is then not listed."""
