"""Whether the shell that we are in is still the one that the project defines."""

from rocmenv.findings.model import Finding, as_warnings
from rocmenv.nix.shell.description import REENTER, Description
from rocmenv.project.config import Config


def _differences(shell: Description, wanted: Description | Config) -> list[str]:
    changes = []
    for have, want in ((shell.components, wanted.components), (shell.archs, wanted.archs)):
        changes += [f"+ {name}" for name in want if name not in have]
        changes += [f"- {name}" for name in have if name not in want]
    changes += [f"+ {name}" for name in wanted.packages if name not in shell.packages]
    changes += [f"- {name}" for name in shell.packages if name not in wanted.packages]
    if shell.overrides != wanted.overrides:
        changes.append("[overrides]")
    if shell.cuda_compat != wanted.cuda_compat:
        changes.append("cuda_compat")
    return changes


def stale(what: str) -> Finding:
    return Finding(code="shell-stale", message=f"{what} since this shell was entered", fix=REENTER)


def against_config(shell: Description, config: Config) -> list[Finding]:
    """What the config alone shows, without asking Nix."""
    changes = _differences(shell, config) if shell.from_config else []
    return [stale(f"rocmenv.toml has changed ({', '.join(changes)})")] if changes else []


def misleading(shell: Description | None, config: Config | None) -> list[Finding]:
    """A warning if a build in this shell may fare otherwise than in a fresh one. Other archs do not count."""
    if shell is None or config is None:
        return []
    return as_warnings(against_config(shell._replace(archs=config.archs), config))


def against_flake(shell: Description, wanted: Description) -> list[Finding]:
    if changes := _differences(shell, wanted):
        return [stale(f"the config has changed ({', '.join(changes)})")]
    return (
        [] if (shell.id, shell.manifest) == (wanted.id, wanted.manifest) else [stale("the flake has changed")]
    )
