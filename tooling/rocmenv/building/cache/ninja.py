"""Keeps a CMake build folder right. Ninja trusts modification times, and CMake its own cache."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rocmenv.base import cache, process
from rocmenv.building.builder import Builder
from rocmenv.building.cache import identity, trace
from rocmenv.building.cache.witness import Files, Trace
from rocmenv.project import flags
from rocmenv.project.compile_commands import Entry

_NAMES_AT_ONCE = 100
# CMake's own modules read these, and each entry into a shell sets them anew.
_OF_EACH_SHELL = {"PATH", "PWD", "TMPDIR", "TEMP", "TMP"}


class Freshness:
    """Witnesses of a folder's settings and products. Whatever has none, or a false one, is made again."""

    def __init__(self, builder: Builder, folder: Path) -> None:
        self._builder, self._folder = builder, folder
        self._file, self._own = folder / ".rocmenv-witnesses.json", os.path.join(folder, "")
        self._before_configure = self._before_build = Files(self._own)
        self._generated: dict[str, list[str]] = {}
        self._has_generators = False
        self._kept: dict[Path, int] = {}
        try:
            self._saved: dict[str, Any] = json.loads(self._file.read_bytes())
        except (OSError, ValueError):
            self._saved = {"settings": None, "objects": {}, "shared": {}, "generated": {}}

    def drop_settings(self) -> None:
        (self._folder / "CMakeCache.txt").unlink(missing_ok=True)

    def has_current_settings(self) -> bool:
        settings, variables = self._saved["settings"], self._saved.get("variables", {})
        env = self._builder.toolchain.env
        same_variables = all(env.get(name) == value for name, value in variables.items())
        return settings is not None and same_variables and Files().confirms(settings)

    def drop_stale_settings(self) -> None:
        """An option's new default has no effect while the old one is cached."""
        if not self.has_current_settings():
            self.drop_settings()

    def generated_for(self, entries: Sequence[Entry]) -> list[str]:
        """The goals that make what `entries` need before they compile. What is stale of that is dropped."""
        self._drop_stale_generated()
        if not self._has_generators:
            return []
        objects = [os.path.relpath(entry.output, self._folder) for entry in entries if entry.output]
        inputs = {name for _, name in self._inputs_of(objects)}
        return sorted(name for name in inputs if self._is_own(name) and not name.endswith(".pch"))

    def record_settings(self) -> None:
        """Call it once the folder is configured, and what `generated_for` named is made."""
        inputs = [line[6:] for line in self._ninja("query", "build.ninja") if line.startswith("    | ")]
        paths = (os.path.join(self._folder, name) for name in inputs)
        outside = [path for path in paths if not path.startswith(self._own)]
        texts = map(self._before_configure.text, outside)
        names = {name.decode() for text in texts for name in re.findall(rb"ENV\{(\w+)\}", text)}
        env = self._builder.toolchain.env
        self._saved |= {
            "settings": self._before_configure.contents(outside),
            "variables": {name: env.get(name) for name in sorted(names - _OF_EACH_SHELL)},
            "generated": {name: self._before_build.contents(read) for name, read in self._generated.items()},
        }
        self._save(self._saved)

    def _save(self, saved: dict[str, Any]) -> None:
        with cache.explained():
            cache.write(self._file, json.dumps(saved).encode())

    def _drop_stale_generated(self) -> None:
        files = Files()
        self._generated = self._generator_inputs()
        for name in self._generated:
            witness = self._saved["generated"].get(name)
            if not (witness and files.confirms(witness)) and os.path.isfile(name):
                os.unlink(name)

    def drop_stale_products(self, entries: Sequence[Entry]) -> None:
        files = Files()
        self._drop_stale_generated()
        self._drop_objects({entry.output for entry in entries if entry.output}, files)
        # Should this run be killed, no witness may vouch for an object that was made after it.
        self._file.unlink(missing_ok=True)
        self._before_build = Files(self._own)

    def drop_overtaken_objects(self) -> bool:
        """Drop those whose generated headers the build has just changed, and say whether there were any."""
        return self._drop_objects(self._untouched(), Files())

    def _drop_objects(self, outputs: set[Path], files: Files) -> bool:
        shared = {name for name, witness in self._saved["shared"].items() if files.confirms(witness)}
        self._kept = {}
        for output in outputs:
            known = self._saved["objects"].get(str(output))
            if known and known["shared"] in shared and files.confirms(known["own"]) and output.exists():
                self._kept[output] = output.stat().st_mtime_ns
            else:
                output.unlink(missing_ok=True)
        return len(self._kept) < len(outputs)

    def _untouched(self) -> set[Path]:
        return {
            path for path, then in self._kept.items() if path.exists() and path.stat().st_mtime_ns == then
        }

    def record(self, entries: Sequence[Entry], arch: str, cores: int) -> None:
        objects = {str(path): self._saved["objects"][str(path)] for path in self._untouched()}
        saved: dict[str, Any] = self._saved | {
            "objects": objects,
            "shared": {known["shared"]: self._saved["shared"][known["shared"]] for known in objects.values()},
            "generated": {name: self._before_build.contents(read) for name, read in self._generated.items()},
        }
        new = [e for e in entries if e.output and str(e.output) not in objects and e.output.exists()]
        dependencies = self._dependencies() if new else {}
        with ThreadPoolExecutor(cores) as pool:
            for entry, device in zip(new, pool.map(lambda e: self._device_trace(e, arch), new), strict=True):
                read = dependencies.get(str(entry.output))
                if not (read and device):
                    continue
                folders = [*flags.search_dirs(entry.words), *self._builder.identity.search_dirs]
                searched = [*(_at(entry.cwd, folder) for folder in folders), *device.search_dirs]
                if witness := self._before_build.witness(Trace([*read, *device.read], searched, [])):
                    near = (os.path.join(entry.source.parent, ""), self._own)
                    shared = dict(sorted(item for item in witness.items() if not item[0].startswith(near)))
                    saved["shared"][name := identity.digest(shared)] = shared
                    own = {path: state for path, state in witness.items() if path not in shared}
                    objects[str(entry.output)] = {"own": own, "shared": name}
        self._save(saved)

    def _device_trace(self, entry: Entry, arch: str) -> Trace | None:
        """clang's depfile is the host pass's: it lacks every header that is included for a GPU only."""
        if not entry.is_hip:
            return Trace([], [], [])
        command = [
            *self._builder.toolchain.clang,
            "-x",
            "hip",
            f"--offload-arch={arch}",
            "--cuda-device-only",
        ]
        command += [*flags.portable(entry.words), "-w", "-Qunused-arguments", "--no-gpu-bundle-output"]
        with self._builder.store.task_folder() as scratch:
            command += [*trace.clang_flags(scratch), "-E", str(entry.source), "-o", str(scratch / "text")]
            made = self._builder.run(command, entry.cwd, self._builder.timeout(), scratch)
            return trace.extract(made.log, scratch, entry.cwd, [])[1] if made.ok else None

    def _generator_inputs(self) -> dict[str, list[str]]:
        """For each file that a custom command makes in the folder, its declared inputs from outside."""
        rules = (line.rpartition(": ") for line in self._ninja("targets", "all"))
        names = [
            name
            for name, _, rule in rules
            if rule == "CUSTOM_COMMAND" and not name.endswith("_cache.util") and self._is_own(name)
        ]
        self._has_generators = bool(names)
        found: dict[str, list[str]] = {}
        for output, name in self._inputs_of(names):
            if not self._is_own(name):
                found.setdefault(output, []).append(_at(self._folder, name))
        return found

    def _inputs_of(self, outputs: list[str]) -> Iterator[tuple[str, str]]:
        output, in_inputs = "", False
        for at in range(0, len(outputs), _NAMES_AT_ONCE):
            for line in self._ninja("query", *outputs[at : at + _NAMES_AT_ONCE]):
                if not line.startswith("  "):
                    output = _at(self._folder, line.removesuffix(":"))
                elif not line.startswith("    "):
                    in_inputs = line.startswith("  input:")
                elif in_inputs:
                    yield output, line[4:].lstrip("| ")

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
        return ask(self._builder, self._folder, *tool)


def ask(builder: Builder, folder: Path, *tool: str) -> list[str]:
    """The lines that one of Ninja's tools prints."""
    result = process.run(["ninja", "-t", *tool], cwd=folder, env=builder.toolchain.env, timeout=600)
    return result.stdout.splitlines()


def _at(folder: Path, name: str) -> str:
    """Normalised, as Ninja records paths."""
    return os.path.normpath(os.path.join(folder, name))
