"""The archs of the GPUs in this machine, which is what "native" means."""

import os
from collections.abc import Sequence
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.base.spelling import split_names
from rocmenv.gpu import kfd, visibility
from rocmenv.gpu.archs import of_card, parse_archs


def present_archs(sysroot: Path = Path("/")) -> list[str]:
    """The archs to build for, to run here: a GPU under HSA_OVERRIDE_GFX_VERSION counts as the override's."""
    archs = (visibility.code_arch(gpu, os.environ) for gpu in kfd.gpus(sysroot))
    return list(dict.fromkeys(arch for arch in archs if arch))


def resolve_archs(texts: Sequence[str], sysroot: Path = Path("/")) -> list[str]:
    """The archs of --arch: `parse_archs`, with a card for its arch, and "native" for the GPUs present."""
    # In CI, --arch "$UNSET" must not stand for the default.
    if texts and not split_names(texts):
        raise UserError("usage", "--arch is empty", "give an arch, as in --arch gfx1100")
    archs: list[str] = []
    parts = (part for text in texts for part in text.split(","))
    for word in split_names(of_card(part) or part for part in parts):
        archs += _native(sysroot) if word == "native" else parse_archs([of_card(word) or word])
    return list(dict.fromkeys(archs))


def _native(sysroot: Path) -> list[str]:
    if archs := present_archs(sysroot):
        return archs
    if gpus := kfd.gpus(sysroot):
        old = any(gpu.readable for gpu in gpus)
        why = "this kernel is too old to report their arch" if old else "this process may not read any"
    elif os.path.exists(sysroot / "dev/dxg"):
        why = "WSL has no KFD topology to read them from"
    else:
        why = "no AMD GPU was found"
    raise UserError(
        "no-visible-gpu",
        f'"native" means the GPUs present, but {why}',
        "name the arch, as in --arch gfx1100; `rocmenv archs` lists them",
    )
