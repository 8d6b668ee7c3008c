"""What a project's CMake files say of its HIP build. They are read, never run."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from rocmenv.catalogue import ARCHS
from rocmenv.gpu.archs import parse_archs
from rocmenv.scan.cmake_syntax import commands

_STANDARD = ("CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "AMDGPU_TARGETS")
_ARCH = re.compile(r"(?i)\bgfx[0-9a-f]+(?:(?:-\d)?-generic)?(?::(?:xnack|sramecc)[+-])*")
_ARCH_VARIABLE = re.compile(r"(?i)\w*(?:ARCH|TARGETS?|GFX)\w*")
_HIP_OPTION = re.compile(
    r"(?i)(?:(?:\w+_)?(?:USE|ENABLE|WITH|BUILD)_|(?!NO_|DISABLE_)[a-z0-9]+_(?:CPP_)?)?(?:HIP|ROCM)"
)
_PRESET = re.compile(r'"(\w+)"\s*:\s*(?:\{[^{}]*?"value"\s*:\s*)?"([^"]*)"')


@dataclass
class Facts:
    enables_hip: bool = False
    links_hip_device: bool = False
    """hip::device makes C++ sources HIP, which takes a C++ compiler that knows HIP."""
    archs: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    """For cmake_args: the options that turn HIP on, and the project's own arch variables."""


def is_cmake_file(path: Path) -> bool:
    return path.name in ("CMakeLists.txt", "CMakePresets.json") or path.suffix == ".cmake"


def read(files: list[Path]) -> Facts:
    facts = Facts()
    for file in files:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
        if file.suffix == ".json":
            calls = [("preset", [name, value]) for name, value in _PRESET.findall(text)]
        else:
            calls = [(call.name, call.arguments) for call in commands(text)]
        for command, words in calls:
            _note(facts, command, words or [""])
    if facts.links_hip_device and not facts.enables_hip:
        facts.arguments.append("-DCMAKE_CXX_COMPILER=hipcc")
    facts.archs, facts.arguments = parse_archs(facts.archs), list(dict.fromkeys(facts.arguments))
    return facts


def _note(facts: Facts, command: str, words: list[str]) -> None:
    name = words[0]
    if command in ("project", "enable_language"):
        facts.enables_hip |= "HIP" in words[command == "project" :]
    elif command == "target_link_libraries":
        facts.links_hip_device |= "hip::device" in words
    elif command == "option" and _HIP_OPTION.fullmatch(name) and words[-1].upper() not in ("ON", "TRUE"):
        facts.arguments.append(f"-D{name}=ON")
    elif command in ("set_property", "set_target_properties") and "HIP_ARCHITECTURES" in words:
        facts.archs += _known_archs(" ".join(words))
    elif command in ("set", "preset") and _ARCH_VARIABLE.fullmatch(name):
        # What follows CACHE is a type and a help text, whose archs are examples.
        value = words[1 : words.index("CACHE")] if "CACHE" in words else words[1:]
        archs = _known_archs(" ".join(value)) if not re.search(r"(?i)UNSUPP|EXCLU|DEPREC", name) else []
        facts.archs += archs
        if (
            "CACHE" in words
            and name not in _STANDARD
            and (archs or re.search(r"(?i)(HIP|ROCM|AMD).*ARCH", name))
        ):
            facts.arguments.append(f"-D{name}={{arch}}")


def _known_archs(text: str) -> list[str]:
    found = (word.lower().split(":") for word in _ARCH.findall(text))
    return [
        ":".join([name, *{f[:-1]: f for f in features if f[:-1] in ARCHS[name].features}.values()])
        for name, *features in found
        if name in ARCHS
    ]
