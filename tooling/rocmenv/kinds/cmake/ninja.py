"""What Ninja's own tools say of a build folder. None of them runs a rule."""

import os
from collections.abc import Sequence
from pathlib import Path

from rocmenv.base import process
from rocmenv.building.builder import Builder

_NAMES_AT_ONCE = 100


def ask(builder: Builder, folder: Path, *tool: str) -> list[str]:
    result = process.run(["ninja", "-t", *tool], cwd=folder, env=builder.toolchain.env, timeout=600)
    return result.stdout.splitlines()


def generated_for(builder: Builder, folder: Path, objects: Sequence[Path]) -> list[str]:
    """The goals that make what `objects` need before they compile."""
    rules = [line.rpartition(": ") for line in ask(builder, folder, "targets", "all")]
    if not any(rule == "CUSTOM_COMMAND" and not name.endswith("_cache.util") for name, _, rule in rules):
        return []
    names, inputs = [os.path.relpath(path, folder) for path in objects], set()
    is_input = False
    for at in range(0, len(names), _NAMES_AT_ONCE):
        for line in ask(builder, folder, "query", *names[at : at + _NAMES_AT_ONCE]):
            if not line.startswith("    "):
                is_input = line.startswith("  input:")
            elif is_input:
                inputs.add(line[4:].lstrip("| "))
    return sorted(name for name, _, _ in rules if name in inputs and not name.endswith(".pch"))


def dependencies(builder: Builder, folder: Path) -> dict[str, list[str]]:
    """For each object, the files that its compiler said it had read."""
    found: dict[str, list[str]] = {}
    read: list[str] = []
    for line in ask(builder, folder, "deps"):
        if line.startswith("    "):
            read.append(os.path.normpath(folder / line[4:]))
        elif ": #deps " in line:
            read = found[os.path.normpath(folder / line.rpartition(": #deps ")[0])] = []
    return found
