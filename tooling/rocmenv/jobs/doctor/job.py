"""Chooses the ROCm and the archs, runs every check, and gives the report."""

import importlib
from collections.abc import Sequence
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.findings.model import Finding
from rocmenv.gpu import present
from rocmenv.jobs.doctor import report, runner
from rocmenv.jobs.doctor.check import Check, Context
from rocmenv.nix.shell.resolve import User
from rocmenv.project import config
from rocmenv.toolchain import choice, targeted
from rocmenv.toolchain.model import Toolchain

# The modules in checks/, in the order of the report.
_MODULES = (
    *("nix_checks", "build_checks", "python"),
    *("mixed_installs", "compiler_settings", "hardening", "host_stdlib", "windows", "tuning", "sandbox"),
    *("gpus", "gpu_access", "wsl", "gpu_masks", "gpu_override", "gpu_targets", "runtime", "emulation"),
)
CHECKS: list[Check] = [
    check for name in _MODULES for check in importlib.import_module(f"{__package__}.checks.{name}").CHECKS
]
_SYSFS_SECONDS = 5


def examine(
    arch_texts: Sequence[str], rocm_path: Path | None, sysroot: Path, user: User
) -> report.DoctorReport:
    settings = config.find()
    asked = _asked_archs(arch_texts, sysroot)
    toolchain, earlier = _toolchain(rocm_path, user)
    archs = asked or targeted.project_archs(settings, toolchain)
    if toolchain:
        targeted.require_known(archs, settings, toolchain.clang, toolchain.env)
    context = Context(
        config=settings,
        archs=archs or _present_archs(sysroot),
        toolchain=toolchain,
        flake=None if rocm_path else choice.rocm_flake(),
        sysroot=sysroot,
    )
    checks = [check for check in CHECKS if check.applies(context)]
    return report.assemble(context, list(zip(checks, runner.run(checks, context), strict=True)), earlier)


def _toolchain(rocm_path: Path | None, user: User) -> tuple[Toolchain | None, list[Finding]]:
    """Having no ROCm is doctor's to report, unless the user's own input is at fault."""
    try:
        return choice.choose(rocm_path, user), []
    except UserError as error:
        if rocm_path or error.code in ("config-invalid", "arch-unknown"):
            raise
        return None, [Finding.of(error)]


def _asked_archs(texts: Sequence[str], sysroot: Path) -> list[str]:
    try:
        return runner.Task(lambda: present.resolve_archs(texts, sysroot)).result(_SYSFS_SECONDS)
    except runner.Overdue:
        raise UserError(
            "check-timed-out",
            '"native" means the GPUs present, but the KFD topology gave no answer',
            "name the arch, as in --arch gfx1100",
        ) from None


def _present_archs(sysroot: Path) -> list[str]:
    try:
        return runner.Task(lambda: present.present_archs(sysroot)).result(_SYSFS_SECONDS)
    except runner.Overdue:  # The check of the GPUs will meet the same, and report it.
        return []
