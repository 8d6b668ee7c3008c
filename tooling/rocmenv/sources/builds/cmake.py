"""Reads CMake files as a HIP build would configure them, as far as that can be told without running them."""

import os
import re
from dataclasses import dataclass, field, replace

from rocmenv.gpu import catalogue
from rocmenv.project.file_types import SOURCE_SUFFIXES, kind_of
from rocmenv.sources.builds import cmake_paths
from rocmenv.sources.builds.cmake_flow import Flow
from rocmenv.sources.builds.cmake_syntax import Command
from rocmenv.sources.builds.evidence import Evidence
from rocmenv.sources.c_text import Lines
from rocmenv.sources.faults import rocm_path
from rocmenv.sources.files.index import Index
from rocmenv.sources.preprocessor.logic import Truth

_REFERENCE = re.compile(r"\$\{(\w++)\}")
_MOST_VALUES, _DEEPEST = 20_000, 50
_BUILDS_NOTHING = ("set", "list", "file", "message", "install", "source_group", "set_source_files_properties")


@dataclass
class _Scope:
    folder: str
    variables: dict[str, list[str]] = field(default_factory=dict)
    languages: frozenset[str] = frozenset()
    hipify: bool = False


def read_all(paths: list[str], index: Index, evidence: Evidence) -> None:
    reader = _Reader(index, evidence)
    # From the top down, so that a file is first met by way of the one that adds it.
    for path in sorted(paths, key=lambda path: (path.endswith(".cmake"), path.count(os.sep), path)):
        folder = os.path.dirname(path)
        reader.read(
            path, _Scope(folder, {"CMAKE_SOURCE_DIR": [folder], "PROJECT_SOURCE_DIR": [folder]}), True, 0
        )


class _Reader:
    def __init__(self, index: Index, evidence: Evidence) -> None:
        self.index, self.evidence = index, evidence
        self.done: set[str] = set()

    def read(self, path: str, scope: _Scope, live: Truth, depth: int) -> None:
        if path in self.done or depth > _DEEPEST or not os.path.isfile(path):
            return
        self.done.add(path)
        commands, lines = self.index.cmake_commands(path), Lines(self.index.build_text(path))
        if any("hipify" in word for command in commands for word in (command.name, *command.arguments)):
            scope.hipify = True
            self.evidence.hipify_folders.add(scope.folder)
        flow = Flow(live)
        for position, command in enumerate(commands):
            if flow.follow(command):
                continue
            scope.variables["CMAKE_CURRENT_SOURCE_DIR"] = [scope.folder]
            scope.variables["CMAKE_CURRENT_LIST_DIR"] = [os.path.dirname(path)]
            self.run(command, path, scope, flow.live, depth)
            start = cmake_paths.fixed(command, flow.tested(), commands[position + 1 : position + 4])
            if start is not None and flow.live is not False:
                instead = "`$ENV{ROCM_PATH}`, or find_package(hip) and its targets"
                self.evidence.findings.append(rocm_path.finding(path, lines.number(start), instead))

    def run(self, command: Command, path: str, scope: _Scope, live: Truth, depth: int) -> None:
        name, evidence = command.name, self.evidence
        words = [value for argument in command.arguments for value in _expand(argument, scope)][:_MOST_VALUES]
        if not words:
            return

        def full(word: str) -> str:
            return os.path.normpath(os.path.join(scope.folder, word))

        if name == "add_subdirectory":
            inner = replace(scope, folder=full(words[0]), variables=dict(scope.variables))
            self.read(os.path.join(inner.folder, "CMakeLists.txt"), inner, live, depth + 1)
        elif name == "include":
            self.read(full(words[0]), scope, live, depth + 1)
        elif name == "file" and words[0].startswith("GLOB") and len(words) > 2:
            patterns = [os.path.split(full(word)) for word in words[2:]]
            middle = "**" if words[0] == "GLOB_RECURSE" else ""
            found = [
                file
                for folder, last in patterns
                for file in self.index.glob(os.path.join(folder, middle, last))
            ]
            name, words = "set", [words[1], *found]
        sources = [full(word) for word in words if word.endswith(SOURCE_SUFFIXES)]
        if live is False:
            evidence.other_vendor.update(sources)
            return
        _assign(name, words, scope, live)
        if name in ("project", "enable_language"):
            languages = words[1:] if name == "project" else words
            scope.languages |= {"HIP", "CUDA"} & set(languages)
        if name == "project":
            scope.variables["PROJECT_SOURCE_DIR"] = [scope.folder]
        elif name.endswith("include_directories"):
            evidence.include_dirs.update(
                full(word.removeprefix("$<BUILD_INTERFACE:").rstrip(">")) for word in words
            )
        elif name == "find_package" and words[0].lower() == "hip":
            scope.languages |= {"HIP"}
        evidence.components += [(component, path) for component in _components(name, words)]
        as_hip = name.startswith("hip_add_") or "HIP_SOURCE_PROPERTY_FORMAT" in words
        if name in ("set_source_files_properties", "set_property") and "LANGUAGE" in words[:-1]:
            as_hip = words[words.index("LANGUAGE") + 1] == "HIP"
        for source in sources:
            cuda = source.endswith(".cu") and name not in _BUILDS_NOTHING
            if as_hip or (cuda and (scope.hipify or scope.languages == {"HIP"})):
                # An option that we cannot know decides whether there is a HIP build, not what is in one.
                evidence.compiles(source, True, scope.hipify and kind_of(source) == "source")
            elif cuda and "CUDA" in scope.languages:
                evidence.other_vendor.add(source)
            elif name not in _BUILDS_NOTHING:
                evidence.any_vendor.add(source)


def _expand(argument: str, scope: _Scope) -> list[str]:
    if whole := _REFERENCE.fullmatch(argument):
        return scope.variables.get(whole[1], [argument])

    def last_value(reference: re.Match[str]) -> str:
        values = scope.variables.get(reference[1], [reference[0]])
        return values[-1][:4096] if values else ""

    text = _REFERENCE.sub(last_value, argument)
    return [part for part in text.split(";") if part]


def _assign(name: str, words: list[str], scope: _Scope, live: Truth) -> None:
    """A variable holds all that it may hold."""
    variables = scope.variables
    if name == "set":
        values = words[1 : words.index("CACHE")] if "CACHE" in words else words[1:]
        variables[words[0]] = list(dict.fromkeys(values if live else variables.get(words[0], []) + values))
    elif name == "list" and len(words) > 2:
        action, variable, *values = words
        before = variables.get(variable, [])
        if action in ("APPEND", "PREPEND"):
            variables[variable] = (before + values)[:_MOST_VALUES]
        elif action == "REMOVE_ITEM":
            gone = {os.path.normpath(os.path.join(scope.folder, value)) for value in values} | set(values)
            variables[variable] = [value for value in before if value not in gone]


def _components(name: str, words: list[str]) -> list[str]:
    owners = []
    if name in ("find_package", "find_dependency", "rocmenv_require"):
        owners = [catalogue.owner_of_cmake_package(words[0])]
    elif name.endswith("link_libraries"):
        for word in words[1:] if name.startswith("target") else words:
            space, _, bare = word.removeprefix("-l").rpartition("::")
            if space in ("roc", "hip"):
                owners.append(catalogue.owner_of_cmake_package(bare))
            elif not space:
                owners.append(catalogue.owner_of_library(bare))
    return [owner.name for owner in owners if owner]
