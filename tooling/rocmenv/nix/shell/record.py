"""What Nix last said of a project's shell. Reading it is the whole of a warm `exec`, so imports stay few."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from rocmenv.base import cache
from rocmenv.nix.shell import inputs


class Record(NamedTuple):
    flake: str
    fingerprint: str
    watch: list[str]
    derivation: str
    description: dict[str, Any]
    derivations: dict[str, str]
    """Component -> its derivation."""
    bash: str = ""
    """With the next two, empty until the shell has been built."""
    exported: tuple[str, ...] = ()
    store_paths: tuple[str, ...] = ()
    without_targets: str = ""
    """The fingerprint that an edit to a target leaves as it is."""

    @property
    def script(self) -> Path:
        """Sets up the shell's environment, runs its hook, and becomes its arguments."""
        return file_of(Path(self.flake)).with_suffix(f".{os.path.basename(self.derivation)[:32]}.sh")

    def is_built(self) -> bool:
        return (
            bool(self.bash)
            and _is_trusted(self.script)
            and all(map(os.path.exists, (self.bash, *self.store_paths)))
        )

    def command(self, argv: list[str]) -> list[str]:
        return [self.bash, "--norc", str(self.script), *argv]


def file_of(flake: Path) -> Path:
    return cache.root() / "shells" / f"{hashlib.sha256(os.fsencode(flake)).hexdigest()[:32]}.json"


def _is_trusted(file: Path) -> bool:
    try:
        return not any(
            cache.others_can_write(path.stat()) for path in (file, file.parent, file.parent.parent)
        )
    except OSError:
        return False


def read(file: Path) -> Record | None:
    try:
        record = Record(**json.loads(file.read_bytes()))
        texts = (record.flake, record.derivation, record.bash, *record.watch, *record.store_paths)
    except (OSError, ValueError, TypeError):
        return None
    return record if _is_trusted(file) and all(isinstance(text, str) for text in texts) else None


def current(flake: Path) -> Record | None:
    """The record of `flake`, if nothing that defines the shell has changed since."""
    record = read(file_of(flake))
    if record is None or record.fingerprint == inputs.fingerprint(flake, record.watch):
        return record
    unchanged = record.without_targets == inputs.fingerprint(flake, record.watch, with_targets=False)
    return record if unchanged else None


def save(record: Record) -> None:
    cache.write(file_of(Path(record.flake)), json.dumps(record._asdict()).encode())
