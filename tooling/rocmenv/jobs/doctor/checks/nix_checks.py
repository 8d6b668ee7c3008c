"""Checks on Nix, on the project's flake, and on whether this shell is still the flake's."""

import os
import re
from pathlib import Path

from rocmenv.findings import wording
from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts import host
from rocmenv.nix import nix_cli
from rocmenv.nix.shell import description, resolve, staleness
from rocmenv.project import git
from rocmenv.project.root import shown

OLDEST_SUPPORTED = (2, 26)
# The pinned nixpkgs refuses to be evaluated by anything older.
OLDEST_POSSIBLE = (2, 18)
_VERSION = re.compile(r"\((Nix|Lix, like Nix|Determinate Nix ([^)]+))\) (\d+)\.(\d+)(\S*)")
_NO_NIX = Outcome("there is no `nix` on PATH", skipped=True)


def judge_version(text: str) -> Outcome:
    """Judge what `nix --version` prints."""
    found = _VERSION.search(text)
    if found is None:
        message, fix = f'cannot tell the version of Nix from "{text}"', "check that `nix --version` works"
        return Outcome(
            "version unknown", [Finding(code="nix-version", severity="warning", message=message, fix=fix)]
        )
    number, version = (int(found[3]), int(found[4])), f"{found[3]}.{found[4]}{found[5]}"
    if found[1].startswith("Lix"):  # Its numbers are its own. Every release has what Nix 2.18 has.
        return Outcome(f"Lix {version}")
    name = f"Determinate Nix {found[2]} (Nix {version})" if found[2] else f"Nix {version}"
    if number >= OLDEST_SUPPORTED:
        return Outcome(name)
    oldest = ".".join(map(str, OLDEST_SUPPORTED))
    finding = Finding(
        code="nix-version",
        severity="error" if number < OLDEST_POSSIBLE else "warning",
        message=f"{name} is too old: the oldest that rocmenv supports is {oldest}",
        fix=f"upgrade to Nix {oldest} or later",
    )
    return Outcome(name, [finding])


def _uses_nix(context: Context) -> bool:
    return context.flake is not None or (context.toolchain is not None and context.toolchain.kind == "nix")


def _nix(context: Context) -> Outcome:
    return judge_version(nix_cli.version_text()) if nix_cli.available() else _NO_NIX


def _flakes(context: Context) -> Outcome:
    if not nix_cli.available():
        return _NO_NIX
    if nix_cli.flakes_enabled():
        return Outcome("enabled")
    on_nixos = context.once(host.gather).nixos
    return Outcome("disabled", [Finding.worded(wording.flakes_disabled(on_nixos))])


def _tracked(context: Context) -> Outcome:
    assert context.flake
    config = [os.path.relpath(context.config.path, context.flake)] if context.config else []
    needed = ["flake.nix", "flake.lock", *config]
    # The needed files count even if git ignores them.
    untracked = git.list_files(context.flake, "--others", "--", *(f":(literal){name}" for name in needed))
    if not git.in_repository(context.flake):
        return Outcome("not in a git repository, so Nix sees every file")
    if untracked is None:
        return Outcome(f"git cannot list the files: {git.why_it_fails(context.flake)}", skipped=True)
    watched = (
        [str(context.config.root / p) for p in context.config.watch if ".." not in p]
        if context.config
        else []
    )
    others = git.list_files(context.flake, "--others", "--exclude-standard", "--", "*.nix", *watched) or []
    findings = [
        _untracked(context.flake / name, name in needed[:1] + config)
        for name in dict.fromkeys(untracked + others)
    ]
    return Outcome("some are untracked" if findings else "tracked by git", findings)


def _untracked(path: Path, needed: bool) -> Finding:
    name = shown(path)
    return Finding.worded(wording.untracked_file(name), "error" if needed else "warning", file=name)


def _shell(context: Context) -> Outcome:
    if context.toolchain is None or context.toolchain.kind != "nix":
        return Outcome("no rocm-shell is in use", skipped=True)
    shell = context.toolchain.shell
    if shell is None:
        return Outcome("collected", [staleness.stale("Nix has collected the shell's files")])
    if context.flake and nix_cli.available():
        wanted = description.parse(resolve.evaluated(context.flake, resolve.User()).description)
        findings = staleness.against_flake(shell, wanted)
        return Outcome("stale" if findings else "matches the flake on disk", findings)
    findings = staleness.against_config(shell, context.config) if context.config else []
    why = "there is no `nix` on PATH" if context.flake else "there is no flake here"
    if findings or context.config:
        return Outcome("stale" if findings else "matches the config", findings, not_run=[f"the flake: {why}"])
    return Outcome(why, skipped=True)


CHECKS = [
    Check("nix", "nix", _nix, applies=_uses_nix),
    Check("flakes", "nix", _flakes, applies=_uses_nix),
    Check("flake-files", "nix", _tracked, applies=lambda context: context.flake is not None),
    Check("shell", "nix", _shell, timeout=600, applies=_uses_nix),
]
