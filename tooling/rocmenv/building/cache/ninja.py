"""Keeps a CMake build folder right. Ninja trusts modification times, and CMake its own cache."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rocmenv.base import cache
from rocmenv.building.builder import Builder
from rocmenv.building.cache import identity, trace
from rocmenv.building.cache.witness import Files, Trace
from rocmenv.project import flags
from rocmenv.project.compile_commands import Entry

_NAMES_AT_ONCE = 100


class Freshness:
    """Witnesses of a folder's settings and products. Whatever has none, or a false one, is made again."""

    def __init__(self, builder: Builder, folder: Path, scratch: Path) -> None:
        self._builder, self._folder, self._scratch = builder, folder, scratch
        self._file, self._own = folder / ".rocmenv-witnesses.json", os.path.join(folder, "")
        self._before_configure = self._before_build = Files(self._own)
        self._generated: dict[str, list[str]] = {}
        self._kept: dict[Path, int] = {}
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

    def drop_stale_products(self, entries: Sequence[Entry]) -> None:
        files = Files()
        self._generated = self._generator_inputs()
        for name in self._generated:
            witness = self._saved["generated"].get(name)
            if not (witness and files.confirms(witness)) and os.path.isfile(name):
                os.unlink(name)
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
        inputs = [line[6:] for line in self._ninja("query", "build.ninja") if line.startswith("    | ")]
        outside = [
            path for name in inputs if not (path := os.path.join(self._folder, name)).startswith(self._own)
        ]
        objects = {str(path): self._saved["objects"][str(path)] for path in self._untouched()}
        saved: dict[str, Any] = {
            "settings": self._before_configure.contents(outside),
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
        with cache.explained():
            cache.write(self._file, json.dumps(saved).encode())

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
