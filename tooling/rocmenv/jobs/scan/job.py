"""The scan: portability faults and needed components, from source alone."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pydantic import Field

from rocmenv.findings.model import Finding, Report, merge
from rocmenv.jobs.scan import silence
from rocmenv.project.config import Config, find, load
from rocmenv.project.kinds import kind_of
from rocmenv.project.root import CONFIG_NAME, nearest_with, shown, working_directory
from rocmenv.sources import reach, survey
from rocmenv.sources.faults import guards, judge, unresolved
from rocmenv.sources.files.scope import Scope
from rocmenv.sources.preprocessor.passes import Passes

# One of each current family. Every component supports them, so an arch that nobody asked for raises less.
DEFAULT_ARCHS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1200"]


class ScanReport(Report):
    archs: list[str] = Field(default_factory=list)
    components: dict[str, list[str]] = Field(default_factory=dict)
    files: int = 0
    """Those in the given paths that are of a kind that scan reads."""
    unreached: int = 0
    """The .cu and .cuh files among them that no HIP build reaches, and that were not judged."""
    silenced: int = 0
    hip_sources: list[Path] = Field(default_factory=list, exclude=True)
    """The files that a HIP compiler would be given as they are, with no hipify. Absolute."""
    hipified: bool = Field(default=False, exclude=True)
    """Whether the build passes other sources through hipify."""
    triton: bool = Field(default=False, exclude=True)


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
) -> ScanReport:
    """With no `archs`: the config's, else DEFAULT_ARCHS. With no `paths`: the working directory."""
    accepted = silence.read_baseline(baseline) if baseline and not write_baseline else Counter[silence.Key]()
    scope = Scope(paths or [working_directory()], exclude)
    passes = Passes(archs or (config.archs if config else DEFAULT_ARCHS))
    found = survey.take(scope, config)
    reached = reach.follow(found.roots, found.index, passes)

    # A header outside the given paths counts when a file inside them includes it.
    inside = sum(1 << number for number, root in enumerate(found.roots) if scope.covers(root.source.path))
    pulled_in = {source.path for source, roots in reached.sources.items() if roots & inside}

    @functools.cache
    def wanted(path: str) -> bool:
        return scope.covers(path) or (path in pulled_in and not scope.excludes(path))

    listed = [
        path for path in found.index.files if (kind_of(path) or path in scope.named) and scope.covers(path)
    ]
    judged = {source.path for source in reached.sources}
    report = ScanReport(
        archs=passes.archs,
        components=_components(found, reached, passes, wanted),
        files=len(listed),
        unreached=sum(path.endswith((".cu", ".cuh")) and path not in judged for path in listed),
        hip_sources=sorted(
            {Path(root.source.path) for root in reached.roots if wanted(root.source.path) and root.is_hip}
        ),
        hipified=any(root.hipified for root in reached.roots),
        triton=found.evidence.triton,
    )
    findings = [f for f in _findings(found, reached, passes, scope, config, wanted) if wanted(f.file or "")]
    kept, by_comment = _quoted(findings, found, scope)
    if write_baseline:
        accepted = Counter(key for _, key in kept)
        silence.write_baseline(write_baseline, accepted)
    for finding, key in kept:
        accepted[key] -= 1
        if accepted[key] < 0:
            report.findings.append(finding)
    report.silenced = by_comment + len(kept) - len(report.findings)
    report.findings = merge([*report.findings, *_skipped(scope, wanted)])
    return report


def _findings(
    found: survey.Survey,
    reached: reach.Reach,
    passes: Passes,
    scope: Scope,
    config: Config | None,
    wanted: Callable[[str], bool],
) -> Iterator[Finding]:
    for finding in found.evidence.findings:
        yield (
            finding.model_copy(update={"archs": list(passes.archs)}) if finding.code == "ptx-asm" else finding
        )
    for (source, site), live in reached.sites.items():
        yield from judge.site_findings(site, source, live, passes)
    compat = bool(config and config.cuda_compat)
    for (source, include, hipified), live in reached.external.items():
        if judge.component_of(include, hipified) not in found.own_components:
            yield from judge.include_findings(source, include, hipified, live, passes, compat)
    finder = unresolved.Finder(found.index, str(scope.top))
    for source in found.embedded:
        yield from finder.findings(source) if wanted(source.path) and scope.in_project(source.path) else ()
    headers = [source for source in found.graph.included if not source.embedded and wanted(source.path)]
    yield from guards.findings(headers, found.graph, reached)


def _components(
    found: survey.Survey, reached: reach.Reach, passes: Passes, wanted: Callable[[str], bool]
) -> dict[str, list[str]]:
    needs: dict[str, int] = {}
    for (source, include, hipified), live in reached.external.items():
        if wanted(source.path) and (name := judge.component_of(include, hipified)):
            needs[name] = needs.get(name, 0) | judge.needing(live, passes)
    # Includes say which archs; a build file says only that some arch needs it.
    named = {
        name for source in reached.sources for i in source.includes if (name := judge.component_of(i, False))
    }
    for name, path in found.evidence.components:
        if wanted(path) and name not in named:
            needs[name] = passes.devices
    return {
        name: passes.named(bits)
        for name, bits in sorted(needs.items())
        if bits and name not in found.own_components
    }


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
            finding.file, finding.excerpt = name, key[2] if len(key[2]) <= 100 else key[2][:97] + "..."
            kept.append((finding, key))
    return kept, silenced


def _skipped(scope: Scope, wanted: Callable[[str], bool]) -> Iterator[Finding]:
    for path, why in sorted(scope.unreadable.items()):
        if wanted(os.path.join(path, "") if os.path.isdir(path) else path):
            yield Finding(
                code="file-skipped",
                severity="info",
                message=f"not scanned: {why}",
                fix="fix that, or list it in .rocmenvignore",
                file=shown(path),
            )
