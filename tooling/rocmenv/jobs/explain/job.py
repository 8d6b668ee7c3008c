"""Finds the causes in a log, and points at the log's own lines."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from rocmenv.causes import macros
from rocmenv.causes.first_error import first_error
from rocmenv.causes.known import RULES, settle
from rocmenv.causes.local_context import LocalContext
from rocmenv.causes.log_match import LogMatch
from rocmenv.causes.rules.waves import WARP_SIZE
from rocmenv.causes.search import Occurrence, Search, windows
from rocmenv.findings.model import Finding, Model, Report, as_warnings
from rocmenv.jobs.explain.reader import CutShortError
from rocmenv.toolchain.advice import Advice

_MOST_PLACES, _MOST_PER_CODE = 50, 20


class LogLine(Model):
    line: int
    text: str


class ExplainReport(Report):
    log: str
    first_error: LogLine | None = None
    """Given when no known cause is an error. It is a place to start reading, not a verdict."""
    omitted: int = 0
    """Causes left out because so many others have their code."""


def explain(chunks: Iterable[str], name: str, advice: Advice) -> ExplainReport:
    context = LocalContext(advice)
    search = Search(RULES, context)
    occurrences: list[Occurrence] = []
    cuts: list[CutShortError] = []
    first = None
    for window in windows(_until_cut(chunks, cuts)):
        occurrences += search.occurrences(window)
        if first is None and (match := first_error(window, context)):
            first = LogLine(line=window.line_at(match.match.start()), text=match.excerpt)
            occurrences += _from_source(match, first.line)
    report = ExplainReport(log=name)
    counts: Counter[str] = Counter()
    for finding in _findings(settle(occurrences), name):
        counts[finding.code] += 1
        if counts[finding.code] <= _MOST_PER_CODE:
            report.findings.append(finding)
        else:
            report.omitted += 1
    if not any(finding.severity == "error" for finding in report.findings):
        report.first_error = first
    if cuts and not report.findings and first is None:
        raise cuts[0]
    report.findings += as_warnings(Finding.of(cut) for cut in cuts)
    return report


def _from_source(match: LogMatch, line: int) -> list[Occurrence]:
    """The one cause that leaves no trace in a log. It is found if the source is on this machine."""
    place = match.diagnostic.place
    if place is None or not place.source:
        return []
    file = Path(place.file)
    if not (macros.blames_warp_size(match.line, place.source, file) and macros.has_line(file, place.source)):
        return []
    return [Occurrence(WARP_SIZE, line, match.excerpt, place, tuple(match.compiled_for))]


def _until_cut(chunks: Iterable[str], cuts: list[CutShortError]) -> Iterator[str]:
    """The part of a log that is there is still worth searching."""
    try:
        yield from chunks
    except CutShortError as cut:
        cuts.append(cut)


def _findings(occurrences: list[Occurrence], name: str) -> list[Finding]:
    """One for each cause, at the first line that shows it."""
    found: dict[tuple[str, str], Finding] = {}
    for occurrence in occurrences:
        cause = occurrence.cause
        finding = found.get((cause.code, cause.message))
        if finding is None:
            finding = found[cause.code, cause.message] = Finding(
                code=cause.code,
                severity=cause.severity,
                message=cause.message,
                fix=cause.fix,
                file=name,
                line=occurrence.line,
                excerpt=occurrence.excerpt,
            )
        finding.archs += [arch for arch in occurrence.archs if arch not in finding.archs]
        if (
            occurrence.place
            and str(occurrence.place) not in finding.also
            and len(finding.also) < _MOST_PLACES
        ):
            finding.also.append(str(occurrence.place))
    return list(found.values())
