"""`rebuild-overlay`: the overlay of the flake as it is on disk now."""

import os
from pathlib import Path

from pydantic import Field

from rocmenv.findings import wording
from rocmenv.findings.model import Finding, Report, as_warnings
from rocmenv.nix.overlay import manifest, projects, roots, store
from rocmenv.nix.shell import description, resolve, staleness
from rocmenv.project import build_folders, config
from rocmenv.project.root import require_flake
from rocmenv.toolchain.targeted import require_known


class RebuildReport(Report):
    overlay: str
    rebuilt: bool
    """Whether the overlay was made, or anything in it was fixed."""
    added: list[str]
    removed: list[str]
    changed: list[str]
    repaired: int
    """How many paths were fixed."""
    changes: list[str] = Field(exclude=True)


def rebuild(user: resolve.User, force: bool) -> RebuildReport:
    shell = resolve.built(require_flake(), user, again=True)
    wanted = description.parse(shell.description)
    parts = manifest.load(Path(wanted.manifest))
    require_known(wanted.archs, config.find(), [f"{parts.parts[0].paths[0]}/llvm/bin/clang++"])
    outcome = store.ensure(parts, force=force)

    findings: list[Finding] = []
    if current := description.of_environment(os.environ):
        findings = staleness.against_flake(current, wanted)
    if (
        not findings
        and "ROCMENV_SHELL" in os.environ
        and os.environ.get("ROCM_OVERLAY") != str(outcome.overlay)
    ):
        findings = [staleness.stale("the overlay has changed")]
    findings = as_warnings(findings)
    if not roots.is_rooted(outcome.overlay):
        findings.append(Finding.worded(wording.OVERLAY_UNROOTED, "warning"))
    return RebuildReport(
        overlay=str(outcome.overlay),
        rebuilt=outcome.built or bool(outcome.repaired),
        added=outcome.added,
        removed=outcome.removed,
        changed=outcome.changed,
        repaired=len(outcome.repaired),
        changes=outcome.changes(),
        findings=findings + build_folders.stale(projects.current_root(), outcome.overlay),
    )
