"""Works out the flake, the config, .envrc and the workflow that a project lacks, and then writes them."""

import codecs
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.base.paths import DATA
from rocmenv.findings.model import Finding
from rocmenv.jobs.init import command, flake_patch, origin, workflow, writing
from rocmenv.jobs.init.decision import Decision, Trying
from rocmenv.jobs.init.draft import ConfigDraft, inits_excludes
from rocmenv.jobs.init.report import InitReport
from rocmenv.jobs.init.survey import ProjectSurvey
from rocmenv.jobs.init.writing import Edit
from rocmenv.kinds import coverage
from rocmenv.nix import nix_cli
from rocmenv.project import config
from rocmenv.project.config import Config, Target
from rocmenv.project.root import CONFIG_NAME

_FLAKE, _ENVRC = "flake.nix", ".envrc"
_URL = re.compile(r'(?m)^[^#\n]*\brocmenv\.url\s*=\s*"((?:[^"\\]|\\.)*)"')
_IS_AN_INPUT = re.compile(r"(?m)^[^#\n]*(\brocmenv(\.url)?\s*=|RocmShell\b)")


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
    report, old_flake, old_config = InitReport(), _existing(root / _FLAKE), _existing(root / CONFIG_NAME)
    flake_text = old_flake.decode(errors="replace")
    has_input = bool(_IS_AN_INPUT.search(flake_text))
    reference = _reference_in(flake_text) if has_input else _new_reference(source, report)
    flake = _template(_FLAKE).replace('"flake:rocmenv"', nix_string(reference)) if reference else ""
    kept = _users_part(root / CONFIG_NAME)
    survey = _survey(root, kept, archs, words)
    given = command.candidate(words, survey.name(survey.root), survey.root) if words else None
    draft = Decision(survey, kept, given, config.package_names(list(packages)), report).draft(trying, flake)
    settings = Edit(old_config, _updated(old_config, kept, draft)) if kept else draft.text()
    contents: dict[str, str | Edit] = {_FLAKE: flake, CONFIG_NAME: settings, _ENVRC: _template(_ENVRC)}

    if ci:
        targets = [*(kept.targets if kept else []), *map(Target.model_validate, draft.targets)]
        targets = [t.model_copy(update={"run": draft.runs.get(t.name, t.run)}) for t in targets]
        contents |= _workflow(root, ci, targets, reference or origin.reference(source), report)
    if reference and not has_input and os.path.lexists(root / _FLAKE):
        text = settings.after.decode() if isinstance(settings, Edit) else settings
        if (patched := _offer(root, nix_string(reference), text, trying, report)) and may_patch(report):
            contents[_FLAKE] = Edit(old_flake, patched)
    if os.path.lexists(root / _ENVRC) and b"rocm-shell" not in _existing(root / _ENVRC):
        report.lines_to_add[_ENVRC] = _template(_ENVRC)
    # Last, so that an error leaves the project as it was.
    writing.write(root, contents, report)
    return report


def _template(name: str) -> str:
    return (DATA / "template" / name).read_text(encoding="utf-8")


def _existing(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _warn(report: InitReport, code: str, message: str, fix: str) -> None:
    report.findings.append(Finding(code=code, severity="warning", message=message, fix=fix))


def _reference_in(flake: str) -> str | None:
    found = _URL.search(flake)
    return re.sub(r"\\(.)", r"\1", found[1]) if found else None


def _new_reference(source: str | None, report: InitReport) -> str:
    reference = origin.reference(source)
    report.summary.append(f"rocmenv comes from: {reference}")
    if origin.is_local(reference):
        message = (
            "the flake takes rocmenv from a folder of this machine, which colleagues and CI cannot fetch"
        )
        fix = "before you share it, set inputs.rocmenv.url in flake.nix to rocmenv's git URL"
        _warn(report, "local-source", message, fix)
    return reference


def _users_part(path: Path) -> Config | None:
    """The config that is there, without what init has excluded."""
    if not os.path.lexists(path):
        return None
    kept = config.load(path)
    ours = inits_excludes(path.read_text("utf-8-sig"))
    kept.exclude = [pattern for pattern in kept.exclude if pattern not in ours]
    return kept


def _survey(root: Path, kept: Config | None, archs: list[str], words: Sequence[str]) -> ProjectSurvey:
    if kept:
        given_by = f"{CONFIG_NAME} and --arch" if archs else CONFIG_NAME
        return ProjectSurvey(root, list(dict.fromkeys([*kept.archs, *archs])), given_by)
    return ProjectSurvey(root, archs or command.archs_in(words), "--arch" if archs else "the command")


def _updated(old: bytes, kept: Config, draft: ConfigDraft) -> bytes:
    """With the mark and the line ends that it had."""
    plain = old.decode("utf-8-sig").replace("\r\n", "\n")
    text = draft.text(plain, kept)
    if text == plain:
        return old
    text = text.replace("\n", "\r\n") if b"\r\n" in old else text
    return text.encode("utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8", "replace")


def _workflow(
    root: Path, form: workflow.Form, targets: list[Target], reference: str, report: InitReport
) -> dict[str, str]:
    if not (targets or os.path.lexists(workflow.place(root))) and coverage.gpu_sources(root):
        message = "no workflow was written: with no target, it would check nothing of the project"
        _warn(report, "no-project-code", message, f"{command.HOW}, with --github-workflow")
        return {}
    if reference.startswith("git+ssh:"):
        fix = "give inputs.rocmenv.url its git+https:// form, in flake.nix and in the workflow"
        _warn(report, "local-source", "rocmenv is fetched over ssh, for which a runner has no key", fix)
    return {os.path.relpath(workflow.place(root), root): workflow.text(form, root, targets, reference)}


def _offer(root: Path, url: str, settings: str, trying: Trying | None, report: InitReport) -> bytes | None:
    """The patched flake. With none that Nix has evaluated, the user gets the lines to add."""
    try:
        if trying and nix_cli.available():
            patch = flake_patch.make(root, url, settings, trying.user)
            report.patch, report.replaces = patch.diff, patch.replaces
            return patch.text.encode("utf-8", "surrogateescape")
    except UserError as error:
        _warn(report, error.code, f"flake.nix could not be patched: {error.message}", "edit it by hand")
    report.lines_to_add[_FLAKE] = flake_patch.by_hand(url)
    return None
