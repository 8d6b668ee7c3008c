"""Judges a cell from the outcomes of its tasks. Exit status 0 alone passes nothing."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from rocmenv.building.cell import Cell, Status
from rocmenv.building.code import Code, EmptyKernel
from rocmenv.building.work import Outcome, PlannedCell
from rocmenv.findings import wording
from rocmenv.findings.model import Finding, merge
from rocmenv.gpu import archs
from rocmenv.project.root import shown


def judge(planned: PlannedCell, outcomes: list[Outcome]) -> Cell:
    findings, kernels = [], 0
    for outcome in outcomes:
        found = list(outcome.findings)
        for file, codes in outcome.code:
            own = [code for code in codes if archs.serves(code.arch, planned.arch)]
            if codes and not own:
                found.append(_wrong_arch(planned.target, file, codes))
            kernels += sum(code.kernels for code in own)
            found += _empty_kernels(planned, file, [kernel for code in own for kernel in code.empty])
            if any(code.unoptimised for code in own):
                found.append(_unoptimised(planned.target))
        for finding in found:
            receipt = outcome.receipt() if finding.severity == "error" and not finding.rerun else {}
            findings.append(finding.model_copy(update={"archs": [planned.arch], **receipt}))
    findings = merge(findings)
    errors = [finding for finding in findings if finding.severity == "error"]
    not_run = next((outcome.not_run for outcome in outcomes if outcome.not_run), None)
    status: Status = "failed" if errors else not_run[0] if not_run else "passed"
    return Cell(
        target=planned.target,
        arch=planned.arch,
        status=status,
        kernels=kernels,
        cached=all(outcome.cached for outcome in outcomes),
        seconds=round(sum(outcome.seconds for outcome in outcomes), 3),
        reason=not_run[1] if not_run and not errors else None,
        log=next((error.log for error in errors if error.log), None),
        rerun=next((error.rerun for error in errors if error.rerun), None),
        host_only=planned.host_only,
        findings=findings,
    )


def _wrong_arch(target: str, file: str, codes: Sequence[Code]) -> Finding:
    built = ", ".join(sorted({code.arch for code in codes}))
    return Finding(
        code="wrong-arch",
        message=f"{target} was built for {built}, and not for the arch that it was given",
        fix='pass the arch to the build\'s own variable, as in cmake_args = ["-DMY_ARCHS={arch}"] or '
        'command = "make -B ARCH={arch}"',
        file=shown(file),
    )


def _unoptimised(target: str) -> Finding:
    return Finding(
        code="unoptimised",
        severity="warning",
        message=f"{target} has unoptimised kernels, so an empty one would go unseen",
        fix="build it with -O1 or higher (with CMake: CMAKE_BUILD_TYPE=Release)",
    )


def _empty_kernels(planned: PlannedCell, file: str, empty: list[EmptyKernel]) -> list[Finding]:
    allowed = [glob for glob, where in planned.allow_empty.items() if archs.matches(planned.arch, where)]
    templates: dict[str, list[EmptyKernel]] = {}
    for kernel in empty:
        if not any(fnmatchcase(kernel.bare_name, glob) for glob in allowed):
            templates.setdefault(kernel.template_name, []).append(kernel)
    findings = []
    for instances in templates.values():
        first = min(instances)
        line, excerpt = _definition(file, first.bare_name)
        said = wording.empty_kernel(first.name, first.bare_name, len(instances))
        findings.append(Finding.worded(said, file=shown(file), line=line, excerpt=excerpt))
    return findings


def _definition(file: str, name: str) -> tuple[int | None, str | None]:
    """Where `file` defines the kernel, if it is a source and does so itself."""
    try:
        with open(file, "rb") as source:
            text = source.read(1 << 22).decode("utf-8", "replace")
    except OSError:
        return None, None
    found = "\0" not in text and re.search(rf"__global__[^;{{}}]{{0,400}}?\b({re.escape(name)})\s*\(", text)
    if not found:
        return None, None
    line = text.count("\n", 0, found.start(1))
    return line + 1, text.split("\n")[line].strip()[:200]
