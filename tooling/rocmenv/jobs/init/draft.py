"""What rocmenv.toml should have, and the text that has it. What the user has written there stays."""

import itertools
import re
from dataclasses import dataclass, field
from typing import Any

import tomlkit
from tomlkit.items import Array

from rocmenv.base.paths import DATA
from rocmenv.base.text import printable
from rocmenv.gpu import catalogue
from rocmenv.jobs.init.needs import Needs
from rocmenv.jobs.init.survey import Values
from rocmenv.project.config import Config

_MARK = "# init: "
"""Starts the comment of an entry of `exclude` that init has written, and decides anew in each run."""
_MARKED = re.compile(rf'(?m)^[^#\n]*?(?:"(?:[^"\\\n]|\\.)*", *)*("(?:[^"\\\n]|\\.)*") *,? *{_MARK}')
_MOST_IN_A_LINE = 8
_COMMENTS = {
    "packages": "Other libraries, by their names in nixpkgs.",
    "cuda_compat": "Supplies CUDA's <math_constants.h>, which ROCm lacks.",
    "exclude": "GPU sources that no target has to build. A pass of `smoke` says nothing of them.",
}


@dataclass
class ConfigDraft:
    archs: list[str]
    needs: Needs = field(default_factory=Needs)
    targets: list[Values] = field(default_factory=list)
    """The new ones."""
    exclude: dict[str, str] | None = None
    """Pattern -> reason. None where nothing was tried."""
    runs: dict[str, str] = field(default_factory=dict)
    """For the targets that are there and have none, by name."""

    def text(self, existing: str | None = None, config: Config | None = None) -> str:
        """The template's config or the `existing` one, which `config` was read from, with what that lacks."""
        document = tomlkit.parse(
            (DATA / "template/rocmenv.toml").read_text("utf-8") if existing is None else existing
        )
        if config is None:
            document["archs"] = self.archs
        else:
            _extend(document, "archs", [arch for arch in self.archs if arch not in config.archs])
        had = catalogue.with_needs([*config.components, *config.overrides]) if config else []
        _extend(document, "components", sorted(self.needs.components.difference(had)))
        _extend(
            document, "packages", sorted(self.needs.packages.difference(config.packages if config else ()))
        )
        if self.needs.cuda_compat and "cuda_compat" not in document:
            _add(document, "cuda_compat", True)
        if self.exclude is not None:
            self._write_exclude(document)
        for table in document.get("target", ()):
            if table["name"] in self.runs:
                table["run"] = self.runs[table["name"]]
        text = tomlkit.dumps(document)
        names = [target.name for target in config.targets] if config else []
        for values in self.targets:
            numbered = (f"{values['name']}-{number}" for number in itertools.count(2))
            names.append(next(n for n in itertools.chain([str(values["name"])], numbered) if n not in names))
            text = _with_target(text, values | {"name": names[-1]})
        return text

    def _write_exclude(self, document: tomlkit.TOMLDocument) -> None:
        ours = inits_excludes(tomlkit.dumps(document))
        new = {pattern: reason for pattern, reason in (self.exclude or {}).items() if pattern not in ours}
        if not (new or ours):
            return
        array = _array(document, "exclude")
        for index in reversed(
            [at for at, each in enumerate(array) if each in ours - (self.exclude or {}).keys()]
        ):
            del array[index]
        for pattern, reason in new.items():
            array.add_line(pattern, indent="  ", comment=_MARK[2:] + printable(reason))
        if new and not array.as_string().removesuffix("]").rstrip(" ").endswith("\n"):
            array.add_line(indent="")


def inits_excludes(text: str) -> set[str]:
    """The comment is of the last entry in its line."""
    return {str(tomlkit.value(entry)) for entry in _MARKED.findall(text)}


def _add(document: tomlkit.TOMLDocument, key: str, value: Any) -> None:
    document[key] = item = tomlkit.item(value)
    if key in _COMMENTS:
        item.trivia.indent = f"\n# {_COMMENTS[key]}\n"


def _array(document: tomlkit.TOMLDocument, key: str) -> Array:
    if key not in document:
        _add(document, key, [])
    elif isinstance(document[key], str):
        document[key] = [str(document[key])]
    array = document[key]
    assert isinstance(array, Array)
    return array


def _extend(document: tomlkit.TOMLDocument, key: str, names: list[str]) -> None:
    if names:
        _array(document, key).extend(names)


def _with_target(text: str, values: Values) -> str:
    document = tomlkit.parse(text)
    given: dict[str, Any] = {key: value for key, value in values.items() if value}
    if isinstance(inline := document.get("target"), Array):
        inline.append(given)
        return tomlkit.dumps(document)
    lines = []
    for key, value in given.items():
        item = tomlkit.inline_table() if isinstance(value, dict) else tomlkit.item(value)
        if isinstance(item, Array):
            item.multiline(len(value) > _MOST_IN_A_LINE)
        elif isinstance(item, dict):
            item.update(value)
        written = f"{{ {item.as_string()[1:-1]} }}" if isinstance(value, dict) else item.as_string()
        lines.append(f"{key} = {written}\n")
    return f"{text.rstrip()}\n\n[[target]]\n{''.join(lines)}"
