"""Arch names and target ids, such as gfx1200, gfx90a:xnack+ and gfx11-generic."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from rocmenv.base.errors import UserError
from rocmenv.base.spelling import nearest, split_names
from rocmenv.gpu.catalogue import ARCHS, FAMILY_CODE, Arch

_PROCESSOR = re.compile(r"gfx([6-9]|1[0-9])([0-9][0-9a-f]|(-[0-9])?-generic)")
_FEATURE = re.compile(r"(sramecc|xnack)[+-]")


def processor(arch: str) -> str:
    """A target id without its features."""
    return arch.partition(":")[0]


def facts(arch: str) -> Arch | None:
    return ARCHS.get(processor(arch))


def unknown_arch(arch: str, why: str = "is not an AMD GPU arch") -> UserError:
    name = processor(arch)
    suggestion = nearest(name if name.startswith("g") else f"gfx{name}", ARCHS)
    return UserError(
        "arch-unknown",
        f'"{arch}" {why}',
        f'did you mean "{suggestion}"? `rocmenv archs` lists the known ones',
    )


def parse_archs(texts: Iterable[str]) -> list[str]:
    """Canonical target ids, in order and without repeats.

    A well-formed name that the catalogue lacks is kept: the compiler decides on it.
    """
    return list(dict.fromkeys(_canonical(word) for word in split_names(texts)))


def _canonical(word: str) -> str:
    name, *features = word.split(":")
    if not _PROCESSOR.fullmatch(name):
        raise unknown_arch(word)
    allowed = ARCHS[name].features if name in ARCHS else ["sramecc", "xnack"]
    stated = [feature[:-1] for feature in features]
    if not all(map(_FEATURE.fullmatch, features)) or len(set(stated) & set(allowed)) != len(stated):
        takes = f"takes {' and '.join(allowed)}, once, followed by + or -" if allowed else "takes no features"
        raise UserError("arch-unknown", f'"{word}" is not a target id: {name} {takes}', f'write "{name}"')
    return ":".join([name, *sorted(features)])


def serves(built: str, wanted: str) -> bool:
    """Whether code built for the target id `built` loads on `wanted`."""
    known = facts(built)
    if processor(wanted) not in (processor(built), *(known.covers if known else ())):
        return False
    settings = {feature[:-1]: feature for feature in built.split(":")[1:]}
    return all(settings.get(feature[:-1], feature) == feature for feature in wanted.split(":")[1:])


def serves_by_family(built: str, wanted: str) -> bool:
    """`serves`, under nixpkgs' patches: there a gfx1031 loads gfx1030 code too."""
    name, colon, features = wanted.partition(":")
    return serves(built, wanted) or serves(built, FAMILY_CODE.get(name, name) + colon + features)


def matches(arch: str, patterns: Iterable[str]) -> bool:
    """Whether globs select `arch`. One that starts with "!" excludes; alone, those select all the rest."""
    wanted = [pattern for pattern in patterns if pattern]

    def hit(pattern: str) -> bool:
        return fnmatchcase(arch, pattern) or fnmatchcase(processor(arch), pattern)

    included = [pattern for pattern in wanted if pattern[0] != "!"]
    excluded = [pattern[1:] for pattern in wanted if pattern[0] == "!"]
    return bool(wanted) and (not included or any(map(hit, included))) and not any(map(hit, excluded))
