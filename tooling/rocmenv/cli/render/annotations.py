"""Findings as GitHub Actions annotations."""

import os
from collections.abc import Iterable
from pathlib import Path

from rocmenv.base.text import printable
from rocmenv.cli.render.output import say
from rocmenv.findings.model import Finding

_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}
_SHOWN_OF_EACH_LEVEL = 10


def _data(text: str) -> str:
    return "%0A".join(printable(line).replace("%", "%25") for line in text.split("\n"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def annotation(finding: Finding) -> str:
    properties = {}
    if finding.file:
        # GitHub wants a path from the top of the checkout.
        top = Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd())
        file = Path(os.path.abspath(finding.file))
        properties["file"] = file.relative_to(top).as_posix() if file.is_relative_to(top) else finding.file
    if finding.file and finding.line:
        properties["line"] = str(finding.line)
    properties["title"] = f"{finding.code} ({' '.join(finding.archs)})" if finding.archs else finding.code
    listed = ",".join(f"{name}={_property(value)}" for name, value in properties.items())
    text = f"{finding.message}\nfix: {finding.fix}" if finding.fix else finding.message
    return f"::{_LEVELS[finding.severity]} {listed}::{_data(text)}"


def show(findings: Iterable[Finding], *, err: bool) -> None:
    """GitHub drops all but ten of each level in silence, so the tenth says how many more there are."""
    if not os.environ.get("GITHUB_ACTIONS"):
        return
    levels: dict[str, list[str]] = {}
    for finding in findings:
        levels.setdefault(_LEVELS[finding.severity], []).append(annotation(finding))
    for level, lines in levels.items():
        if len(lines) > _SHOWN_OF_EACH_LEVEL:
            more = len(lines) - _SHOWN_OF_EACH_LEVEL + 1
            lines.insert(
                _SHOWN_OF_EACH_LEVEL - 1, f"::{level} title=rocmenv::{more} more are in the step's log"
            )
        for line in lines:
            say(line, err=err)
