"""The catalogue of archs and components in data/catalogue.toml."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from rocmenv.base.paths import DATA


@dataclass(frozen=True)
class Arch:
    name: str
    family: str
    wave_size: int
    lds_kib: int
    max_waves: int
    vgprs: int
    vgpr_step: int
    matrix: str | None = None
    features: list[str] = field(default_factory=list)
    integrated: bool = False
    cards: str = ""
    covers: list[str] = field(default_factory=list)
    clang: int = 0


@dataclass(frozen=True)
class Component:
    name: str
    header: str
    includes: list[str]
    libraries: list[str] = field(default_factory=list)
    cmake: str | None = None
    cmake_target: str | None = None
    needs: list[str] = field(default_factory=list)
    archs: list[str] | None = None
    added: dict[str, list[str]] = field(default_factory=dict)
    built_for: dict[str, list[str]] = field(default_factory=dict)
    tensile: bool = False
    family_code: bool = False
    debian: str | None = None
    amd: str | None = None
    amdrocm: str | None = None


_raw = tomllib.loads((DATA / "catalogue.toml").read_text(encoding="utf-8"))

ARCHS = {name: Arch(name, **facts) for name, facts in _raw["archs"].items()}
COMPONENTS = {name: Component(name, **facts) for name, facts in _raw["components"].items()}
BASE: list[str] = _raw["base"]
ALIASES: dict[str, str] = _raw["aliases"]
REFUSED_COMPONENTS: dict[str, str] = _raw["refused_components"]
MODELS: dict[str, str] = {model: arch for arch, models in _raw["models"].items() for model in models}
FAMILY_CODE = {member: code for code, members in _raw["family_code"].items() for member in members}
"""Processor -> the one whose code it runs under nixpkgs' ROCm."""
INSTRUCTION_SETS: list[list[list[str]]] = _raw["instruction_sets"]
COMPONENT_NAMES: list[str] = sorted([*BASE, *COMPONENTS, *_raw["other_components"]])


def with_needs(names: Iterable[str]) -> list[str]:
    """`names` in order, each followed by what it needs, without repeats."""
    found: dict[str, None] = {}
    for name in names:
        needs = COMPONENTS[name].needs if name in COMPONENTS else []
        found.update(dict.fromkeys([name, *with_needs(needs)]))
    return list(found)


def owner_of_header(header: str) -> Component | None:
    """The component that supplies `header`, as written in an #include."""
    return next((c for c in COMPONENTS.values() if any(fnmatchcase(header, g) for g in c.includes)), None)


def owner_of_library(library: str) -> Component | None:
    """The component that supplies `library`, as written after -l."""
    return next((c for c in COMPONENTS.values() if library in c.libraries), None)


def owner_of_cmake_package(package: str) -> Component | None:
    return next((c for c in COMPONENTS.values() if c.cmake == package.lower()), None)


def other_package_of(name: str) -> str | None:
    """The nixpkgs attribute, outside ROCm, that supplies a header, a library or a CMake package."""
    return _supplier(_raw["other_packages"], name)


def other_component_of(name: str) -> str | None:
    """The same, among the parts of ROCm that are known by name only."""
    return _supplier(_raw["other_component_parts"], name)


def _supplier(table: dict[str, list[str]], name: str) -> str | None:
    return next(
        (attr for attr, globs in table.items() if any(fnmatchcase(name.lower(), g.lower()) for g in globs)),
        None,
    )
