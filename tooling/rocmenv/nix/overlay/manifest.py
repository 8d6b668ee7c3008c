"""What an overlay is made from: the manifest that Nix wrote, with local overrides resolved."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.project.root import find_root

FORMAT = 4
"""Part of every key. Raise it, here and in overlays/manifest.nix, when the same inputs give another tree."""


@dataclass(frozen=True)
class Part:
    """One component of an overlay."""

    name: str
    version: str
    paths: list[str]
    local: bool = False


@dataclass(frozen=True)
class Manifest:
    path: Path
    parts: list[Part]
    shell: str
    host_libraries: str
    cuda_compat: str | None
    other_prefixes: list[str]
    """Those of the config's `packages`, which are searched and not merged."""

    @property
    def store_hash(self) -> str:
        return self.path.name.partition("-")[0]


def load(path: Path, base: Path | None = None) -> Manifest:
    """Read a manifest. Overrides are relative to `base`, by default the project that we are in."""
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(
            "overlay-damaged",
            f"cannot read the overlay's manifest {path}; Nix may have collected it",
            "run `rocmenv rebuild-overlay`",
        ) from error
    if data["format"] != FORMAT:
        raise UserError(
            "overlay-format",
            f"the flake's rocmenv makes overlays of format {data['format']}, and this one of format {FORMAT}",
            "use the project's own rocmenv: `nix develop .#rocm-shell -c rocmenv ...`",
        )
    parts = [
        Part(entry["name"], "local", [_prefix(entry["name"], entry["override"], base)], local=True)
        if "override" in entry
        else Part(entry["name"], entry["version"], entry["paths"])
        for entry in data["components"]
    ]
    return Manifest(
        path, parts, data["shell"], data["host_libraries"], data["cuda_compat"], data["other_prefixes"]
    )


def _prefix(name: str, written: str, base: Path | None) -> str:
    base = base or find_root()
    prefix = os.path.expanduser(written)
    if base is None and not os.path.isabs(prefix):
        raise UserError(
            "override-missing",
            f"the override of {name} is relative to rocmenv.toml, and there is none here or above",
            "enter the shell from inside the project, or set ROCMENV_ROOT to the project's folder",
        )
    prefix = os.path.realpath(os.path.join(base or "", prefix))
    if not any(
        os.path.isdir(os.path.join(prefix, folder)) for folder in ("include", "lib", "lib64", "amdgcn")
    ):
        problem = "has no include/ or lib/" if os.path.isdir(prefix) else "does not exist"
        raise UserError(
            "override-missing",
            f"the override of {name}, {prefix}, {problem}",
            f"install {name} there, or correct [overrides] in rocmenv.toml",
        )
    return prefix
