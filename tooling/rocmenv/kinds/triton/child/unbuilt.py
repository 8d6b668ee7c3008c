"""Blanks for what only a project's build or install makes, and no kernel needs."""

from __future__ import annotations

import importlib.metadata
import re
import sys
import types
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

_BUILD_FILES = ("setup.py", "CMakeLists.txt", "meson.build")
_METADATA_FILES = ("setup.py", "setup.cfg", "pyproject.toml")
_VERSION = "0.0.0"


def stand_in(error: ImportError, name: str, package: str, folders: Sequence[Path | str]) -> bool:
    """Whether a stub now stands for `name`, which the import of `package` missed."""
    text = _text(folders, _METADATA_FILES)
    if isinstance(error, importlib.metadata.PackageNotFoundError):
        return _is_the_project(name, package, text) and _install(name)
    if name in sys.modules or name == package:
        return False
    if _is_an_extension(name, _text(folders, _BUILD_FILES)):
        sys.modules[name] = mock.MagicMock(name=name, __name__=name, __spec__=None)
    elif _is_a_version_file(name, package, text):
        sys.modules[name] = _version_module(name)
    return name in sys.modules


def _text(folders: Sequence[Path | str], names: Sequence[str]) -> str:
    files = [Path(folder, name) for folder in folders for name in names]
    return "\n".join(file.read_text("utf-8", "replace") for file in files if file.is_file())


def _is_an_extension(name: str, text: str) -> bool:
    above, _, last = map(re.escape, name.rpartition("."))
    # The package in front may be left out, or filled in by the build.
    spelt = rf"({above}\.|[\w.]*\{{\w+\}}[\w.]*\.)?{last}"
    declared = rf"""(Extension\(|name\s*=|_add_module\(|extension_module\()\s*f?["']?{spelt}["'\s,)]"""
    return bool(re.search(declared, text))


def _is_a_version_file(name: str, package: str, text: str) -> bool:
    last = name.rpartition(".")[2]
    return name.startswith(f"{package}.") and "version" in last and bool(re.search(rf"\b{last}\.py\b", text))


def _version_module(name: str) -> types.ModuleType:
    def value(attribute: str) -> object:
        if attribute.startswith("__") and "version" not in attribute:
            raise AttributeError(attribute)
        return tuple(map(int, _VERSION.split("."))) if "tuple" in attribute else _VERSION

    module = types.ModuleType(name)
    vars(module)["__getattr__"] = value
    return module


def _is_the_project(name: str, package: str, text: str) -> bool:
    names = [package, *re.findall(r"""(?<![\w-])name\s*=\s*["']?([\w.-]+)""", text)]
    return _normal(name) in map(_normal, names)


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _install(name: str) -> bool:
    if any(isinstance(each, _Installed) and each.name == _normal(name) for each in sys.meta_path):
        return False
    sys.meta_path.append(_Installed(_normal(name)))
    return True


class _Installed(importlib.metadata.Distribution):
    """What `importlib.metadata` finds for the project, and the finder of it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def find_spec(self, *_: object) -> None:
        """It has no modules."""

    def find_distributions(self, context: Any) -> Iterator[_Installed]:
        if context.name and _normal(context.name) == self._name:
            yield self

    def read_text(self, filename: str) -> str | None:
        return f"Name: {self._name}\nVersion: {_VERSION}\n" if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        return Path(path)
