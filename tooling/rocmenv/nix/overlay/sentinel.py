"""`.complete`: one line of JSON, written last. overlays/hook.sh tests how it begins and ends."""

import json
from pathlib import Path
from typing import NamedTuple

from rocmenv.nix.overlay.manifest import FORMAT
from rocmenv.nix.overlay.plan import Plan

NAME = ".complete"


class Entry(NamedTuple):
    version: str
    paths: list[str]


class Sentinel(NamedTuple):
    format: int
    key: str
    components: dict[str, Entry]


def content(plan: Plan) -> bytes:
    components = [{"name": p.name, "version": p.version, "paths": p.paths} for p in plan.manifest.parts]
    record = {
        "format": FORMAT,
        "key": plan.key,
        "manifest": str(plan.manifest.path),
        "components": components,
    }
    return json.dumps(record).encode() + b"\n"


def read(overlay: Path) -> Sentinel | None:
    """The sentinel of `overlay`, or None if it is absent or unreadable. A newer format has no components."""
    try:
        record = json.loads((overlay / NAME).read_bytes())
        if record["format"] > FORMAT:
            return Sentinel(record["format"], overlay.name, {})
        entries = {c["name"]: Entry(str(c["version"]), list(c["paths"])) for c in record["components"]}
        return Sentinel(record["format"], record["key"], entries)
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
