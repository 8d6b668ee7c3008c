"""What a project's CMake commands say of its HIP build: those in its files, or those that a step has run."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from rocmenv.gpu.archs import TARGET_ID, facts, parse_archs, processor
from rocmenv.project.file_types import kind_of
from rocmenv.sources.files.index import Index
from rocmenv.toolchain.cmake import ARCH_VARIABLES

_ARCH = re.compile(rf"\b{TARGET_ID}(?![0-9a-f])")
_ARCH_VARIABLE = re.compile(r"(?i)\w*(?:ARCH|TARGETS?|GFX)\w*")
_VERB = r"(?:\w+_)?(?:USE|ENABLE|WITH|BUILD)_"
_PREFIX = rf"(?:{_VERB}|(?!NO_|DISABLE_)[a-z0-9]+_(?:CPP_)?)?"
_AMD = r"(?:HIP|ROCM|AMD|AMDGPU)"
HIP_OPTION = re.compile(rf"(?i){_PREFIX}(?:HIP|ROCM)|{_VERB}{_AMD}(?:_?LIBS?|_BACKEND|_SUPPORT)?")
CUDA_OPTION = re.compile(rf"(?i){_PREFIX}CUDA")
_PRESET = re.compile(r'"(\w+)"\s*:\s*(?:\{[^{}]*?"value"\s*:\s*)?"([^"]*)"')
_ON = ("ON", "TRUE", "YES", "1")

Call = tuple[str, list[str]]


@dataclass
class Facts:
    is_project: bool = False
    builds_hip: bool = False
    archs: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    """For cmake_args: the options that turn HIP on, and the project's own arch variables."""


def is_cmake_file(path: Path) -> bool:
    return kind_of(str(path)) == "cmake" or path.name == "CMakePresets.json"


def is_on(value: str) -> bool:
    return value.upper() in _ON


def is_arch_variable(name: str) -> bool:
    """Whether it may be the project's own choice of archs."""
    return bool(_ARCH_VARIABLE.fullmatch(name)) and name not in ARCH_VARIABLES and not _is_table(name)


def read(files: list[Path], index: Index) -> Facts:
    calls = [call for file in files for call in _calls(file, index)]
    entries, settings = _entries(calls), switches(calls)
    hip = {"HIP", *(f"${{{name}}}" for name, value in (entries | settings).items() if value == "HIP")}
    languages: set[str] = set()
    for command, words in calls:
        if command == "project":
            languages.update(words[1:])
        elif command == "enable_language":
            languages.update(words)
    enables_hip = bool(hip & languages)
    links_device = any(c == "target_link_libraries" and "hip::device" in words for c, words in calls)
    # hip::device makes C++ sources HIP, which takes a C++ compiler that knows HIP.
    if links_device and not enables_hip:
        settings["CMAKE_CXX_COMPILER"] = "hipcc"
    return Facts(
        is_project=any(command == "project" for command, _ in calls),
        builds_hip=enables_hip or links_device,
        archs=_archs(calls),
        arguments=[f"-D{name}={value}" for name, value in settings.items()],
    )


def _entries(calls: list[Call]) -> dict[str, str]:
    """Each cache entry that the user may set, with its default."""
    entries = {words[0]: "".join(words[2:3]) for command, words in calls if command == "option"}
    for command, words in calls:
        if command == "set" and "CACHE" in words and {"PATH", "FILEPATH"}.isdisjoint(words):
            entries[words[0]] = " ".join(_value(words))
    return entries


def switches(calls: list[Call]) -> dict[str, str]:
    """The settings that select the HIP back end, and the project's own variables for the arch."""
    entries = _entries(calls)
    found = _switches(calls, entries)
    for name, default in entries.items():
        named = _archs_in(default) or re.search(r"(?i)(HIP|ROCM|AMD).*ARCH", name)
        if named and is_arch_variable(name):
            found[name] = "{arch}"
    return found


def _calls(file: Path, index: Index) -> list[Call]:
    if file.suffix == ".json":
        return [("preset", [name, value]) for name, value in _PRESET.findall(index.build_text(str(file)))]
    return [(call.name, call.arguments) for call in index.cmake_commands(str(file)) if call.arguments]


def _value(words: list[str]) -> list[str]:
    """Of a set(). What follows CACHE is a type and a help text, whose archs are examples."""
    return words[1 : words.index("CACHE")] if "CACHE" in words else words[1:]


def _switches(calls: list[Call], entries: dict[str, str]) -> dict[str, str]:
    """The settings that select the HIP back end."""
    assigned = {words[0] for command, words in calls if command == "set"}
    found = {
        name: "ON" for name, default in entries.items() if HIP_OPTION.fullmatch(name) and not is_on(default)
    }
    conditions = [words for command, words in calls if command in ("if", "elseif")]
    for words in conditions:
        for at, word in enumerate(words):
            name = word.removeprefix("${").removesuffix("}")
            if name in entries and words[at + 1 : at + 2] == ["STREQUAL"]:
                value = "".join(words[at + 2 : at + 3])
                if re.fullmatch(_AMD, value.upper()) and not re.fullmatch(_AMD, entries[name].upper()):
                    found.setdefault(name, value)
            elif name not in entries and name not in assigned and re.fullmatch(_VERB + _AMD, name):
                found[name] = "ON"
    if found:
        # The shell has no nvcc.
        for name, default in entries.items():
            if CUDA_OPTION.fullmatch(name) and is_on(default):
                found[name] = "OFF"
    return found


def _is_table(name: str) -> bool:
    """A list that the choice is checked against, not the choice."""
    return bool(re.search(r"(?i)SUPP|EXCLU|DEPREC|KNOWN|VALID", name))


def _archs(calls: list[Call]) -> list[str]:
    chosen: list[str] = []
    possible: list[str] = []
    for command, words in calls:
        if command in ("set_property", "set_target_properties") and "HIP_ARCHITECTURES" in words:
            chosen += _archs_in(" ".join(words))
        elif command in ("set", "preset") and _ARCH_VARIABLE.fullmatch(words[0]):
            if not re.search(r"(?i)UNSUPP|EXCLU|DEPREC|INVALID", words[0]):
                named = _archs_in(" ".join(_value(words)))
                if _is_table(words[0]):
                    possible += named
                else:
                    chosen += named
        elif command != "message":
            possible += _archs_in(" ".join(re.findall(r"--offload-arch=\S+", " ".join(words))))
    # clang refuses gfx906 beside gfx906:xnack-, which an if() may give us: the first form wins.
    forms: dict[str, set[str]] = {}
    archs = []
    for arch in parse_archs(chosen or possible):
        form = set(re.findall(r":(\w+)", arch))
        if forms.setdefault(processor(arch), form) == form:
            archs.append(arch)
    return archs


def _archs_in(text: str) -> list[str]:
    """Even those that the catalogue lacks, as in the config. A feature that cannot apply is dropped."""
    archs = []
    for word in _ARCH.findall(text.lower()):
        name, *features = word.split(":")
        known = facts(name)
        settings = {
            feature[:-1]: feature for feature in features if not known or feature[:-1] in known.features
        }
        archs.append(":".join([name, *settings.values()]))
    return archs
