"""Which archs and targets a run is about."""

from collections.abc import Sequence

from rocmenv.base.errors import UserError
from rocmenv.base.spelling import nearest
from rocmenv.gpu import archs as arch_names
from rocmenv.gpu.present import present_archs
from rocmenv.project.config import Config, Target
from rocmenv.toolchain.model import Toolchain
from rocmenv.toolchain.targeted import project_archs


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


def targets_named(config: Config | None, names: Sequence[str]) -> list[Target]:
    known = {target.name: target for target in config.targets} if config else {}
    for name in names:
        if name not in known:
            fix = f'did you mean "{nearest(name, known)}"?' if known else "add a [[target]] to rocmenv.toml"
            raise UserError("usage", f'there is no target "{name}"', fix)
    return [known[name] for name in dict.fromkeys(names or known)]
