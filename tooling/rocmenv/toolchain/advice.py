"""Fixes that suit the system: a config edit under Nix, a package name elsewhere."""

from dataclasses import dataclass

from rocmenv.toolchain.model import Toolchain

REENTER = "leave this shell and run `nix develop .#rocm-shell` again (with direnv: `direnv reload`)"


@dataclass(frozen=True)
class Advice:
    toolchain: Toolchain | None = None

    def add_component(self, name: str) -> str:
        return f'add "{name}" to components in rocmenv.toml, then run `rocmenv rebuild-overlay`'

    def replace_component(self, name: str) -> str:
        return f'point [overrides] in rocmenv.toml at a working copy, as in {name} = "../{name}/install"'

    def missing_component(self, name: str) -> str:
        """The message, where the others are fixes."""
        return f"{name} is not in this shell"
