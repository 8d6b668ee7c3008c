"""Loads the HIP runtime in a child process, and records how far it got."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rocmenv.base import process
from rocmenv.base.paths import PACKAGE
from rocmenv.gpu.archs import processor
from rocmenv.gpu.kfd import Gpu
from rocmenv.jobs.doctor.check import Context
from rocmenv.jobs.doctor.facts import search
from rocmenv.toolchain import runtime_library
from rocmenv.toolchain.model import Toolchain

SECONDS = 15
_HOST_PYTHON = "/usr/bin/python3"
Stage = Literal["unstarted", "absent", "loading", "unloadable", "starting", "done"]


@dataclass(frozen=True)
class Load:
    stage: Stage
    """It ends at "loading" or "starting" only if the child died or hung there."""
    tried: Sequence[str] = ()
    library: str = ""
    call: str = ""
    status: int = 0
    error: str = ""
    archs: list[str] = field(default_factory=list)
    """Of each device; empty text for one that does not say."""
    exit_status: int = 0
    timed_out: bool = False
    last_words: str = ""
    foreign_python: bool = False
    """The loader was Nix's and the library the host's, or the other way round."""

    @property
    def gpus(self) -> list[Gpu]:
        return [Gpu(node, processor(arch) or None) for node, arch in enumerate(self.archs, 1)]


def _from_nix(path: str) -> bool:
    return os.path.realpath(path).startswith("/nix/store/")


def _ahead_of(library: str, env: Mapping[str, str]) -> list[str]:
    """The files that a program linked against `library` gets instead: LD_LIBRARY_PATH beats its run path."""
    soname = re.search(r"libamdhip64\.so\.[0-9]+", os.path.realpath(library))
    paths = [folder / soname[0] for folder in search.folders(env, "LD_LIBRARY_PATH")] if soname else []
    return [str(path) for path in paths if os.path.isfile(path)]


def load(toolchain: Toolchain, env: Mapping[str, str]) -> Load:
    nix = toolchain.kind == "nix"
    # Nix's loader does not search the host's folders, where a host's ROCm has its dependencies.
    use_hosts = not nix and _from_nix(sys.executable) and os.path.exists(_HOST_PYTHON)
    python = _HOST_PYTHON if use_hosts else sys.executable
    if toolchain.kind == "distro" and "LD_LIBRARY_PATH" in toolchain.env:
        # A distribution's libraries have no run paths: once moved, they find each other only through this.
        env = {**env, "LD_LIBRARY_PATH": toolchain.env["LD_LIBRARY_PATH"]}
    names = runtime_library.candidates(toolchain)
    names = list(dict.fromkeys([*_ahead_of(names[0], env), *names]))
    return load_first(names, env, python, foreign_python=nix != _from_nix(python))


def load_first(
    names: Sequence[str],
    env: Mapping[str, str],
    python: str = sys.executable,
    *,
    foreign_python: bool = False,
    seconds: float = SECONDS,
) -> Load:
    """Goes on to the next name only when one is absent."""
    result = process.run(
        [python, "-IS", PACKAGE / "jobs/doctor/child/load_runtime.py", *names], timeout=seconds, env=env
    )
    facts: dict[str, Any] = {"stage": "unstarted"}
    for line in re.findall(r"(?m)^rocmenv:(\{.*\})\r?$", result.stdout):
        with contextlib.suppress(ValueError):
            facts |= json.loads(line)
    return Load(
        **facts,
        tried=names,
        exit_status=result.status,
        timed_out=result.timed_out,
        last_words=result.stderr.strip().rpartition("\n")[2][:500],
        foreign_python=foreign_python,
    )


def gather(context: Context) -> Load | None:
    """None where loading would say nothing of the machine that is asked about."""
    return load(context.toolchain, context.env) if context.live and context.toolchain else None
