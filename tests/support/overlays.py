"""Small components in plain folders, and an independent look at an overlay."""

import json
import os
from pathlib import Path

from rocmenv.nix.overlay import manifest

CLR = {"bin/hipcc": "hipcc", "bin/hipconfig": "hipconfig", "llvm/bin/clang": "c", "llvm/bin/clang++": "c++"}


def fill(prefix, files):
    prefix.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_text(content)
    return prefix


def make_manifest(folder, components, key="a" * 32, overrides=None, version="1.0", format=manifest.FORMAT):
    """A manifest as Nix writes it. `components` maps a name to its files."""
    entries = [
        {"name": name, "version": version, "paths": [str(fill(folder / key / name, files))]}
        for name, files in {"clr": CLR, **components}.items()
    ]
    entries += [{"name": name, "override": path} for name, path in (overrides or {}).items()]
    path = folder / f"{key}-rocmenv-manifest.json"
    fields = {"format": format, "shell": "/bin/sh", "host_libraries": "/lib", "cuda_compat": None}
    path.write_text(json.dumps(fields | {"components": entries, "other_prefixes": []}))
    return manifest.load(path, folder)


def snapshot(overlay):
    """Every link's target and every file's content, whatever folder the overlay is in."""
    found = {}
    for folder, _, names in os.walk(overlay):
        for path in (Path(folder, name) for name in names):
            assert path.exists(), f"{path} dangles"
            content = os.readlink(path) if path.is_symlink() else os.fsdecode(path.read_bytes())
            found[str(path.relative_to(overlay))] = content.replace(str(overlay), "OVERLAY")
    return found
