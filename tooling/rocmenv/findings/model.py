"""Findings and reports: the models behind both the text and the JSON of every command."""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from rocmenv.base.errors import UserError
from rocmenv.findings.codes import CODES
from rocmenv.findings.wording import Wording

Severity = Literal["error", "warning", "info"]
# The names of build folders, and line numbers.
_INCIDENTAL = re.compile(r"\b[0-9a-f]{32}\b|(?<=\w):\d+\b")
_RANK = {"error": 0, "warning": 1, "info": 2}


class Model(BaseModel):
    # Deferred, so that a command pays at start-up only for the models that it uses.
    model_config = ConfigDict(defer_build=True)


class Facts(NamedTuple):
    """What code may need to know of a finding. Its message and its fix are for people alone."""

    component: str | None = None
    """The part of ROCm that is missing."""
    package: str | None = None
    """The package of nixpkgs that has what is missing."""
    header: str | None = None
    """The header that was not found."""
    module: str | None = None
    """The Python module that was not found."""
    quoted: str = ""
    """The tool's own words, for an error that no rule knows."""
    inside: str | None = None
    """The name of the installed header that the error is in."""
    cases: frozenset[str] = frozenset()
    """For one that sums up several faults: a name for each, which no moved line changes."""
    is_unexplained: bool = False
    """There is no advice but to read the log."""


class Finding(Model):
    code: str
    severity: Severity = "error"
    message: str
    """What is wrong. It names no arch that `archs` lists, so that equal causes merge."""
    fix: str | None = None
    file: str | None = None
    line: int | None = None
    archs: list[str] = Field(default_factory=list)
    excerpt: str | None = None
    """The text at `file` and `line`."""
    also: list[str] = Field(default_factory=list)
    """Other places with the same cause."""
    log: str | None = None
    rerun: str | None = None
    kernel: str | None = None
    """The full name of the kernel that the message names in short."""
    subject: str | None = Field(default=None, exclude=True)
    """The header, name or reason that the message is about, for code that needs to know."""

    facts: Facts = Field(default=Facts(), exclude=True)

    @classmethod
    def of(cls, error: UserError) -> "Finding":
        return cls(code=error.code, message=error.message, fix=error.fix, file=error.file, line=error.line)

    @classmethod
    def worded(cls, wording: Wording, severity: Severity = "error", **fields: Any) -> "Finding":
        return cls(code=wording.code, severity=severity, message=wording.message, fix=wording.fix, **fields)

    @property
    def cause(self) -> tuple[str, str]:
        """Equal for two findings of one cause, wherever they were built and whatever their lines."""
        return self.code, _INCIDENTAL.sub("", self.message)

    @property
    def place(self) -> str | None:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file


class Report(Model):
    schema_version: int = Field(default=1, serialization_alias="schema")
    ok: bool = True
    findings: list[Finding] = Field(default_factory=list)

    def has_skips(self) -> bool:
        """Whether something asked for was not checked, which --strict counts as a failure."""
        return any(CODES[finding.code].means_unchecked for finding in self.findings)

    def passes(self, strict: bool) -> bool:
        failing = ("error", "warning") if strict else ("error",)
        return not any(f.severity in failing for f in self.findings) and not (strict and self.has_skips())


def as_warnings(findings: Iterable[Finding]) -> list[Finding]:
    return [finding.model_copy(update={"severity": "warning"}) for finding in findings]


def merge(findings: Iterable[Finding]) -> list[Finding]:
    """One finding per cause, with all its archs; errors first, otherwise in the order given."""
    merged: dict[tuple[object, ...], Finding] = {}
    for finding in findings:
        place = None if CODES[finding.code].has_one_fix else finding.place
        key = (finding.code, finding.severity, finding.message, place)
        first = merged.get(key)
        if first is None:
            merged[key] = finding.model_copy(deep=True)
            continue
        first.archs += [arch for arch in finding.archs if arch not in first.archs]
        others = [finding.place, *finding.also]
        first.also += [p for p in others if p and p != first.place and p not in first.also]
    return worst_first(merged.values())


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _RANK[finding.severity])
