"""The `archs` job: what the catalogue knows of each arch."""

from collections.abc import Sequence

from pydantic import Field

from rocmenv.base.errors import UserError
from rocmenv.findings.model import Model, Report
from rocmenv.gpu import archs, releases, support
from rocmenv.gpu.catalogue import ARCHS, COMPONENTS, with_needs
from rocmenv.gpu.releases import BASELINE, Release

LIMITED = sorted(
    name for name in COMPONENTS if any(COMPONENTS[one].archs is not None for one in with_needs([name]))
)
"""The components that are known to support only some archs, in every release."""


class ArchFacts(Model):
    arch: str
    family: str
    wave_size: int
    lds_kib: int
    matrix: str | None
    cards: str
    components: list[str]
    """Those that support it, or for which we know of no limit."""
    unsupported: list[str]
    partly: list[str]
    """Those of `unsupported` that support some of the processors of a generic target."""
    needs_rocm: dict[str, str]
    """For those of `unsupported` that a later release supports: the first such release."""
    needs_clang: int | None
    """For a recent arch: the first clang that builds for it."""
    integrated: bool
    features: list[str]
    covers: list[str]
    """The processors that a generic target runs on."""
    generic: str | None
    """The generic target that covers it."""


class ArchsReport(Report):
    archs: list[ArchFacts] = Field(default_factory=list)
    release: str = ""
    """The release of ROCm for which support is judged."""
    is_installed: bool = False
    """Whether that is the ROCm in use. With none, it is the oldest that the catalogue describes."""


def table(wanted: Sequence[str], in_use: Release | None = None) -> ArchsReport:
    """The facts for the target ids in `wanted`, or for every arch."""
    release = max(in_use or BASELINE, BASELINE)
    facts = [_facts(arch, release) for arch in wanted or ARCHS]
    return ArchsReport(archs=facts, release=releases.shown(release), is_installed=release == in_use)


def _facts(arch: str, release: Release) -> ArchFacts:
    known = archs.facts(arch)
    if arch == archs.SPIRV:
        message = f"{arch} is code that the runtime compiles for any GPU, so it has no facts of its own"
        raise UserError("arch-unknown", message, "name the GPU's arch", subject=arch)
    if known is None:
        raise archs.unknown_arch(arch, "is not in rocmenv's catalogue, though a compiler may know it")
    answers = {name: support.of(name, arch, release) for name in sorted(COMPONENTS)}
    later = {name: support.needed_release(name, arch, release) for name in answers}
    return ArchFacts(
        arch=arch,
        family=known.family,
        wave_size=known.wave_size,
        lds_kib=known.lds_kib,
        matrix=known.matrix,
        cards=known.cards,
        components=[name for name, answer in answers.items() if answer in ("yes", "unknown")],
        unsupported=[name for name, answer in answers.items() if answer in ("no", "partly")],
        partly=[name for name, answer in answers.items() if answer == "partly"],
        needs_rocm={name: releases.shown(since) for name, since in later.items() if since},
        needs_clang=known.clang or None,
        integrated=known.integrated,
        features=known.features,
        covers=known.covers,
        generic=next((other.name for other in ARCHS.values() if known.name in other.covers), None),
    )
