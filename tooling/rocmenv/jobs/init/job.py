"""Writes the flake, the config and .envrc that a project lacks, and adds to a config what that lacks."""

import os
import re
import stat
from collections.abc import Callable, Sequence
from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.base.paths import DATA
from rocmenv.findings.model import Finding
from rocmenv.jobs.init import command, flake_patch, origin, workflow
from rocmenv.jobs.init.decision import Decision, Trying
from rocmenv.jobs.init.draft import inits_excludes
from rocmenv.jobs.init.report import InitReport
from rocmenv.jobs.init.survey import ProjectSurvey
from rocmenv.kinds import coverage
from rocmenv.nix import nix_cli
from rocmenv.project import config, git
from rocmenv.project.root import CONFIG_NAME

_TEMPLATE = DATA / "template"
_URL = re.compile(r'(?m)^[^#\n]*\brocmenv\.url\s*=\s*("(?:[^"\\]|\\.)*")')
_IS_AN_INPUT = re.compile(r"(?m)^[^#\n]*(\brocmenv(\.url)?\s*=|RocmShell\b)")
_BOM = "\ufeff"
_PLACEHOLDER = '"flake:rocmenv"'


def nix_string(text: str) -> str:
    return '"' + re.sub(r'["\\$]', r"\\\g<0>", text).replace("\n", "\\n").replace("\r", "\\r") + '"'


def init(
    root: Path,
    archs: list[str],
    source: str | None,
    trying: Trying | None = None,
    ci: workflow.Form | None = None,
    packages: Sequence[str] = (),
    words: Sequence[str] = (),
    may_patch: Callable[[InitReport], bool] = lambda _: False,
) -> InitReport:
    """Without `trying`, the project's build files are only read. `words` are the user's build command."""
    report = InitReport()
    # Everything is worked out before anything is written, so an error leaves the project as it was.
    contents = {"flake.nix": "", CONFIG_NAME: "", ".envrc": _template(".envrc")}
    url = None
    if not _IS_AN_INPUT.search(_existing(root / "flake.nix")):
        reference = origin.reference(source)
        url = nix_string(reference)
        report.summary.append(f"rocmenv comes from: {reference}")
        if origin.is_local(reference):
            message = (
                "the flake takes rocmenv from a folder of this machine, which colleagues and CI cannot fetch"
            )
            fix = "before you share it, set inputs.rocmenv.url in flake.nix to rocmenv's git URL"
            report.findings.append(Finding(code="local-source", severity="warning", message=message, fix=fix))
        contents["flake.nix"] = _template("flake.nix").replace(_PLACEHOLDER, url)
    path = root / CONFIG_NAME
    kept = config.load(path) if os.path.lexists(path) else None
    before = path.read_bytes().decode() if kept else ""
    if kept:
        ours = inits_excludes(before)
        kept.exclude = [pattern for pattern in kept.exclude if pattern not in ours]
        survey = ProjectSurvey(
            root, list(dict.fromkeys([*kept.archs, *archs])), CONFIG_NAME + (" and --arch" if archs else "")
        )
    else:
        survey = ProjectSurvey(root, archs or command.archs_in(words), "--arch" if archs else "the command")
    given = command.candidate(words, survey.name(survey.root), survey.root) if words else None
    decision = Decision(survey, kept, given, config.package_names(list(packages)), report)
    draft = decision.draft(trying, contents["flake.nix"] or _like(root / "flake.nix"))
    contents[CONFIG_NAME] = draft.text(
        before.removeprefix(_BOM).replace("\r\n", "\n") if kept else None, kept
    )
    targets = [*(kept.targets if kept else []), *map(config.Target.model_validate, draft.targets)]
    if ci and not (targets or os.path.lexists(workflow.place(root))) and coverage.gpu_sources(survey.root):
        message = "no workflow was written: with no target, it would check nothing of the project"
        fix = f"{command.HOW}, with --github-workflow"
        report.findings.append(Finding(code="no-project-code", severity="warning", message=message, fix=fix))
    elif ci:
        written = _URL.search(contents["flake.nix"] or _existing(root / "flake.nix"))
        reference = re.sub(r"\\(.)", r"\1", written[1][1:-1]) if written else origin.reference(source)
        contents[os.path.relpath(workflow.place(root), root)] = workflow.text(ci, root, targets, reference)
        if reference.startswith("git+ssh:"):
            message = "rocmenv is fetched over ssh, for which a runner has no key"
            fix = "give inputs.rocmenv.url its git+https:// form, in flake.nix and in the workflow"
            report.findings.append(Finding(code="local-source", severity="warning", message=message, fix=fix))
    flake = root / "flake.nix"
    unpatched, patch = flake.read_bytes() if flake.is_file() else b"", None
    if url and os.path.lexists(flake):
        patch = _offer(root, url, contents[CONFIG_NAME], trying, report)
    is_patched = bool(patch) and may_patch(report)
    if os.path.lexists(root / ".envrc") and "rocm-shell" not in _existing(root / ".envrc"):
        report.lines_to_add[".envrc"] = contents[".envrc"]

    for name, text in contents.items():
        try:
            if name == CONFIG_NAME and kept:
                (report.updated if _update(path, before, text) else report.kept).append(name)
                continue
            if name == flake.name and patch and is_patched:
                _replace(flake, unpatched, patch.text.encode("utf-8", "surrogateescape"))
                report.updated.append(name)
                continue
            if not os.path.lexists((root / name).parent):
                (root / name).parent.mkdir(parents=True)
            with open(root / name, "xb") as file:
                file.write(text.encode(errors="replace"))
            report.written.append(name)
        except FileExistsError:
            report.kept.append(name)
        except OSError as error:
            message = f"cannot write {root / name}: {error.strerror}"
            raise UserError("io-error", message, "run init in a folder that you can write to") from error
    _show_to_nix(root, report)
    return report


def _offer(
    root: Path, url: str, text: str, trying: Trying | None, report: InitReport
) -> flake_patch.Patch | None:
    """`text` is that of the config. With no patch that Nix has evaluated, the user gets the lines to add."""
    try:
        if trying and nix_cli.available():
            patch = flake_patch.make(root, url, text, trying.user)
            report.patch, report.replaces = patch.diff, patch.replaces
            return patch
    except UserError as error:
        message = f"flake.nix could not be patched: {error.message}"
        report.findings.append(
            Finding(code=error.code, severity="warning", message=message, fix="edit it by hand")
        )
    report.lines_to_add["flake.nix"] = flake_patch.by_hand(url)
    return None


def _template(name: str) -> str:
    return (_TEMPLATE / name).read_text(encoding="utf-8")


def _existing(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _like(flake: Path) -> str:
    """A flake for the tries that takes rocmenv from where the project's does. Empty if that is unclear."""
    url = _URL.search(_existing(flake))
    return _template("flake.nix").replace(_PLACEHOLDER, url[1]) if url else ""


def _update(path: Path, before: str, text: str) -> bool:
    """With the line ends that it had. Returns whether it has changed."""
    if text == before.removeprefix(_BOM).replace("\r\n", "\n"):
        return False
    text = (_BOM if before.startswith(_BOM) else "") + (
        text.replace("\n", "\r\n") if "\r\n" in before else text
    )
    _replace(path, before.encode(), text.encode(errors="replace"))
    return True


def _replace(path: Path, before: bytes, content: bytes) -> None:
    if path.read_bytes() != before:
        raise UserError("io-error", f"{path.name} was edited while init ran", "run init again")
    real = path.resolve()
    cache.write(real, content, stat.S_IMODE(real.stat().st_mode))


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
