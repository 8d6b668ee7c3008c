"""What mkRocmShell says of a shell, in the file that ROCMENV_SHELL names."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

REENTER = "leave this shell and run `nix develop .#rocm-shell` again (with direnv: `direnv reload`)"


class Description(NamedTuple):
    id: str
    manifest: str
    archs: list[str]
    components: list[str]
    overrides: dict[str, str]
    cuda_compat: bool
    from_config: bool
    """False where the flake gives `archs` or `components` itself."""
    packages: list[str]
    wheel_libraries: list[str]


def parse(data: Mapping[str, Any]) -> Description:
    return Description(**{name: data[name] for name in Description._fields})


def of_environment(env: Mapping[str, str]) -> Description | None:
    """The rocm-shell that `env` is the environment of, unless Nix has collected it."""
    try:
        return parse(json.loads(Path(env["ROCMENV_SHELL"]).read_bytes()))
    except (OSError, ValueError, KeyError, TypeError):
        return None
