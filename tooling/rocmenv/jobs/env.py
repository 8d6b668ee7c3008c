"""`env`: what entering the project's shell does to the caller's environment."""

import os
import re
from pathlib import Path

from rocmenv.findings.model import Report
from rocmenv.nix.shell import resolve, script
from rocmenv.project.root import require_flake

# Set by bash for itself, or already run.
_NOT_THE_SHELLS = ("_", "OLDPWD", "PWD", "SHLVL", "shellHook")
# Printed even when the caller has them already, so that the output is whole from inside the shell too.
_OURS = re.compile(r"ROCM_(OVERLAY|PATH|HOME|TARGET_LST)|ROCMENV_SHELL|CMAKE_PREFIX_PATH")


class EnvReport(Report):
    env: dict[str, str]
    unset: list[str]


def _holder() -> int:
    """The shell that will have these variables. direnv is started by that, and reads .envrc in a child."""
    process = os.getppid()
    while "DIRENV_IN_ENVRC" in os.environ and process > 1:
        name, _, rest = Path(f"/proc/{process}/stat").read_text().rpartition(") ")
        process = int(rest.split()[1])
        if "direnv" in name:
            return process
    return os.getppid()


def of_project(user: resolve.User) -> EnvReport:
    shell = resolve.built(require_flake(), user)
    inside = resolve.environment(shell, user, holder=_holder())
    names = [name for name in sorted({*inside, *os.environ}) if script.NAME.fullmatch(name)]
    names = [name for name in names if name not in _NOT_THE_SHELLS]
    return EnvReport(
        env={
            name: inside[name]
            for name in names
            if name in inside
            and (inside[name] != os.environ.get(name) or name in shell.exported or _OURS.fullmatch(name))
        },
        unset=[name for name in names if name not in inside],
    )
