"""Builtins that only some archs have."""

import functools
import re
from collections.abc import Iterator

from rocmenv.gpu import archs
from rocmenv.sources.faults import blocks
from rocmenv.sources.faults.site import Site

PREFIX = "__builtin_amdgcn_"
_CALL = re.compile(PREFIX + r"\w{1,80}+(?=\s*+\()")

_CDNA3 = ("gfx942", "gfx950", "gfx9-4-generic")
_CDNA2 = ("gfx90a", *_CDNA3)
_CDNA = ("gfx908", *_CDNA2)
_GFX11 = ("gfx110*", "gfx115*", "gfx11-generic")
# gfx117x defines __GFX11__, and has RDNA4's matrix builtins.
_GFX117 = ("gfx117*", "gfx11-7-generic")
_GFX12 = ("gfx120*", "gfx12-generic", *_GFX117)
_GFX1250 = ("gfx125*", "gfx12-5-generic")
_FP8 = ("gfx942", "gfx950", *_GFX117, "gfx12*")
_F8 = "(fp8|bf8)"

# The first pattern that matches the whole name decides: (name, who has it, the archs as globs).
_RULES = [
    (r"mfma_scale_.*|mfma_f32_(16x16x32|32x32x16)_b?f16", "gfx950", ("gfx950",)),
    (r"mfma_i32_(16x16x64|32x32x32)_i8", "gfx950", ("gfx950",)),
    (r"smfmac_f32_(16x16x64|32x32x32)_b?f16|smfmac_.32_(16x16x128|32x32x64)_.*", "gfx950", ("gfx950",)),
    (r"mfma_.*_xf32", "gfx942", ("gfx942",)),
    (rf"s?mfmac?_.*_{_F8}", "gfx942 and gfx950", ("gfx942", "gfx950")),
    (r"smfmac_.*|mfma_i32_.*_i8", "CDNA3 and later", _CDNA3),
    (r"mfma_.*_1k|mfma_f64_.*", "CDNA2 and later", _CDNA2),
    (r"mfma_f32_.*\dbf16|mfma_i32_(16x16x16|32x32x8)i8", "gfx908 and gfx90a", ("gfx908", "gfx90a")),
    (r"mfma_.*", "CDNA", _CDNA),
    (r"wmma_.*_w(32|64)_gfx12", "RDNA4 and gfx117x", _GFX12),
    (r"swmmac_.*_w(32|64)", "RDNA4 and gfx117x", (*_GFX12, "gfx125*")),  # clang 23 accepts them for gfx1250
    (r"wmma_.*_w(32|64)", "RDNA3", _GFX11),
    (r"s?wmmac?_.*", "gfx1250", _GFX1250),
    (rf"cvt_(pk_)?f32_{_F8}|cvt_(pk|sr)_{_F8}_f32", "CDNA3, CDNA4, gfx117x and gfx12", _FP8),
    (r"cvt_scalef32_(sr_)?pk(8|16)_.*|cvt_scale_pk.*|ds_load_tr.*", "gfx1250", _GFX1250),
    (r"cvt_scalef32_.*|ds_read_tr.*|permlane32_swap", "gfx950", ("gfx950",)),
    (r"permlanex?16|mov_dpp8", "RDNA", ("gfx1*",)),
    (r"sudot[48]|permlane64", "gfx11 and later", ("gfx11*", "gfx12*")),
    (r"sdot[48]", "gfx906, CDNA and RDNA2", ("gfx906", *_CDNA, "gfx1011", "gfx1012", "gfx103*", "gfx10-3-*")),
]  # fmt: skip


@functools.lru_cache(maxsize=1024)
def _rule(name: str) -> tuple[str, tuple[str, ...]] | None:
    bare = name.removeprefix(PREFIX)[:100]
    return next(((who, globs) for pattern, who, globs in _RULES if re.fullmatch(pattern, bare)), None)


@functools.lru_cache(maxsize=4096)
def available(name: str, arch: str) -> bool | None:
    """Whether `arch` has the builtin. None if either is one that we know nothing of."""
    # The rules were not checked for gfx13.
    rule = None if arch.startswith("gfx13") else _rule(name)
    return archs.matches(arch, rule[1]) if rule and archs.facts(arch) else None


def _lacks(name: str, arch: str) -> bool:
    return available(name, arch) is False


def sites(code: str) -> Iterator[Site]:
    calls = [(match, rule[0]) for match in _CALL.finditer(code) if (rule := _rule(match[0]))]
    places = blocks.around(code, [match.start() for match, _ in calls])
    for (match, who), place in zip(calls, places, strict=True):
        # The compiler objects only when it makes code, which for a template it may never do.
        yield Site(
            match.start(),
            "builtin-arch",
            f"{match[0]} exists only on {who}",
            "guard it with the arch's macro, such as __gfx942__ or __GFX12__, and give the other archs "
            "a path of their own; or do not build it for them",
            "warning" if place.dependent else "error",
            fails_on=functools.partial(_lacks, match[0]),
            helper=place.helper,
        )
