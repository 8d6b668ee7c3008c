"""Writes the flake, the config and .envrc that a project lacks, and adds to a config what that lacks."""

import os
import re
import stat
import textwrap
from collections.abc import Sequence
from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.base.paths import DATA
from rocmenv.findings.model import Finding
from rocmenv.jobs.init import command, origin
from rocmenv.jobs.init.decision import Decision, Trying
from rocmenv.jobs.init.draft import inits_excludes
from rocmenv.jobs.init.report import InitReport
from rocmenv.jobs.init.survey import ProjectSurvey
from rocmenv.kinds import coverage
from rocmenv.project import config, git
from rocmenv.project.root import CONFIG_NAME

_TEMPLATE = DATA / "template"
WORKFLOW = ".github/workflows/rocmenv.yml"
_URL = re.compile(r'(?m)^[^#\n]*\brocmenv\.url\s*=\s*("(?:[^"\\]|\\.)*")')
_BOM = "\ufeff"
_PLACEHOLDER = '"flake:rocmenv"'


def nix_string(text: str) -> str:
    return '"' + re.sub(r'["\\$]', r"\\\g<0>", text).replace("\n", "\\n").replace("\r", "\\r") + '"'


def init(
    root: Path,
    archs: list[str],
    source: str | None,
    trying: Trying | None = None,
    workflow: bool = False,
    packages: Sequence[str] = (),
    words: Sequence[str] = (),
) -> InitReport:
    """Without `trying`, the project's build files are only read. `words` are the user's build command."""
    report = InitReport()
    # Everything is worked out before anything is written, so an error leaves the project as it was.
    contents = {"flake.nix": "", CONFIG_NAME: "", ".envrc": _template(".envrc")}
    if "rocmenv" not in _existing(root / "flake.nix"):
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
        if os.path.lexists(root / "flake.nix"):
            report.lines_to_add["flake.nix"] = _flake_lines(url)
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
    only_probes = not (draft.targets or (kept and kept.targets)) and coverage.gpu_sources(survey.root)
    if workflow and only_probes and not os.path.lexists(root / WORKFLOW):
        message = "no workflow was written: with no target, it would pass on the probes alone"
        fix = f"{command.HOW}, with --github-workflow"
        report.findings.append(Finding(code="no-project-code", severity="warning", message=message, fix=fix))
    elif workflow:
        contents[WORKFLOW] = (DATA / "github/rocmenv.yml").read_text(encoding="utf-8")
    if os.path.lexists(root / ".envrc") and "rocm-shell" not in _existing(root / ".envrc"):
        report.lines_to_add[".envrc"] = contents[".envrc"]

    for name, text in contents.items():
        try:
            if name == CONFIG_NAME and kept:
                (report.updated if _update(path, before, text) else report.kept).append(name)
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
    if path.read_bytes() != before.encode():
        raise UserError("io-error", f"{CONFIG_NAME} was edited while init ran", "run init again")
    text = (_BOM if before.startswith(_BOM) else "") + (
        text.replace("\n", "\r\n") if "\r\n" in before else text
    )
    real = path.resolve()
    cache.write(real, text.encode(errors="replace"), stat.S_IMODE(real.stat().st_mode))
    return True


def _flake_lines(url: str) -> str:
    return textwrap.dedent("""\
        # Beside the other inputs; add rocmenv to the arguments of `outputs` too.
        inputs.rocmenv.url = URL;

        # Among the outputs. This takes the nixpkgs that rocmenv pins.
        devShells.x86_64-linux.rocm-shell = rocmenv.lib.mkRocmShell {
          pkgs = rocmenv.inputs.nixpkgs.legacyPackages.x86_64-linux;
          config = ./rocmenv.toml;
        };
        """).replace("URL", url)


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
