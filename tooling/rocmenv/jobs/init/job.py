"""Writes the flake, the config and .envrc that a project lacks. Nothing is ever overwritten."""

import os
import re
import textwrap
from pathlib import Path

from pydantic import Field

from rocmenv.base.errors import UserError
from rocmenv.base.paths import DATA
from rocmenv.findings.model import Finding, Report
from rocmenv.jobs.init import origin
from rocmenv.jobs.init.settings import Settings
from rocmenv.project import config, git
from rocmenv.project.root import CONFIG_NAME

_TEMPLATE = DATA / "template"
_PLACEHOLDER = '"flake:rocmenv"'


class InitReport(Report):
    written: list[str] = Field(default_factory=list)
    kept: list[str] = Field(default_factory=list)
    archs: list[str] = Field(default_factory=list)
    components: list[str] = Field(default_factory=list)
    lines_to_add: dict[str, str] = Field(default_factory=dict)
    """For each kept file that needs an edit, the text to put in it."""
    summary: list[str] = Field(default_factory=list, exclude=True)


def nix_string(text: str) -> str:
    return '"' + re.sub(r'["\\$]', r"\\\g<0>", text).replace("\n", "\\n").replace("\r", "\\r") + '"'


def init(root: Path, archs: list[str], source: str | None) -> InitReport:
    report = InitReport()
    # Everything is worked out before anything is written, so an error leaves the project as it was.
    contents = {CONFIG_NAME: _config(root, archs, report), ".envrc": _template(".envrc"), "flake.nix": ""}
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
    if os.path.lexists(root / ".envrc") and "rocm-shell" not in _existing(root / ".envrc"):
        report.lines_to_add[".envrc"] = contents[".envrc"]

    for name in ("flake.nix", CONFIG_NAME, ".envrc"):
        try:
            with open(root / name, "xb") as file:
                file.write(contents[name].encode(errors="replace"))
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


def _config(root: Path, archs: list[str], report: InitReport) -> str:
    if os.path.lexists(root / CONFIG_NAME):
        kept = config.load(root / CONFIG_NAME)
        report.archs, report.components = kept.archs, kept.components
        if lacking := [arch for arch in archs if arch not in kept.archs]:
            message, fix = f"{CONFIG_NAME} is there already, so --arch had no effect", "add them to its archs"
            report.findings.append(
                Finding(code="usage", severity="warning", message=message, fix=fix, archs=lacking)
            )
        return ""
    settings = Settings(root, archs)
    report.archs, report.components = settings.archs, settings.components
    left_out = settings.left_out()
    projects = len([target for target in settings.targets if "cmake" in target])
    if projects:
        kind = "the CMake project" if projects == 1 else f"{projects} CMake projects"
    elif settings.targets:
        kind = "the HIP sources"
    elif left_out:
        kind = "the built-in probes only"
    else:
        kind = "the built-in probes, as it has no HIP source of its own"
    report.summary = [
        f"archs: {', '.join(settings.archs)} (from {settings.archs_from})",
        f"components: {', '.join(settings.components) or 'none beyond HIP itself'}",
        f"smoke builds: {kind}",
        *(f"left out: {note}" for note in left_out),
    ]
    return settings.text()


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
