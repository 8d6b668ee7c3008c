"""Writes the flake, the config and .envrc that a project lacks. Nothing is ever overwritten."""

import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.base.paths import DATA
from rocmenv.findings.model import Finding
from rocmenv.jobs.init import origin
from rocmenv.jobs.init.decision import Trying, decide
from rocmenv.jobs.init.report import InitReport
from rocmenv.jobs.init.settings import Settings
from rocmenv.project import config, git
from rocmenv.project.root import CONFIG_NAME

_TEMPLATE = DATA / "template"
WORKFLOW = ".github/workflows/rocmenv.yml"
_URL = re.compile(r'(?m)^[^#\n]*\brocmenv\.url\s*=\s*("(?:[^"\\]|\\.)*")')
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
) -> InitReport:
    """Without `trying`, the project's build files are only read."""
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
    if os.path.lexists(root / CONFIG_NAME):
        kept = config.load(root / CONFIG_NAME)
        _describe_kept(kept, archs, packages, report)
        only_probes = workflow and not kept.targets and Settings(root, kept.archs).own_gpu_code()
    else:
        settings = Settings(root, archs, config.package_names(list(packages)))
        decide(settings, trying, contents["flake.nix"] or _like(root / "flake.nix"), report)
        contents[CONFIG_NAME] = settings.text()
        only_probes = not settings.targets and settings.own_gpu_code()
    if workflow and only_probes and not os.path.lexists(root / WORKFLOW):
        message = "no workflow was written: with no target, it would pass on the probes alone"
        fix = f"add a [[target]] to {CONFIG_NAME}, then run `rocmenv init --github-workflow` again"
        report.findings.append(Finding(code="no-project-code", severity="warning", message=message, fix=fix))
    elif workflow:
        contents[WORKFLOW] = (DATA / "github/rocmenv.yml").read_text(encoding="utf-8")
    if os.path.lexists(root / ".envrc") and "rocm-shell" not in _existing(root / ".envrc"):
        report.lines_to_add[".envrc"] = contents[".envrc"]

    for name, text in contents.items():
        try:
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


def _describe_kept(
    kept: config.Config, archs: list[str], packages: Sequence[str], report: InitReport
) -> None:
    report.archs, report.components = kept.archs, kept.components
    if lacking := [arch for arch in archs if arch not in kept.archs]:
        message, fix = f"{CONFIG_NAME} is there already, so --arch had no effect", "add them to its archs"
        report.findings.append(
            Finding(code="usage", severity="warning", message=message, fix=fix, archs=lacking)
        )
    if not set(packages) <= set(kept.packages):
        message = f"{CONFIG_NAME} is there already, so --package had no effect"
        fix = "add them to its packages, or delete it and run init again"
        report.findings.append(Finding(code="usage", severity="warning", message=message, fix=fix))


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
            "this is no git repository, so Nix will copy all of it on every evaluation, build folders too"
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
