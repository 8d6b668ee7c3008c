"""Whether the shell that we are in is still the one that the project defines."""

from rocmenv.config import Config
from rocmenv.findings import Finding, Severity
from rocmenv.shell.description import Description
from rocmenv.toolchain.advice import REENTER


def _differences(shell: Description, wanted: Description | Config) -> list[str]:
    changes = []
    for have, want in ((shell.components, wanted.components), (shell.archs, wanted.archs)):
        changes += [f"+ {name}" for name in want if name not in have]
        changes += [f"- {name}" for name in have if name not in want]
    changes += ["[overrides]"] * (shell.overrides != wanted.overrides)
    return changes + ["cuda_compat"] * (shell.cuda_compat != wanted.cuda_compat)


def stale(what: str, severity: Severity = "error") -> Finding:
    return Finding(
        code="shell-stale", severity=severity, message=f"{what} since this shell was entered", fix=REENTER
    )


def against_config(shell: Description | None, config: Config | None) -> list[Finding]:
    """What the config alone shows, without asking Nix."""
    changes = _differences(shell, config) if shell and config and shell.from_config else []
    return [stale(f"rocmenv.toml has changed ({', '.join(changes)})", "warning")] if changes else []


def against_flake(shell: Description, wanted: Description) -> list[Finding]:
    if changes := _differences(shell, wanted):
        return [stale(f"the config has changed ({', '.join(changes)})")]
    return (
        [] if (shell.id, shell.manifest) == (wanted.id, wanted.manifest) else [stale("the flake has changed")]
    )
