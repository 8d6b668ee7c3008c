"""How a program reaches its GPU: directly, or behind the command that `[runners]` gives its arch."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rocmenv.building import commands
from rocmenv.building.builder import Builder
from rocmenv.gpu import archs, visibility
from rocmenv.project.config import Config


class Call(NamedTuple):
    argv: list[str]
    variables: Mapping[str, str]
    """Those that the program must get, wherever it starts."""
    cwd: Path
    env: Mapping[str, str]
    """The rest of the environment."""


def without_our_gpus(env: Mapping[str, str]) -> dict[str, str]:
    """These variables are about this machine's GPUs, and would hide another or change its arch."""
    names = (visibility.ROCR, visibility.HIP, visibility.CUDA, visibility.OVERRIDE)
    return {name: value for name, value in env.items() if not name.startswith(names)}


class Runner:
    """Starts a program on this machine's own GPUs."""

    def wrap(self, call: Call, scratch: Path | None) -> Call:
        """What to start here. Without `scratch`, a folder for one run, it is for the user to type."""
        return call


HERE = Runner()


@dataclass(frozen=True)
class Prefixed(Runner):
    prefix: tuple[str, ...]

    def wrap(self, call: Call, scratch: Path | None) -> Call:
        call = call._replace(env=without_our_gpus(call.env))
        if os.name == "nt":
            return call._replace(argv=[*self.prefix, *call.argv])
        # A container does not inherit our environment, and Slurm sets masks of its own.
        settings = [f"{name}={value}" for name, value in call.variables.items()]
        return call._replace(argv=[*self.prefix, "env", *settings, *call.argv], variables={})


def prefix_for(arch: str, runners: Mapping[str, list[str]]) -> list[str] | None:
    """A key that spells the arch out wins. Among globs, the first does."""
    matching = [key for key in runners if archs.matches(arch, key.split(","))]
    spelt = [key for name in (arch, archs.processor(arch)) for key in matching if name in key.split(",")]
    return next((runners[key] for key in (*spelt, *matching)), None)


def configured(arch: str, config: Config | None, builder: Builder) -> Runner:
    prefix = prefix_for(arch, config.runners) if config else None
    if config is None or prefix is None:
        return HERE
    folders = {"root": str(config.root), "cache": str(builder.store.folder.parent)}
    return Prefixed(tuple(commands.argv_of(prefix, commands.placeholders(builder, arch) | folders)))
