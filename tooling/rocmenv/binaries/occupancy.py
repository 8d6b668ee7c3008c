"""How many waves of a kernel fit on one SIMD, by the rules that clang 22 reports under."""

import math
import struct
from typing import NamedTuple

from rocmenv.gpu import archs

_MOST_SGPRS_FOR_WAVES = {10: 80, 9: 88, 8: 100}
_WHOLE_WORKGROUP_PROCESSOR = 1 << 29


class Needs(NamedTuple):
    wave_size: int
    sgprs: int
    lds_bytes: int
    most_threads: int
    """In a workgroup: 1,024, or the kernel's launch bound."""
    descriptor: bytes


def of(arch: str, needs: Needs) -> int | None:
    """None for an arch that the catalogue lacks, or whose rules clang 22 does not have."""
    facts, generation = archs.facts(arch), archs.generation(arch) or 0
    if facts is None or generation > 12 or not any(needs.descriptor) or needs.wave_size not in (32, 64):
        return None
    (resources,) = struct.unpack_from("<I", needs.descriptor, 48)
    # What is allocated, which an attribute may raise above what is used.
    unit = 8 if needs.wave_size == 32 or (generation == 9 and facts.vgpr_step == 8) else 4
    if facts.family == "CDNA5":  # A wave may have 1,024, in a field of the same width.
        unit = 16
    vgprs = ((resources & 63) + 1) * unit
    # A wave of 64 lanes on hardware made for 32 takes two registers for each.
    scale = needs.wave_size // facts.wave_size or 1
    step = facts.vgpr_step // scale
    limits = [facts.max_waves, facts.vgprs // scale // (math.ceil(vgprs / step) * step)]
    if generation < 10:
        limits.append(max([7, *(w for w, most in _MOST_SGPRS_FOR_WAVES.items() if needs.sgprs <= most)]))

    simds, lds, barriers = 4, facts.lds_kib * 1024, 16
    if generation >= 10 and resources & _WHOLE_WORKGROUP_PROCESSOR:
        lds, barriers = 2 * lds, 32
    elif generation >= 10 and facts.family != "CDNA5":
        simds = 2
    slots = facts.max_waves * simds
    groups_in_lds = lds // max(needs.lds_bytes, 1)
    limits.append(math.ceil(_most_waves(needs, slots, groups_in_lds, barriers) / simds))
    return max(1, min(limits))


def _most_waves(needs: Needs, slots: int, groups_in_lds: int, barriers: int) -> int:
    """In a compute unit, at the workgroup size that suits it best."""
    largest = max(1, math.ceil(needs.most_threads / needs.wave_size))
    small_groups = min(slots, groups_in_lds)
    large_groups = small_groups if largest == 1 else min(slots // largest, barriers, groups_in_lds)
    if large_groups * largest >= small_groups:
        return large_groups * largest
    return small_groups * min(slots // small_groups, largest)
