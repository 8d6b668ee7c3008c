"""The archs that a project targets, and whether the compiler knows them."""

import os
from collections.abc import Mapping, Sequence

from rocmenv.base import process
from rocmenv.base.errors import UserError
from rocmenv.gpu import archs as arch_names
from rocmenv.gpu.present import present_archs
from rocmenv.project import config as config_file
from rocmenv.project.config import Config, Target
from rocmenv.toolchain.model import Toolchain


def project_archs(config: Config | None, toolchain: Toolchain | None) -> list[str]:
    """The config's, unless the flake gave the shell its own; else the shell's."""
    shell = toolchain.shell if toolchain else None
    if shell and not (config and shell.from_config):
        return shell.archs
    return config.archs if config else []


def require_known(
    archs: Sequence[str], config: Config | None, clang: Sequence[str], env: process.Env = os.environ
) -> None:
    """An arch that neither the catalogue nor the compiler knows is a misspelling. One may be too new."""
    for arch in dict.fromkeys(archs):
        known = arch_names.facts(arch)
        if known and not known.clang:
            continue
        if not is_known(arch, clang, env):
            error = _refusal(arch)
            raise config_file.placed(error, config.path) if config and arch in config.archs else error


def is_known(arch: str, clang: Sequence[str], env: Mapping[str, str]) -> bool:
    question = [*clang, "-###", "-x", "hip", f"--offload-arch={arch}", "-nogpulib", "-c", "-"]
    answer = process.run(question, env=env, timeout=60).stderr
    return "invalid target ID" not in answer and "unsupported HIP gpu architecture" not in answer


def _refusal(arch: str) -> UserError:
    known = arch_names.facts(arch)
    if known is None and not arch.startswith((arch_names.SPIRV, "gfx1250-strict")):
        return arch_names.unknown_arch(arch, "is an arch that neither rocmenv nor the compiler knows")
    compiler = f"clang {known.clang} or later" if known and arch == known.name else "a later clang"
    fix = f"use a ROCm that has {compiler}, or take the arch out"
    return UserError("arch-unknown", f'"{arch}" is newer than this compiler', fix, subject=arch)


def default_archs(config: Config | None, toolchain: Toolchain) -> list[str]:
    if found := project_archs(config, toolchain) or present_archs():
        return found
    raise UserError(
        "arch-unset",
        "no arch was given, and there is no rocmenv.toml and no GPU",
        "give one, as in --arch gfx1100",
    )


def archs_of(target: Target, archs: list[str], asked: bool) -> list[str]:
    """A target's `archs` select among the run's. Without --arch, one that it spells out is added."""
    if target.archs is None:
        return archs
    named = [] if asked else arch_names.named_in(target.archs)
    return [arch for arch in dict.fromkeys([*archs, *named]) if arch_names.matches(arch, target.archs)]
