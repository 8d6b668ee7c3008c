"""Judges a cell from the outcomes of its tasks. Exit status 0 alone passes nothing."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from rocmenv.binaries.kernel import Kernel
from rocmenv.building import matrix_use
from rocmenv.building.cell import Built, Cell, Status
from rocmenv.building.code import Code
from rocmenv.building.origin import Origin
from rocmenv.building.work import Outcome, PlannedCell
from rocmenv.findings import wording
from rocmenv.findings.model import Finding, Severity, merge
from rocmenv.gpu import archs
from rocmenv.project.root import shown
from rocmenv.project.sandbox.view import anywhere
from rocmenv.sources.kernels import place as place_of_kernel


def judge(planned: PlannedCell, outcomes: list[Outcome]) -> Cell:
    findings: list[Finding] = []
    built: list[Built] = []
    present = _present(planned, outcomes)
    for outcome in outcomes:
        found = [
            f
            for f in outcome.findings
            if f.code != "kernels-compiled-out" or not _allowed(planned, f.subject)
        ]
        for file, codes in outcome.code:
            found += _wrong_arch(planned, file, codes)
            own = [
                kernel for code in codes if archs.serves(code.arch, planned.arch) for kernel in code.kernels
            ]
            origin = outcome.origin or Origin(file)
            kernels = [Built(file, kernel, _may_be_hollow(planned, kernel), origin) for kernel in own]
            found += [*_empty_kernels(file, kernels), *_unseen(planned.target, own)]
            found += matrix_use.partial_waves(kernels)
            built += kernels
        for file, symbols in outcome.launched:
            found += _missing_kernels(planned, file, symbols, present.get(anywhere(file), present.get(None)))
        for finding in found:
            log_and_rerun = (
                outcome.log_and_rerun()
                if finding.severity == "error" and not (finding.rerun or finding.log)
                else {}
            )
            findings.append(finding.model_copy(update={"archs": [planned.arch], **log_and_rerun}))
    not_run = next((outcome.not_run for outcome in outcomes if outcome.not_run), None)
    is_built = not any(outcome.failed for outcome in outcomes)
    if planned.arch == archs.SPIRV and is_built and not (not_run or planned.host_only or planned.is_run):
        findings.append(Finding.worded(wording.SPIRV_NOT_JUDGED, "warning", archs=[planned.arch]))
    if planned.expect:
        from rocmenv.building import expectations

        findings += expectations.unmet(planned, built, planned.is_whole and is_built and not not_run)
    findings = merge(findings)
    if (
        not built
        and not not_run
        and (rtc := next((f for f in findings if f.code == "runtime-compiled"), None))
    ):
        not_run, rtc.subject = ("skipped", rtc.message), rtc.message
    errors = [finding for finding in findings if finding.severity == "error"]
    has_failed = any(error.code != "not-checked" or not (planned.is_run and not_run) for error in errors)
    status: Status = "failed" if has_failed else not_run[0] if not_run else "passed"
    stubs = sum(1 for each in built if each.kernel.stub)
    return Cell(
        target=planned.target,
        arch=planned.arch,
        status=status,
        kernels=sum(_counted(each, planned.arch) for each in outcomes),
        stubs=stubs,
        cached=all(outcome.cached for outcome in outcomes),
        seconds=round(sum(outcome.seconds for outcome in outcomes), 3),
        reason=not_run[1] if not_run and not has_failed else None,
        log=next((error.log for error in errors if error.log), None),
        rerun=next((error.rerun for error in errors if error.rerun), None),
        host_only=planned.host_only,
        is_run=planned.is_run,
        emulated=planned.emulated,
        is_built=is_built,
        files=planned.files,
        skipped_kernels=[
            f.subject for each in outcomes for f in each.findings if f.code == "kernel-skipped" and f.subject
        ],
        failed_files=_failed_files(planned, outcomes, findings),
        rest=[
            (file, code.rest)
            for each in outcomes
            for file, codes in each.code
            for code in codes
            if code.rest and archs.serves(code.arch, planned.arch)
        ],
        host={each.file: each.host for each in outcomes if each.file and each.host},
        registered={symbol for each in outcomes for _, symbols in each.launched for symbol in symbols},
        tests=next((outcome.tests for outcome in outcomes if outcome.tests), None),
        guessed=[name for outcome in outcomes for name in outcome.guessed],
        built_in=next((outcome.built_in for outcome in outcomes if outcome.built_in), None),
        findings=findings,
        code=built,
    )


def _counted(outcome: Outcome, arch: str) -> int:
    codes = (code for _, each in outcome.code for code in each if archs.serves(code.arch, arch))
    real = sum(not kernel.stub for code in codes for kernel in code.kernels)
    return min(real, 1) if outcome.is_one_kernel else real


def _failed_files(planned: PlannedCell, outcomes: list[Outcome], findings: list[Finding]) -> list[str]:
    """Where it is not known which of them did not build, all."""
    failed = [outcome.file for outcome in outcomes if outcome.failed and outcome.is_build]
    named = {anywhere(os.path.abspath(f.file)) for f in findings if f.file and f.severity == "error"}
    known = [file for file in planned.files if file in failed or file in named]
    return known or (planned.files if failed else [])


def stub_warnings(cells: Sequence[Cell]) -> list[Finding]:
    """One for each target, as a project may have hundreds of stubs on purpose."""
    targets: dict[str, list[tuple[str, Built]]] = {}
    for cell in cells:
        for built in cell.code:
            if built.kernel.stub and not built.may_be_hollow:
                targets.setdefault(cell.target, []).append((cell.arch, built))
    findings = []
    for stubs in targets.values():
        symbols = {built.kernel.symbol: built.kernel for _, built in stubs}
        names = list(dict.fromkeys(kernel.template_name for kernel in symbols.values()))
        _, *others = dict.fromkeys(built.file for _, built in stubs)
        findings.append(
            Finding.worded(
                wording.stub_kernels(names, len(symbols)),
                "warning",
                archs=list(dict.fromkeys(arch for arch, _ in stubs)),
                also=[shown(file) for file in others],
                **stubs[0][1].place(),
            )
        )
    return findings


def _allowed(planned: PlannedCell, bare_name: str | None) -> bool:
    globs = (glob for glob, where in planned.allow_empty.items() if archs.matches(planned.arch, where))
    return any(fnmatchcase(bare_name or "", glob) for glob in globs)


def _may_be_hollow(planned: PlannedCell, kernel: Kernel) -> bool:
    if not (kernel.empty or kernel.stub):
        return False
    return kernel.from_rocm or (bool(planned.allow_empty) and _allowed(planned, kernel.bare_name))


def _foreign_parts(planned: PlannedCell, codes: Sequence[Code]) -> list[Code]:
    """The code of each source that was built for other archs only."""
    served = {code.part for code in codes if archs.serves(code.arch, planned.arch)}
    return [code for code in codes if code.part not in served]


def _wrong_arch(planned: PlannedCell, file: str, codes: Sequence[Code]) -> Iterator[Finding]:
    foreign = _foreign_parts(planned, codes)
    if foreign and len(foreign) == len(codes):
        yield Finding.worded(wording.wrong_arch(planned.target, [c.arch for c in foreign]), file=shown(file))
        return
    lost = [kernel for code in foreign for kernel in code.kernels if not _allowed(planned, kernel.bare_name)]
    if lost or any(code.bitcode for code in foreign):
        which = f"the source of {lost[0].template_name}" if lost else "one of its sources"
        said = wording.wrong_arch(f"part of {planned.target}, {which},", [code.arch for code in foreign])
        yield Finding.worded(said, file=shown(file))


def _present(planned: PlannedCell, outcomes: list[Outcome]) -> dict[str | None, list[str] | None]:
    """The kernels of each file, or None where another finding says why some may be absent.

    After a link, files have no kernels of their own, and all are under the key None.
    """
    if planned.arch == archs.SPIRV or not any(outcome.launched for outcome in outcomes):
        return {}
    is_linked = any(outcome.is_link for outcome in outcomes)
    if is_linked and any(outcome.failed for outcome in outcomes):
        return {}
    found: dict[str | None, list[str] | None] = {}
    for outcome in outcomes:
        for file, codes in outcome.code:
            key = None if is_linked else anywhere(file)
            symbols = found.get(key, [])
            if symbols is None or _foreign_parts(planned, codes):
                found[key] = None
                continue
            own = (code for code in codes if archs.serves(code.arch, planned.arch))
            found[key] = symbols + [kernel.symbol for code in own for kernel in code.kernels]
    return found


def _missing_kernels(
    planned: PlannedCell, file: str, launched: Sequence[str], present: list[str] | None
) -> Iterator[Finding]:
    if present is None or set(launched) <= set(present):
        return
    from rocmenv.binaries import missing

    for absent in missing.find(launched, present):
        if not _allowed(planned, absent.bare_name):
            yield Finding.worded(absent.wording, **place_of_kernel(file, absent.bare_name))


def _unseen(target: str, kernels: list[Kernel]) -> Iterator[Finding]:
    """Why an empty kernel could not be told from a real one."""
    if any(kernel.matrix_ops is None for kernel in kernels):
        yield Finding.worded(wording.NOT_DECODED, "warning")
    if any(kernel.unoptimised and not kernel.from_rocm for kernel in kernels):
        yield Finding(
            code="unoptimised",
            severity="warning",
            message=f"{target} has unoptimised kernels, so an empty one would go unseen",
            fix="build it with -O1 or higher (with CMake: CMAKE_BUILD_TYPE=Release)",
        )


def _empty_kernels(file: str, kernels: list[Built]) -> Iterator[Finding]:
    templates: dict[str, list[Kernel]] = {}
    for _, kernel, may_be_hollow, _ in kernels:
        if kernel.empty and not may_be_hollow:
            templates.setdefault(kernel.template_name, []).append(kernel)
    for template, instances in templates.items():
        first = min(instances, key=lambda kernel: kernel.name)
        said = wording.empty_kernel(first.short_name, first.bare_name, len(instances))
        # Generic code is rightly empty for some types, as when it runs a trivial destructor.
        severity: Severity = "warning" if all(k.runs_a_generic_functor for k in instances) else "error"
        yield Finding.worded(
            said, severity, subject=template, kernel=first.name, **place_of_kernel(file, first.bare_name)
        )
