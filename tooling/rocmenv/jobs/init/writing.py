"""Puts init's files in the project. A file that is there is replaced only by an edit of what was read."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.findings.model import Finding
from rocmenv.jobs.init.report import InitReport
from rocmenv.project import git
from rocmenv.project.root import CONFIG_NAME


class Edit(NamedTuple):
    before: bytes
    after: bytes


def write(root: Path, contents: Mapping[str, str | Edit], report: InitReport) -> None:
    for name, content in contents.items():
        try:
            is_edit = isinstance(content, Edit)
            is_changed = (
                _edit(root / name, content) if isinstance(content, Edit) else _make(root / name, content)
            )
        except OSError as error:
            message = f"cannot write {root / name}: {error.strerror}"
            raise UserError("io-error", message, "run init in a folder that you can write to") from error
        (report.kept if not is_changed else report.updated if is_edit else report.written).append(name)
    _show_to_nix(root, report)


def _make(path: Path, text: str) -> bool:
    if os.path.lexists(path):
        return False
    if not os.path.lexists(path.parent):
        path.parent.mkdir(parents=True)
    with open(path, "xb") as file:
        file.write(text.encode(errors="replace"))
    return True


def _edit(path: Path, edit: Edit) -> bool:
    if edit.before == edit.after:
        return False
    if path.read_bytes() != edit.before:
        raise UserError("io-error", f"{path.name} was edited while init ran", "run init again")
    real = path.resolve()
    cache.write(real, edit.after, stat.S_IMODE(real.stat().st_mode))
    return True


def _show_to_nix(root: Path, report: InitReport) -> None:
    """A git flake sees tracked files only."""
    if not git.in_repository(root):
        message = (
            "this is no git repository, so `nix develop` would copy all of it to a store that all can read"
        )
        fix = "run `git init && git add .`"
        report.findings.append(Finding(code="untracked-file", severity="info", message=message, fix=fix))
        return
    needed = ["flake.nix", CONFIG_NAME]
    untracked = git.list_files(root, "--others", "--", *needed)
    untracked = needed if untracked is None else untracked
    # .envrc is no input of the flake, and many projects ignore it.
    if ".envrc" in report.written:
        untracked += git.list_files(root, "--others", "--exclude-standard", "--", ".envrc") or []
    if not untracked:
        return
    result = git.intend_to_add(root, untracked)
    if result.ok:
        report.summary.append(
            f"told git of {', '.join(untracked)} (--intent-to-add): Nix sees tracked files only"
        )
    else:
        why = result.stderr.strip().partition("\n")[0]
        message = f"Nix cannot see the new files, and git would not add them: {why}"
        fix = f"run `git add {' '.join(needed)}`"
        report.findings.append(Finding(code="untracked-file", message=message, fix=fix))
