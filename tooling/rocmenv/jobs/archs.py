"""The `archs` job: what the catalogue knows of each arch."""

from collections.abc import Sequence

from pydantic import Field

from rocmenv.findings.model import Model, Report
from rocmenv.gpu import archs, support
from rocmenv.gpu.catalogue import ARCHS, COMPONENTS, with_needs

LIMITED = sorted(
    name for name in COMPONENTS if any(COMPONENTS[one].archs is not None for one in with_needs([name]))
)
"""The components that are known to support only some archs."""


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
    integrated: bool
    features: list[str]
    covers: list[str]
    """The processors that a generic target runs on."""
    generic: str | None
    """The generic target that covers it."""


class ArchsReport(Report):
    archs: list[ArchFacts] = Field(default_factory=list)


def table(wanted: Sequence[str]) -> ArchsReport:
    """The facts for the target ids in `wanted`, or for every arch."""
    return ArchsReport(archs=[_facts(arch) for arch in wanted or ARCHS])


def _facts(arch: str) -> ArchFacts:
    known = archs.facts(arch)
    if known is None:
        raise archs.unknown_arch(arch, "is not in rocmenv's catalogue, though a compiler may know it")
    answers = {name: support.of(name, arch) for name in sorted(COMPONENTS)}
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
        integrated=known.integrated,
        features=known.features,
        covers=known.covers,
        generic=next((other.name for other in ARCHS.values() if known.name in other.covers), None),
    )
