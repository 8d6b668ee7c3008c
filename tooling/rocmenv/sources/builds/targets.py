"""What the config's targets say is compiled, and how."""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.project import globs
from rocmenv.project.config import Config, Target
from rocmenv.sources.preprocessor.expression import Value


class Settings(NamedTuple):
    include_dirs: tuple[str, ...] = ()
    defines: tuple[tuple[str, Value], ...] = ()
    archs: tuple[str, ...] = ()
    """Patterns; none means every arch."""


def compiled(config: Config) -> Iterator[tuple[str, Settings]]:
    root = Path(os.path.realpath(config.root))
    for target in config.targets:
        for path in globs.expand(root, target.sources or target.headers or [], target.exclude):
            yield str(path), _settings(root, target, [], root)
        if target.compile_commands:
            for path, folder, words in _database(root / target.compile_commands):
                if not globs.is_excluded(root, path, target.exclude):
                    yield str(path), _settings(root, target, words, folder)


def include_dirs(config: Config) -> set[str]:
    root = os.path.realpath(config.root)
    return {os.path.normpath(os.path.join(root, name)) for t in config.targets for name in t.include_dirs}


def of_folder(config: Config, path: str) -> Settings:
    """For a file that no target lists: those of the CMake target that it lies in, if there is just one."""
    root = Path(os.path.realpath(config.root))
    around = [
        t for t in config.targets if t.cmake and Path(path).is_relative_to(os.path.normpath(root / t.cmake))
    ]
    return _settings(root, around[0], [], root) if len(around) == 1 else Settings()


def _settings(root: Path, target: Target, words: list[str], folder: Path) -> Settings:
    folders = [os.path.normpath(root / name) for name in target.include_dirs]
    defines: dict[str, Value] = {}
    flags = iter([*words, *(f"-D{define}" for define in target.defines), *target.flags])
    for flag in flags:
        option = next(
            (name for name in ("-isystem", "-iquote", "-I", "-D", "-U") if flag.startswith(name)), None
        )
        if option is None:
            continue
        value = flag[len(option) :] or next(flags, "")
        if option in ("-D", "-U"):
            name, equals, body = value.partition("=")
            defines[name] = option == "-D" and (body if equals else "1")
        elif (path := Path(os.path.normpath(folder / value))).is_relative_to(root):
            folders.append(str(path))
    return Settings(tuple(folders), tuple(defines.items()), tuple(target.archs or ()))


def _database(path: Path) -> list[tuple[Path, Path, list[str]]]:
    """The HIP entries. The file is a product of the build and may not be there yet; `smoke` judges it."""
    found = []
    try:
        for entry in json.loads(path.read_bytes()):
            words = [str(word) for word in entry.get("arguments") or shlex.split(entry["command"])]
            folder = path.parent / entry["directory"]
            source = Path(os.path.normpath(folder / entry["file"]))
            if any(
                word in ("hip", "-xhip") or word.startswith("--offload-arch") or word.endswith("hipcc")
                for word in words
            ):
                found.append((source, folder, words))
    except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        pass
    return [entry for entry in found if os.path.isfile(entry[0])]
