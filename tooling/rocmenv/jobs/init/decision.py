"""Settles the config: by trying the project's builds where that can be done, else from their text."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.base.text import counted
from rocmenv.findings.model import Finding, as_warnings
from rocmenv.gpu.archs import facts
from rocmenv.jobs.init import trial
from rocmenv.jobs.init.bench import and_more
from rocmenv.jobs.init.gaps import AFRESH, NO_KERNEL, for_the_config
from rocmenv.jobs.init.report import InitReport
from rocmenv.jobs.init.settings import Settings
from rocmenv.jobs.init.shells import Shells
from rocmenv.project import git
from rocmenv.shell.resolve import User

_KINDS = {
    "cmake": "CMake project",
    "capture": "captured build",
    "torch_extension": "PyTorch extension",
}


class Trying(NamedTuple):
    user: User
    rocm_path: Path | None = None


def decide(settings: Settings, trying: Trying | None, flake: str, report: InitReport) -> None:
    """Correct `settings`, and say in `report` what they are."""
    before = _times(settings.root) if trying else {}
    verdict = _verdict(settings, trying, flake, report) if trying else None
    if verdict and (changed := sorted(name for name, _ in _times(settings.root).items() - before.items())):
        names = and_more(changed[0], len(changed), "file")
        report.summary.append(f"changed while the builds were tried: {names}")
    if verdict:
        settings.archs, settings.targets, needs = verdict.archs, verdict.targets, verdict.needs
        # With no build to ask, the text's components still make the shell useful.
        if verdict.targets:
            settings.components = sorted(needs.components)
            settings.packages = sorted({*settings.packages, *needs.packages})
            settings.cuda_compat = needs.cuda_compat
        else:
            report.findings.append(_no_build(verdict))
        report.tried, left_out = verdict.tried, verdict.left_out
        report.findings += as_warnings(verdict.errors)
        has_failed = verdict.errors or left_out or not verdict.targets
        if has_failed and (empty := git.empty_submodules(settings.root)):
            left_out.append(f"{', '.join(empty)}: run `git submodule update --init`, then {AFRESH}")
    else:
        left_out = settings.left_out()
    settings.gaps = for_the_config(left_out)
    report.archs, report.components = settings.archs, settings.components
    unknown = [] if verdict else [arch for arch in settings.archs if facts(arch) is None]
    report.summary[:0] = [
        f"archs: {', '.join(settings.archs)} (from {settings.archs_from})",
        *(f"{arch} is unknown to rocmenv: remove it if the compiler refuses it" for arch in unknown),
        f"components: {', '.join(settings.components) or 'none beyond HIP itself'}",
        *([f"packages: {', '.join(settings.packages)}"] if settings.packages else []),
        f"smoke builds: {_what_is_built(settings, has_gpu_code=bool(verdict or left_out))}",
        *(f"left out: {note}" for note in left_out),
    ]


def _times(root: Path) -> dict[str, int]:
    """When each file that git does not ignore was last written."""
    times = {}
    for name in git.list_files(root, "--cached", "--others", "--exclude-standard") or []:
        with contextlib.suppress(OSError):
            times[name] = (root / name).lstat().st_mtime_ns
    return times


def _verdict(settings: Settings, trying: Trying, flake: str, report: InitReport) -> trial.Verdict | None:
    shells = Shells(settings.root, settings.packages, flake, trying.rocm_path, trying.user)
    try:
        return trial.run(settings, shells, trying.user.tell)
    except UserError as error:
        if error.subject in settings.packages:
            raise UserError(error.code, error.message, "correct --package", subject=error.subject) from error
        report.findings.append(
            Finding(
                code="build-untried",
                severity="info",
                message=f"the config is a guess from the text of the build files, as {error.message}",
                fix="look it over; `rocmenv smoke` shows whether it is right",
            )
        )
        return None


def _no_build(verdict: trial.Verdict) -> Finding:
    if verdict.left_out == [NO_KERNEL]:
        message = "the project has no kernel, so no target was written"
        fix = "none is needed: `smoke` checks that its components work for each arch"
        return Finding(code="no-project-code", severity="info", message=message, fix=fix)
    return Finding(
        code="no-project-code",
        severity="warning",
        message="nothing that was tried builds the project's HIP code, so no target was written",
        fix='add a [[target]] with a name and the command that you build with, as in capture = "./build.sh '
        '--rocm"; or with cmake = "." and cmake_args. Until then `smoke` builds only its own probes',
    )


def _what_is_built(settings: Settings, has_gpu_code: bool) -> str:
    parts = []
    for key, noun in _KINDS.items():
        if number := len([target for target in settings.targets if key in target]):
            parts.append(f"the {noun}" if number == 1 else counted(number, noun))
    for key, words in (("sources", "the HIP sources"), ("triton", "the Triton kernels")):
        if any(key in target for target in settings.targets):
            parts.append(words)
    if parts:
        return ", ".join(parts)
    return (
        "the built-in probes only"
        if has_gpu_code
        else "the built-in probes, as it has no HIP source of its own"
    )
