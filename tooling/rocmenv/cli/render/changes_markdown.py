"""The report of `diff` as Markdown, for a pull request. All text from outside goes in code spans."""

from collections.abc import Iterator

from rocmenv.base.text import code_span, counted
from rocmenv.cli.render import changes
from rocmenv.findings.model import Finding
from rocmenv.jobs.diff.report import DiffReport

TITLE = "### rocmenv diff"
# A comment on GitHub holds 65,536 characters.
_MOST_ROWS, _LONGEST_TEXT = 100, 200


def render(report: DiffReport) -> str:
    return "\n".join(_lines(report)) + "\n"


def _span(text: str) -> str:
    return code_span(text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "...")


def _table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _lines(report: DiffReport) -> Iterator[str]:
    yield from (f"{TITLE} against {_span(report.base)}", "", "| Arch | Verdict | |", "|---|---|---|")
    for each in report.archs:
        verdict = f"**{each.verdict}**" if each.verdict == "regressed" else each.verdict
        details = [changes.verdict_text(report, each), each.reason and _span(each.reason)]
        yield _table_row(_span(each.arch), verdict, "; ".join(filter(None, details)))
    if report.tip or report.paths or report.interrupted:
        yield from ("", changes.scope_text(report, _span))
    if report.host_changed:
        yield from ("", changes.host_text(report, _span))
    if report.base_rocm:
        yield from (
            "",
            f"Built before with {_span(report.base_rocm)}, and now with {_span(report.rocm or '')}.",
        )
    shown = changes.foremost(report.findings)
    if shown or report.fixed:
        yield ""
    yield from (_finding(finding.severity, finding) for finding in shown)
    if len(shown) < len(report.findings):
        yield f"- and {counted(len(report.findings) - len(shown), 'more finding')}"
    yield from (_finding("fixed", finding) for finding in changes.foremost(report.fixed))
    if report.changes:
        yield from ("", "| Arch | Kernel | Change |", "|---|---|---|")
    archs = list(dict.fromkeys(change.arch for change in report.changes))
    for arch in archs:
        rows = changes.rows([change for change in report.changes if change.arch == arch])
        most = max(3, _MOST_ROWS // len(archs))
        for name, instances, change, why in rows[:most]:
            count = f" (worst of {instances:,})" if instances > 1 else ""
            texts = [_span(text.replace("->", "→")) for text in (change, why) if text]
            yield _table_row(_span(arch), _span(name) + count, "<br>".join(texts))
        if rest := sum(row.instances for row in rows[most:]):
            yield _table_row(_span(arch), f"and {counted(rest, 'more kernel')}", "")
    if launched := report.launch_changes:
        yield from ("", "| Arch | Kernel | Launches |", "|---|---|---|")
        for one in launched[:_MOST_ROWS]:
            yield _table_row(
                _span(one.arch), _span(one.short_name), changes.launch_text(one).replace("->", "→")
            )
        if launched[_MOST_ROWS:]:
            yield _table_row("", f"and {counted(len(launched) - _MOST_ROWS, 'more kernel')}", "")
    yield ""


def _finding(label: str, finding: Finding) -> str:
    place = f" at {_span(finding.place)}" if finding.place else ""
    archs = f" on {_span(', '.join(finding.archs))}" if finding.archs else ""
    return f"- **{label}** {code_span(finding.code)}{archs}: {_span(finding.message)}{place}"
