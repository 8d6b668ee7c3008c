"""Whether the shell that we are in is still the one that the project defines."""

from rocmenv.findings.model import Finding, as_warnings
from rocmenv.project.config import Config
from rocmenv.shell.description import REENTER, Description


def _differences(shell: Description, wanted: Description | Config) -> list[str]:
    changes = []
    for have, want in ((shell.components, wanted.components), (shell.archs, wanted.archs)):
        changes += [f"+ {name}" for name in want if name not in have]
        changes += [f"- {name}" for name in have if name not in want]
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


def lacking(shell: Description | None, config: Config | None) -> list[Finding]:
    """A warning if the config asks for something that the shell lacks, so that a build in it may mislead."""
    if shell is None or config is None:
        return []
    has_all = set(config.components) <= set(shell.components) and config.cuda_compat <= shell.cuda_compat
    found = (
        []
        if has_all and config.overrides.items() <= shell.overrides.items()
        else against_config(shell, config)
    )
    return as_warnings(found)


def against_flake(shell: Description, wanted: Description) -> list[Finding]:
    if changes := _differences(shell, wanted):
        return [stale(f"the config has changed ({', '.join(changes)})")]
    return (
        [] if (shell.id, shell.manifest) == (wanted.id, wanted.manifest) else [stale("the flake has changed")]
    )
