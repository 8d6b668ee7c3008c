"""Prints reports: results on stdout, progress on stderr, colour only on a terminal."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from rocmenv.base.errors import UserError
from rocmenv.base.text import printable
from rocmenv.findings.model import Finding, Report

R = TypeVar("R", bound=Report)
_COLOURS = {"error": "red", "warning": "yellow", "info": "cyan"}
_MOST_PLACES = 5
INTERRUPTED = 130
"""The exit status after Ctrl-C."""


def say(text: str = "", *, err: bool = False) -> None:
    """Print our own text, which may be styled. Pass text from outside through `printable` first."""
    click.echo(text, err=err, color=False if os.environ.get("NO_COLOR") else None)


def note(text: str) -> None:
    """A line of progress."""
    say(wrapped(text, hang="  ", terminal=sys.stderr.isatty()), err=True)


def wrapped(text: str, indent: str = "", hang: str = "", terminal: bool | None = None) -> str:
    """Printable `text`, folded on a terminal. A `command` stays on one line, so that it can be pasted."""
    lines = [printable(line) for line in text.split("\n")]
    if not (sys.stdout.isatty() if terminal is None else terminal):
        return indent + f"\n{hang}".join(lines)
    width, folded = shutil.get_terminal_size().columns, list[str]()
    for line in lines:
        parts = line.split("`")
        parts[1::2] = [part.replace(" ", "\0") for part in parts[1::2]]
        folded += textwrap.wrap(
            "`".join(parts),
            width,
            initial_indent=hang if folded else indent,
            subsequent_indent=hang,
            break_long_words=False,
            break_on_hyphens=False,
        )
    return "\n".join(folded).replace("\0", " ")


def headline(finding: Finding, terminal: bool) -> str:
    """What is wrong, and where."""
    label = f"{finding.severity}[{finding.code}]"
    archs = f" ({', '.join(finding.archs)})" if finding.archs else ""
    head = wrapped(f"{label}: {finding.message}{archs}", hang="  ", terminal=terminal)
    head = click.style(label, fg=_COLOURS[finding.severity], bold=True) + head[len(label) :]
    place = printable("  ".join(filter(None, [finding.place, finding.excerpt])))
    return f"{head}\n  {place}" if place else head


def show_findings(findings: Sequence[Finding], *, err: bool = False, brief: bool = False) -> None:
    """`brief` leaves out a kernel's full name, and the command that runs a compile again."""
    terminal = (sys.stderr if err else sys.stdout).isatty()
    for index, finding in enumerate(findings):
        if index:
            say(err=err)
        say(headline(finding, terminal), err=err)
        places = finding.also[:_MOST_PLACES]
        if len(finding.also) > _MOST_PLACES:
            places.append(f"and {len(finding.also) - _MOST_PLACES} more")
        for title, text in (("also", ", ".join(places)), ("fix", finding.fix)):
            if text:
                say(wrapped(text, f"  {title}: ", "    ", terminal), err=err)
        details = [] if brief else [("rerun", finding.rerun), ("kernel", finding.kernel)]
        for title, text in [("log", finding.log), *details]:
            if text:
                say(f"  {title}: {printable(text)}", err=err)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows as lines with aligned columns. Cells may be styled, and must be printable."""
    widths = [max(len(click.unstyle(cell)) for cell in column) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int) -> str:
        return cell + " " * (width - len(click.unstyle(cell)))

    return ["  ".join(map(padded, row, widths)).rstrip() for row in rows]


def show_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    for line in aligned(rows):
        say(indent + line)


def show_json(report: Report) -> None:
    click.echo(json.dumps(report.model_dump(by_alias=True), indent=2))


def show_error(error: UserError, *, as_json: bool = False) -> None:
    finding = Finding.of(error)
    show_findings([finding], err=True)
    if as_json:
        show_json(Report(ok=False, findings=[finding]))


def finish(report: R, show_text: Callable[[R], None], *, as_json: bool, strict: bool = False) -> int:
    """Settle `report.ok`, print the report, and return the exit status for the command to return."""
    report.ok = report.passes(strict)
    (show_json if as_json else show_text)(report)
    return 0 if report.ok else 1
