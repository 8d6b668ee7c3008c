"""Reads compile_commands.json: where it is, its entries, and which of them compile HIP."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.project import flags, globs
from rocmenv.project.config import Target
from rocmenv.project.file_types import CXX_SUFFIXES
from rocmenv.project.root import shown

NAME = "compile_commands.json"
_COMPILER = re.compile(
    r"(?i)(.*-)?((amd)?clang(\+\+)?|hipcc|nvcc|[gc]\+\+|g?cc)(-[\d.]+)?(\.bin)?(\.exe|\.bat)?"
)


class Entry(NamedTuple):
    source: Path
    cwd: Path
    compiler: str
    words: list[str]
    """Without launchers, the compiler and the source. Folders to search are absolute."""
    program: str = ""
    """The compiler as the command names it."""

    def _value_of(self, option: str) -> str | None:
        at = max((i for i, word in enumerate(self.words[:-1]) if word == option), default=None)
        return None if at is None else self.words[at + 1]

    @property
    def output(self) -> Path | None:
        name = self._value_of("-o")
        return Path(os.path.normpath(self.cwd / name)) if name else None

    @property
    def archs(self) -> list[str]:
        named = flags.values(self.words, ["--offload-arch", "--amdgpu-target", "--cuda-gpu-arch"])
        return [arch for _, value in named for arch in value.removeprefix("=").split(",")]

    @property
    def is_hip(self) -> bool:
        if "-emit-pch" in self.words or "nvcc" in self.compiler:
            return False
        language = "hip" if "-xhip" in self.words else self._value_of("-x")
        if language:
            return language == "hip"
        return self.source.suffix == ".hip" or (
            "hipcc" in self.compiler and self.source.suffix in (".cu", *CXX_SUFFIXES)
        )


def read(path: Path) -> list[Entry]:
    try:
        entries = json.loads(path.read_bytes().decode("utf-8-sig", "surrogateescape"))
        if not isinstance(entries, list):
            raise ValueError("it is not a list")
        appended = flags.split(os.environ.get("HIPCC_COMPILE_FLAGS_APPEND", ""))
        found = (entry_of(entry, path.parent) for entry in entries)
        return [e._replace(words=e.words + appended) if "hipcc" in e.compiler else e for e in found]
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


def entry_of(raw: dict[str, Any], base: Path) -> Entry:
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
    compiler, program = "".join(names[at : at + 1]).lower(), "".join(words[at : at + 1])
    return Entry(
        source, Path(os.path.normpath(cwd)), compiler, flags.with_absolute_folders(rest, cwd), program
    )


def hip_entries(path: Path, target: Target, root: Path) -> list[Entry]:
    return [e for e in read(path) if e.is_hip and not globs.is_excluded(root, e.source, target.exclude)]


def path_of(target: Target, root: Path) -> Path:
    """A target may name the file or its folder."""
    path = root / (target.compile_commands or "")
    return path / NAME if path.is_dir() else path
