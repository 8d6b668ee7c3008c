"""Keeps a CMake build folder right. Ninja trusts modification times, and CMake its own cache."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rocmenv import cache
from rocmenv.smoke import flags
from rocmenv.smoke.builder import Builder
from rocmenv.smoke.caching import identity
from rocmenv.smoke.caching.witness import Files, Trace
from rocmenv.smoke.targets.compile_commands import Entry

_NAMES_AT_ONCE = 100


class Freshness:
    """Witnesses of a folder's settings and products. Whatever has none, or a false one, is made again."""

    def __init__(self, builder: Builder, folder: Path, scratch: Path) -> None:
        self._builder, self._folder, self._scratch = builder, folder, scratch
        self._file, self._own = folder / ".rocmenv-witnesses.json", os.path.join(folder, "")
        self._before_configure = self._before_build = Files(self._own)
        self._generated: dict[str, list[str]] = {}
        try:
            self._saved: dict[str, Any] = json.loads(self._file.read_bytes())
        except (OSError, ValueError):
            self._saved = {"settings": None, "objects": {}, "shared": {}, "generated": {}}

    def drop_settings(self) -> None:
        (self._folder / "CMakeCache.txt").unlink(missing_ok=True)

    def drop_stale_settings(self) -> None:
        """An option's new default has no effect while the old one is cached."""
        if self._saved["settings"] is None or not Files().confirms(self._saved["settings"]):
            self.drop_settings()

    def drop_stale_objects(self, entries: Sequence[Entry]) -> None:
        files = Files()
        shared = {name: witness for name, witness in self._saved["shared"].items() if files.confirms(witness)}
        objects = self._saved["objects"]
        for output in {entry.output for entry in entries if entry.output}:
            known = objects.get(str(output))
            if not (known and known["shared"] in shared and files.confirms(known["own"])):
                objects.pop(str(output), None)
                output.unlink(missing_ok=True)
        self._generated = self._generator_inputs()
        for name in self._generated:
            witness = self._saved["generated"].get(name)
            if not (witness and files.confirms(witness)) and os.path.isfile(name):
                os.unlink(name)
        # Should this run be killed, no witness may vouch for an object that was made after it.
        self._file.unlink(missing_ok=True)
        self._before_build = Files(self._own)

    def record(self, entries: Sequence[Entry]) -> None:
        inputs = [line[6:] for line in self._ninja("query", "build.ninja") if line.startswith("    | ")]
        outside = [
            path for name in inputs if not (path := os.path.join(self._folder, name)).startswith(self._own)
        ]
        saved: dict[str, Any] = {
            "settings": self._before_configure.contents(outside),
            "objects": {},
            "shared": {},
            "generated": {name: self._before_build.contents(read) for name, read in self._generated.items()},
        }
        dependencies = self._dependencies()
        for entry in entries:
            read = dependencies.get(str(entry.output))
            folders = [*flags.search_dirs(entry.words), *self._builder.identity.search_dirs]
            witness = read and self._before_build.witness(
                Trace(read, [_at(entry.cwd, d) for d in folders], [])
            )
            if witness:
                near = (os.path.join(entry.source.parent, ""), self._own)
                shared = dict(sorted(item for item in witness.items() if not item[0].startswith(near)))
                saved["shared"][name := identity.digest(shared)] = shared
                own = {path: state for path, state in witness.items() if path not in shared}
                saved["objects"][str(entry.output)] = {"own": own, "shared": name}
        with cache.explained():
            cache.write(self._file, json.dumps(saved).encode())

    def _generator_inputs(self) -> dict[str, list[str]]:
        """For each file that a custom command makes in the folder, its declared inputs from outside."""
        rules = (line.rpartition(": ") for line in self._ninja("targets", "all"))
        names = [
            name
            for name, _, rule in rules
            if rule == "CUSTOM_COMMAND" and not name.endswith("_cache.util") and self._is_own(name)
        ]
        found: dict[str, list[str]] = {}
        output, in_inputs = "", False
        for at in range(0, len(names), _NAMES_AT_ONCE):
            for line in self._ninja("query", *names[at : at + _NAMES_AT_ONCE]):
                if not line.startswith("  "):
                    output = _at(self._folder, line.removesuffix(":"))
                elif not line.startswith("    "):
                    in_inputs = line.startswith("  input:")
                elif in_inputs and not self._is_own(name := line[4:].lstrip("| ")):
                    found.setdefault(output, []).append(_at(self._folder, name))
        return found

    def _is_own(self, name: str) -> bool:
        return _at(self._folder, name).startswith(self._own)

    def _dependencies(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        read: list[str] = []
        for line in self._ninja("deps"):
            if line.startswith("    "):
                read.append(_at(self._folder, line[4:]))
            elif ": #deps " in line:
                read = found[_at(self._folder, line.rpartition(": #deps ")[0])] = []
        return found

    def _ninja(self, *tool: str) -> list[str]:
        return self._builder.run(["ninja", "-t", *tool], self._folder, 600, self._scratch).log.splitlines()


def _at(folder: Path, name: str) -> str:
    """Normalised, as Ninja records paths."""
    return os.path.normpath(os.path.join(folder, name))
