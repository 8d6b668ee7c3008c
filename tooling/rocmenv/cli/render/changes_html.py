"""The report of `diff` as one page that needs no other file. All text from outside is escaped."""

import base64
import gzip
import hashlib
import html
import json
from collections.abc import Iterator

from rocmenv.base.paths import DATA
from rocmenv.base.text import counted, printable
from rocmenv.cli.render import changes
from rocmenv.findings.model import Finding
from rocmenv.jobs.diff.listings import Line, Source
from rocmenv.jobs.diff.regressions import spill_places
from rocmenv.jobs.diff.report import Change, DiffReport

START = '<!doctype html>\n<meta name="generator" content="rocmenv diff">'
# A browser opens this much in a second or two.
_MOST_LISTING_BYTES = 40 << 20
_KINDS = {"same": 0, "registers": 1, "differs": 2}


def render(report: DiffReport) -> str:
    style, script = ((DATA / "page" / name).read_text("utf-8") for name in ("diff.css", "diff.js"))
    policy = f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'"
    head = [
        START,
        '<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        _tag("title", f"rocmenv diff against {report.base}"),
        f"<style>{style}</style>",
    ]
    return "\n".join([*head, *_summary(report), *_archs(report), f"<script>{script}</script></html>", ""])


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _tag(name: str, text: object, css: str = "") -> str:
    attribute = f' class="{css}"' if css else ""
    return f"<{name}{attribute}>{html.escape(printable(str(text)))}</{name}>"


def _summary(report: DiffReport) -> Iterator[str]:
    yield from ("<h1>rocmenv diff</h1>", _tag("p", changes.scope_text(report)), "<table>")
    for each in report.archs:
        details = "; ".join(filter(None, [changes.verdict_text(report, each), each.reason]))
        yield f"<tr>{_tag('th', each.arch)}{_tag('td', each.verdict, each.verdict)}{_tag('td', details)}"
    yield "</table>"
    if report.host_changed:
        yield _tag("p", changes.host_text(report))
    if report.base_rocm:
        yield _tag("p", f"Built before with {report.base_rocm}, and now with {report.rocm}.")
    for change in report.other_changes:
        yield _tag(
            "p", f"{change.file}: GPU code or data that no kernel is seen to use has changed ({change.arch})"
        )
    shown = changes.foremost(report.findings)
    others = [finding for finding in report.findings if not any(finding is each for each in shown)]
    yield from (_finding(finding.severity, finding) for finding in shown)
    if others or report.fixed:
        title = [counted(len(others), "more finding")] * bool(others) + [f"{len(report.fixed)} fixed"] * bool(
            report.fixed
        )
        yield f"<details>{_tag('summary', ', '.join(title))}"
        yield from (_finding(finding.severity, finding) for finding in others)
        yield from (_finding("fixed", finding) for finding in report.fixed)
        yield "</details>"


def _finding(label: str, finding: Finding) -> str:
    archs = f" ({', '.join(finding.archs)})" if finding.archs else ""
    notes = [_tag("div", text, "quiet") for text in (finding.place, finding.fix) if text]
    head = _tag("b", f"{label}[{finding.code}] ", label) + _tag("span", finding.message + archs)
    return f'<div class="finding">{head}{"".join(notes)}</div>'


def _archs(report: DiffReport) -> Iterator[str]:
    if report.changes:
        yield '<input id="filter" type="search" placeholder="Filter by kernel or file" aria-label="Filter">'
    worst_first = sorted(report.changes, key=changes.weight, reverse=True)
    listings, room = {}, _MOST_LISTING_BYTES
    for change in worst_first:
        if change.rows and room > 0:
            listings[id(change)] = _packed(change)
            room -= len(listings[id(change)])
    for each in report.archs:
        own = [change for change in worst_first if change.arch == each.arch]
        launched = [change for change in report.launch_changes or () if change.arch == each.arch]
        if own or launched:
            yield f"<section>{_tag('h2', each.arch)}"
            yield from (_kernel(change, listings.get(id(change))) for change in own)
            for one in launched:
                yield f'<details class="kernel"><summary>{_tag("code", one.short_name)}'
                yield f"{_tag('span', 'launches: ' + changes.launch_text(one), 'quiet')}</summary>"
                yield f"{_tag('p', changes.launch_text(one, None))}</details>"
            yield "</section>"


def _kernel(change: Change, listing: str | None) -> str:
    title = _tag("code", change.short_name) + _tag(
        "span", changes.summary(change), "error" if change.harm else "quiet"
    )
    notes = [f"{change.kernel}, in {change.target}", changes.place(change)]
    notes += [spill_places(change.spill_lines)] if change.spill_lines else []
    if listing is None:
        notes.append(f"Its code is not in this page: use --isa {change.template.rpartition('::')[2]}")
    holder = f'<div class="listing" data-rows="{listing}"></div>' if listing else ""
    body = "".join(_tag("p", note, "quiet") for note in notes) + _figures(change) + holder
    return f'<details class="kernel"><summary>{title}</summary>{body}</details>'


def _figures(change: Change) -> str:
    names = {name: title for name, title in changes.FIGURES.items() if name != "matrix_ops"}
    rows = [
        f'<tr><td><th colspan="{len(names)}">Resources<th colspan="{len(changes.CLASSES)}">Instructions',
        "<tr><td>" + "".join(f"<th>{title}" for title in (*names.values(), *changes.CLASSES.values())),
    ]
    was: list[int | None] = []
    for side, figures in (("before", change.before), ("after", change.after)):
        if figures:
            now = [
                *(getattr(figures, name) for name in names),
                *map(figures.instructions.get, changes.CLASSES),
            ]
            marks = ['<td class="moved">' if a != b else "<td>" for a, b in zip(was or now, now, strict=True)]
            texts = ["" if value is None else f"{value:,}" for value in now]
            rows.append(f"<tr><th>{side}" + "".join(map(str.__add__, marks, texts)))
            was = now
    return f'<table class="figures">{"".join(rows)}</table>'


def _packed(change: Change) -> str:
    """The script unpacks it when the kernel is opened."""
    sources: dict[Source | None, int] = {None: 0}

    def side(line: Line | None) -> tuple[str | None, int]:
        return (line.text.strip(), sources.setdefault(line.source, len(sources))) if line else (None, 0)

    rows = [(_KINDS[row.kind], *side(row.before), *side(row.after)) for row in change.rows]
    texts = [printable("  ".join(source)) if source else "" for source in sources]
    return base64.b64encode(gzip.compress(json.dumps([texts, rows]).encode(), 6, mtime=0)).decode()
