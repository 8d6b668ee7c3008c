"""The scan: portability faults and needed components, from source alone."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import Field

from rocmenv.findings.model import Finding, Report, merge
from rocmenv.gpu import releases
from rocmenv.gpu.releases import Release
from rocmenv.jobs.scan import silence
from rocmenv.project.config import Config, find, load
from rocmenv.project.file_types import kind_of
from rocmenv.project.root import CONFIG_NAME, nearest_with, shown, working_directory
from rocmenv.sources import survey
from rocmenv.sources.cuda_headers import CUDA_SUFFIXES
from rocmenv.sources.faults import guards, judge, unresolved
from rocmenv.sources.files.scope import Scope
from rocmenv.sources.hip_build import HipBuild
from rocmenv.sources.preprocessor.source import Source

# One of each current family. Most components support them, so an arch that nobody asked for raises less.
DEFAULT_ARCHS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1200"]


class ScanReport(Report):
    archs: list[str] = Field(default_factory=list)
    components: dict[str, list[str]] = Field(default_factory=dict)
    files: int = 0
    """Those in the given paths that are of a kind that scan reads."""
    unreached: int = 0
    """The .cu and .cuh files among them that no HIP build reaches, and that were not judged."""
    silenced: int = 0


def config_for(paths: list[Path]) -> Config | None:
    """The config of the project that the first path is in, else of the one that we are in."""
    root = nearest_with(CONFIG_NAME, Path(os.path.realpath(paths[0]))) if paths else None
    return load(root / CONFIG_NAME) if root else find()


def scan(
    paths: list[Path],
    archs: list[str],
    config: Config | None,
    *,
    exclude: Iterable[str] = (),
    baseline: Path | None = None,
    write_baseline: Path | None = None,
    release: Release | None = None,
) -> ScanReport:
    """With no `archs`: the config's, else DEFAULT_ARCHS. With no `paths`: the working directory.

    `release` is that of the ROCm in use, if there is one.
    """
    accepted = silence.read_baseline(baseline) if baseline and not write_baseline else Counter[silence.Key]()
    scope = Scope(paths or [working_directory()], exclude)
    found = survey.take(scope, config)
    build = HipBuild(found, archs or (config.archs if config else DEFAULT_ARCHS), release)
    listed = [
        path for path in found.index.files if (kind_of(path) or path in scope.named) and scope.covers(path)
    ]
    judged = {source.path for source in build.reached.sources}
    report = ScanReport(
        archs=build.passes.archs,
        components=build.components(),
        files=len(listed),
        unreached=len([path for path in listed if path.endswith(CUDA_SUFFIXES) and path not in judged]),
    )
    findings = [finding for finding in _findings(build, config) if build.is_wanted(finding.file or "")]
    if release is None and build.passes.asked_version:
        findings += _only_in_latest(build, config, findings)
    kept, by_comment = _quoted(findings, found, scope)
    if write_baseline:
        accepted = Counter(key for _, key in kept)
        silence.write_baseline(write_baseline, accepted)
    for finding, key in kept:
        accepted[key] -= 1
        if accepted[key] < 0:
            report.findings.append(finding)
    report.silenced = by_comment + len(kept) - len(report.findings)
    report.findings = merge([*report.findings, *_skipped(build)])
    return report


def _findings(build: HipBuild, config: Config | None) -> Iterator[Finding]:
    found, reached, passes = build.survey, build.reached, build.passes
    for finding in found.evidence.findings:
        if finding.code == "ptx-asm":
            finding = finding.model_copy(update={"archs": list(passes.archs)})
        yield finding
    for (source, site), live in reached.sites.items():
        yield from judge.site_findings(site, source, live, passes)
    compat = bool(config and config.cuda_compat)
    for (source, include, hipified), live in reached.external.items():
        if judge.component_of(include, hipified) not in found.own_components:
            yield from judge.include_findings(source, include, hipified, live, passes, compat)
    finder = unresolved.Finder(found.index, str(found.scope.top))
    for source in found.embedded:
        if build.is_wanted(source.path) and found.scope.in_project(source.path):
            yield from finder.findings(source)
    headers = [
        source for source in found.graph.included if not source.embedded and build.is_wanted(source.path)
    ]
    yield from guards.findings(headers, found.graph, reached, _guard_is_silenced)


def _only_in_latest(build: HipBuild, config: Config | None, known: list[Finding]) -> list[Finding]:
    """The faults in code that a test of the version keeps from the catalogue's release."""
    latest = HipBuild(build.survey, build.passes.archs, compiler=releases.LATEST)
    seen = {(finding.code, finding.file, finding.line) for finding in known}
    new, old = releases.shown(releases.LATEST), releases.shown(releases.BASELINE)
    note = f"; ROCm {new} compiles this, and {old} does not"
    return [
        finding.model_copy(update={"message": finding.message + note})
        for finding in _findings(latest, config)
        if (finding.code, finding.file, finding.line) not in seen and latest.is_wanted(finding.file or "")
    ]


def _guard_is_silenced(header: Source) -> bool:
    """The comment may stand in any of the headers, not only in the one that the finding points at."""
    assert header.guard
    return silence.by_comment("guard-collision", header.text.split("\n"), header.line(header.guard.start))


def _quoted(
    findings: list[Finding], found: survey.Survey, scope: Scope
) -> tuple[list[tuple[Finding, silence.Key]], int]:
    """The findings that no comment silences, in source order and with keys; and the others' count."""
    kept, silenced = [], 0
    path, name, lines = "", "", [""]
    seen: set[tuple[str, int, str, str]] = set()
    for finding in sorted(findings, key=lambda f: (f.file, f.line, f.severity)):
        if finding.file and finding.file != path:
            path, name = finding.file, shown(finding.file)
            lines = (found.index.text(path) or "").split("\n")
        line = min(finding.line or 1, len(lines))
        place = (path, line, finding.code, finding.subject or finding.message)
        if place in seen:
            continue
        seen.add(place)
        if silence.by_comment(finding.code, lines, line):
            silenced += 1
        else:
            key = silence.key(finding.code, scope.relative(path), lines, line)
            _, _, text = key
            finding.file = name
            finding.excerpt = text if len(text) <= 100 else text[:97] + "..."
            kept.append((finding, key))
    return kept, silenced


def _skipped(build: HipBuild) -> Iterator[Finding]:
    for path, why in sorted(build.survey.scope.unreadable.items()):
        if build.is_wanted(os.path.join(path, "") if os.path.isdir(path) else path):
            yield Finding(
                code="file-skipped",
                severity="info",
                message=f"not scanned: {why}",
                fix="fix that, or list it in .rocmenvignore",
                file=shown(path),
            )
