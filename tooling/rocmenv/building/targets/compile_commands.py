"""`compile_commands` targets: each HIP entry with its own flags, aimed at each arch."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.building.compiling import Compiler
from rocmenv.building.targets import files
from rocmenv.building.work import Outcome, PlannedCell, settled
from rocmenv.project import build_folders, flags, globs
from rocmenv.project.config import Target
from rocmenv.project.root import shown

_COMPILER = re.compile(
    r"(?i)(.*-)?((amd)?clang(\+\+)?|hipcc|nvcc|[gc]\+\+|g?cc)(-[\d.]+)?(\.bin)?(\.exe|\.bat)?"
)
_CXX_SUFFIXES = (".cu", ".cpp", ".cc", ".cxx")


class Entry(NamedTuple):
    source: Path
    cwd: Path
    compiler: str
    words: list[str]
    """Without launchers, the compiler and the source."""

    def _value_of(self, option: str) -> str | None:
        at = max((i for i, word in enumerate(self.words[:-1]) if word == option), default=None)
        return None if at is None else self.words[at + 1]

    @property
    def output(self) -> Path | None:
        name = self._value_of("-o")
        return Path(os.path.normpath(self.cwd / name)) if name else None

    @property
    def is_hip(self) -> bool:
        if "-emit-pch" in self.words or "nvcc" in self.compiler:
            return False
        if language := "hip" if "-xhip" in self.words else self._value_of("-x"):
            return language == "hip"
        return self.source.suffix == ".hip" or (
            "hipcc" in self.compiler and self.source.suffix in _CXX_SUFFIXES
        )


def read(path: Path) -> list[Entry]:
    try:
        entries = json.loads(path.read_bytes().decode("utf-8-sig", "surrogateescape"))
        if not isinstance(entries, list):
            raise ValueError("it is not a list")
        return [_entry(entry, path.parent) for entry in entries]
    except OSError as error:
        why = str(error.strerror)
    except KeyError as error:
        why = f"an entry has no {error}"
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        why = str(error)
    raise UserError(
        "target-invalid",
        f"cannot read {shown(path)}: {why}",
        "write it with `cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON`, by hand or as the target's prepare",
    )


def _entry(raw: dict[str, str], base: Path) -> Entry:
    cwd = base / raw["directory"]
    source = Path(os.path.normpath(cwd / raw["file"]))
    words = list(raw["arguments"]) if "arguments" in raw else flags.split(raw["command"])
    # Launchers such as ccache come before the compiler.
    names = [os.path.basename(word) if "=" not in word else "" for word in words]
    first_flag = next((i for i, word in enumerate(words) if word.startswith(("-", "@"))), 1)
    at = next((i for i, name in enumerate(names) if _COMPILER.fullmatch(name)), max(first_flag - 1, 0))
    rest = words[at + 1 :]
    # CMake names a module map that only a build writes.
    rest = flags.expand([word for word in rest if not word.endswith(".modmap")], cwd)
    rest = [word for word in rest if word != "--" and Path(os.path.normpath(cwd / word)) != source]
    return Entry(source, cwd, "".join(names[at : at + 1]).lower(), rest)


def hip_entries(path: Path, target: Target, root: Path) -> list[Entry]:
    return [e for e in read(path) if e.is_hip and not globs.is_excluded(root, e.source, target.exclude)]


def plan(compiler: Compiler, target: Target, root: Path, archs: list[str]) -> list[PlannedCell]:
    path = root / (target.compile_commands or "")
    path = path / "compile_commands.json" if path.is_dir() else path
    sources, extra = [], flags.of_target(target, root)
    for entry in hip_entries(path, target, root):
        words = list(flags.portable([*entry.words, *extra]))
        words = flags.optimised_by_default(words) if "hipcc" in entry.compiler else words
        sources.append(files.Source(entry.source, tuple(words), entry.cwd))
    if not sources:
        raise UserError(
            "target-invalid",
            f'"{target.compile_commands}" has no HIP entry: none has a .hip file, -x hip or hipcc',
            "configure the project with its HIP back end on",
        )
    cells = files.cells(compiler, target, sources, archs)
    # Its include paths would bring back a component that this shell has replaced or dropped.
    toolchain = compiler.builder.toolchain
    if stale := build_folders.staleness(path.resolve().parent, toolchain.root if toolchain.shell else None):
        warning = settled(Outcome([stale]))
        for cell in cells:
            cell.tasks.append(warning)
    return cells
