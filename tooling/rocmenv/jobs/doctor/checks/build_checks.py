"""Checks that prove that this ROCm can build: the overlay, the variables, the compiler and the components."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rocmenv.base import cache, process
from rocmenv.base.text import counted
from rocmenv.building import build_run
from rocmenv.building.cell import Cell
from rocmenv.building.probes.probes import ROUTES, Probes, components_of
from rocmenv.findings import wording
from rocmenv.findings.model import Finding, merge
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.nix.overlay import manifest, plan, roots, sentinel
from rocmenv.nix.overlay.tree import Tree
from rocmenv.nix.shell import staleness
from rocmenv.nix.shell.description import REENTER

_REBUILD = "run `rocmenv rebuild-overlay`"
_NO_ROCM = Outcome("there is no ROCm to check", skipped=True)
_PROBE_SECONDS = 1800
# Built for when nothing names an arch, so that the compiler is proved all the same.
_ANY_ARCH = "gfx1100"


def _in_shell(context: Context) -> bool:
    return context.toolchain is not None and context.toolchain.kind == "nix"


def _overlay(context: Context) -> Outcome:
    toolchain = context.toolchain
    if toolchain is None or toolchain.shell is None:
        return Outcome(
            "the shell's description is gone, so there is nothing to hold it against", skipped=True
        )
    home, wanted = toolchain.root, plan.make(manifest.load(Path(toolchain.shell.manifest)))
    in_cache = home.parent.name == "overlays"
    if in_cache and wanted.key != home.name:
        return Outcome("stale", [staleness.stale("an override has gained or lost files")])
    findings = []
    if damage := Tree(wanted, home).damage():
        path, problem = damage[0]
        more = f", and {counted(len(damage) - 1, 'more path')}" if len(damage) > 1 else ""
        message = f"the overlay is damaged: {path or 'its folder'} {problem}{more}"
        findings.append(Finding(code="overlay-damaged", message=message, fix=_REBUILD, file=str(home / path)))
    if in_cache:
        shared = [
            folder for folder in (home.parent.parent, home.parent) if cache.others_can_write(folder.stat())
        ]
        findings += [Finding.of(cache.untrusted(folder)) for folder in shared[:1]]
        if not roots.is_rooted(home):
            findings.append(Finding.worded(wording.OVERLAY_UNROOTED, "warning"))
    links = counted(sum(map(len, wanted.links.values())), "link")
    parts = [f"{part.name} {part.version}: {part.paths[0]}" for part in wanted.manifest.parts]
    summary = "damaged" if damage else f"{links} and {sentinel.NAME} verified"
    return Outcome(summary, findings, details=parts + wanted.clashes)


def _variables(context: Context) -> Outcome:
    toolchain = context.toolchain
    assert toolchain
    env, overlay = toolchain.env, str(toolchain.root)
    wrong = [
        f"{name} is {env.get(name) or 'unset'}"
        for name in ("ROCM_PATH", "HIP_PATH")
        if os.path.normpath(env.get(name, "")) != overlay
    ]
    hipcc = shutil.which("hipcc", path=env.get("PATH"))
    if hipcc != f"{overlay}/bin/hipcc" and os.path.exists(f"{overlay}/bin/hipcc"):
        wrong.append(f"hipcc is {hipcc or 'not on PATH'}")
    if overlay not in env.get("CMAKE_PREFIX_PATH", "").split(os.pathsep):
        wrong.append("CMAKE_PREFIX_PATH lacks the overlay")
    findings = []
    if wrong:
        message = f"the shell's variables no longer point at its overlay: {'; '.join(wrong)}"
        fix = f"take out what sets them (often ~/.bashrc, which runs too), then {REENTER}"
        findings.append(Finding(code="shell-variables", message=message, fix=fix))
    if (
        re.search(r"\s", overlay)
        and toolchain.shell
        and (toolchain.shell.overrides or toolchain.shell.cuda_compat)
    ):
        message = "g++ cannot see overrides or cuda_compat: the cache path has a space"
        fix = "set XDG_CACHE_HOME to a folder without one"
        findings.append(Finding(code="cache-unusable", severity="warning", message=message, fix=fix))
    return Outcome("changed" if wrong else "point at the overlay", findings)


def _probe_cells(context: Context) -> list[Cell] | Outcome:
    if context.toolchain is None:
        return _NO_ROCM
    if context.toolchain.lacks_devel:
        return Outcome("not proved, as nothing can link", skipped=True)
    # They would fail for that one cause, and name others.
    if _in_shell(context) and any(f.code == "overlay-damaged" for f in context.once(_overlay).findings):
        return Outcome("not proved, as the overlay is damaged", skipped=True)
    components, archs = components_of(context.toolchain, context.config), context.archs or [_ANY_ARCH]

    def build(building: build_run.BuildRun) -> list[Cell]:
        return building.run(Probes(building.builder, components).cells(archs))

    return build_run.use(context.toolchain, build_run.Options(), build)


def _proved(
    context: Context, summary: str, wanted: Callable[[str], bool], keep: Callable[[Finding], bool]
) -> Outcome:
    probed = context.once(_probe_cells)
    if isinstance(probed, Outcome):
        return probed
    cells = [cell for cell in probed if wanted(cell.target)]
    groups: dict[tuple[str, str, str | None], list[str]] = {}
    for cell in cells:
        groups.setdefault((cell.target, cell.status, cell.reason), []).append(cell.arch)
    lines = {key: f"{key[0]} on {', '.join(archs)}: {key[1]}" for key, archs in groups.items()}
    findings = merge(f for cell in cells for f in cell.findings if f.severity != "info" and keep(f))
    failed = ", ".join(dict.fromkeys(cell.target for cell in cells if cell.status == "failed"))
    if failed and not any(finding.severity == "error" for finding in findings):
        return Outcome("not proved, because of the error that another check reports", skipped=True)
    return Outcome(
        f"{failed} failed" if failed else summary,
        findings,
        details=[line for key, line in lines.items() if not key[2]],
        not_run=[f"{line} ({key[2]})" for key, line in lines.items() if key[2]],
    )


def _compiler(context: Context) -> Outcome:
    if context.toolchain is None:
        return _NO_ROCM
    if context.toolchain.lacks_devel:
        return Outcome("it cannot link", [Finding.worded(wording.WHEEL_LACKS_DEVEL)])
    banner = process.run(
        [*context.toolchain.clang, "--version"], env=context.toolchain.env, timeout=60
    ).stdout
    version = re.search(r"clang version [\w.]+", banner)
    archs = ", ".join(context.archs) or f"{_ANY_ARCH} (no arch was named)"
    summary = f"{version[0].replace(' version', '') if version else 'clang'} builds for {archs}"
    return _proved(
        context, summary, lambda name: name in ("hip", "matrix", *ROUTES), _has_no_check_of_its_own
    )


def _has_no_check_of_its_own(finding: Finding) -> bool:
    return finding.code not in ("device-libs", "host-library")


def _link_inputs(context: Context) -> Outcome:
    outcome = _proved(
        context,
        "hipcc, clang++ and CMake link no file of the host's",
        lambda name: name in ("hipcc", "clang++", "cmake"),
        lambda finding: finding.code == "host-library",
    )
    return replace(outcome, summary="a link reads files of the host's") if outcome.findings else outcome


def _device_libs(context: Context) -> Outcome:
    return _proved(
        context, "device maths links", lambda name: name == "hip", lambda f: f.code == "device-libs"
    )


def _components(context: Context) -> Outcome:
    names = components_of(context.toolchain, context.config) if context.toolchain else []
    if context.toolchain and not names:
        return Outcome("none is asked for")
    return _proved(context, ", ".join(names), lambda name: name in names, _has_no_check_of_its_own)


CHECKS = [
    Check("overlay", "build", lambda context: context.once(_overlay), applies=_in_shell),
    Check("variables", "build", _variables, applies=_in_shell),
    Check("compiler", "build", _compiler, _PROBE_SECONDS),
    Check("device-libs", "build", _device_libs, _PROBE_SECONDS),
    Check("link-inputs", "build", _link_inputs, _PROBE_SECONDS, applies=_in_shell),
    Check("components", "build", _components, _PROBE_SECONDS),
]
