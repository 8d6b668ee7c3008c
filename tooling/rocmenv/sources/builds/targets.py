"""What the config's targets say is compiled, and how."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.project import compile_commands, flags, globs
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
            for entry in _hip_entries(target, root):
                yield str(entry.source), _settings(root, target, entry.words, entry.cwd)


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
    words = [*words, *(f"-D{define}" for define in target.defines)]
    with contextlib.suppress(UserError):  # A response file that is not there yet.
        words += flags.expand(target.flags, root)
    for option, value in flags.values(words, [*flags.SEARCH_OPTIONS, "-D", "-U"]):
        if option in ("-D", "-U"):
            name, equals, body = value.partition("=")
            defines[name] = option == "-D" and (body if equals else "1")
        elif (path := Path(os.path.normpath(folder / value))).is_relative_to(root):
            folders.append(str(path))
    return Settings(tuple(folders), tuple(defines.items()), tuple(target.archs or ()))


def _hip_entries(target: Target, root: Path) -> list[compile_commands.Entry]:
    """The file is a product of the build and may not be there yet; `smoke` judges that."""
    try:
        entries = compile_commands.hip_entries(compile_commands.path_of(target, root), target, root)
    except UserError:
        return []
    return [entry for entry in entries if os.path.isfile(entry.source)]
