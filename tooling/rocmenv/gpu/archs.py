"""Arch names and target ids, such as gfx1200, gfx90a:xnack+ and gfx11-generic."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from rocmenv.base.errors import UserError
from rocmenv.base.spelling import nearest, split_names
from rocmenv.gpu.catalogue import ARCHS, FAMILY_CODE, MODELS, Arch

PROCESSOR = r"gfx(?:1250-strict|(?:[6-9]|1[0-9])(?:[0-9][0-9a-f]|(?:-[0-9])?-generic))"
"""The form of a name. overlays/names.nix and the CMake guard have copies, which a test holds to this."""
SPIRV = "amdgcnspirv"
"""No processor: code that the runtime compiles for whichever GPU it finds."""
_FEATURE = r"(?:sramecc|xnack)[+-]"
TARGET_ID = rf"{PROCESSOR}(?::{_FEATURE}){{0,2}}"
_CARD = re.compile(r"(?:amd|radeon|instinct|ai|pro|rx)*(\w+?)(?:xtx|xt|gre|x|a)?")
_WILDCARDS = frozenset("*?[")


def processor(arch: str) -> str:
    """A target id without its features."""
    return arch.partition(":")[0]


def generation(arch: str) -> int | None:
    """9 for gfx90a and gfx9-generic, 11 for gfx1100."""
    name = processor(arch)
    if not re.fullmatch(PROCESSOR, name):
        return None
    return int(name[3:5] if name.startswith("gfx1") else name[3])


def version_of(arch: str) -> tuple[int, int, int] | None:
    """The major, minor and stepping numbers of a processor: (9, 0, 10) for gfx90a."""
    major = generation(arch)
    if major is None or arch != processor(arch) or "-" in arch:
        return None
    return major, int(arch[-2]), int(arch[-1], 16)


def sort_key(arch: str) -> tuple[bool, int, str]:
    """Sorts gfx90a before gfx1030, and generic targets last."""
    return "generic" in arch, len(processor(arch)), arch


def processors(arch: str) -> list[str]:
    """Those that code for `arch` runs on: several, for a generic target."""
    known = facts(arch)
    return known.covers if known and known.covers else [processor(arch)]


def facts(arch: str) -> Arch | None:
    return ARCHS.get(processor(arch))


def of_card(name: str) -> str | None:
    """The arch of a card as people write it: 7900xtx, "RX 9070 XT", MI300X."""
    found = _CARD.fullmatch(re.sub(r"[\s_-]", "", name.lower()))
    return MODELS.get(found[1]) if found else None


def unknown_arch(arch: str, why: str = "is not an AMD GPU arch") -> UserError:
    name = processor(arch)
    close = of_card(name.removeprefix("gfx")) or nearest(
        f"gfx{name}" if re.fullmatch(r"\d+[0-9a-f]", name) else name, ARCHS
    )
    fix = f'did you mean "{close}"? ' if close else ""
    return UserError(
        "arch-unknown", f'"{arch}" {why}', fix + "`rocmenv archs` lists the known ones", subject=arch
    )


def parse_archs(texts: Iterable[str]) -> list[str]:
    """Canonical target ids, in order and without repeats.

    A well-formed name that the catalogue lacks is kept: the compiler decides on it.
    """
    return list(dict.fromkeys(_canonical(word) for word in split_names(texts)))


def _canonical(word: str) -> str:
    if word == SPIRV:
        return word
    name, *features = word.split(":")
    if not re.fullmatch(PROCESSOR, name):
        raise unknown_arch(word)
    allowed = ARCHS[name].features if name in ARCHS else ["sramecc", "xnack"]
    stated = [feature[:-1] for feature in features]
    well_formed = all(re.fullmatch(_FEATURE, feature) for feature in features)
    if not well_formed or len(set(stated) & set(allowed)) != len(stated):
        takes = f"takes {' and '.join(allowed)}, once, followed by + or -" if allowed else "takes no features"
        raise UserError(
            "arch-unknown", f'"{word}" is not a target id: {name} {takes}', f'write "{name}"', subject=word
        )
    return ":".join([name, *sorted(features)])


def serves(built: str, wanted: str) -> bool:
    """Whether code built for the target id `built` loads on `wanted`."""
    known = facts(built)
    if processor(wanted) not in (processor(built), *(known.covers if known else ())):
        return False
    settings = {feature[:-1]: feature for feature in built.split(":")[1:]}
    return all(settings.get(feature[:-1], feature) == feature for feature in wanted.split(":")[1:])


def loads_on(built: str, device: str) -> bool:
    """`serves`, where SPIR-V suits every GPU."""
    return built == SPIRV or serves(built, device)


def serves_by_family(built: str, wanted: str) -> bool:
    """`serves`, under nixpkgs' patches: there a gfx1031 loads gfx1030 code too."""
    name, colon, features = wanted.partition(":")
    return serves(built, wanted) or serves(built, FAMILY_CODE.get(name, name) + colon + features)


def parse_patterns(texts: Iterable[str]) -> list[str]:
    """Names and globs for `matches`. A misspelt one would select nothing in silence, so it is refused."""
    patterns = []
    for word in split_names(texts):
        sign, name = ("!", word[1:]) if word.startswith("!") else ("", word)
        if _WILDCARDS.isdisjoint(name):
            name = _canonical(name)
        elif not re.match(r"gfx[0-9*?\[]", name) and not _selects_a_known_arch(name):
            fix = 'write an arch or a glob, as in "gfx1200" or "gfx12*"'
            raise UserError("arch-unknown", f'"{word}" can match no arch', fix, subject=word)
        patterns.append(sign + name)
    return patterns


def _selects_a_known_arch(glob: str) -> bool:
    return any(fnmatchcase(name, processor(glob)) for name in ARCHS)


def named_in(patterns: Iterable[str]) -> list[str]:
    """The archs that `patterns` spell out."""
    return [name for name in patterns if _WILDCARDS.isdisjoint(name) and not name.startswith("!")]


def matches(arch: str, patterns: Iterable[str]) -> bool:
    """Whether globs select `arch`. One that starts with "!" excludes; alone, those select all the rest."""
    wanted = [pattern for pattern in patterns if pattern]

    def hit(pattern: str) -> bool:
        return fnmatchcase(arch, pattern) or fnmatchcase(processor(arch), pattern)

    included = [pattern for pattern in wanted if pattern[0] != "!"]
    excluded = [pattern[1:] for pattern in wanted if pattern[0] == "!"]
    return bool(wanted) and (not included or any(map(hit, included))) and not any(map(hit, excluded))
