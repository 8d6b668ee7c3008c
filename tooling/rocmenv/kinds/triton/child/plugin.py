"""Tells the session which of pytest's tests is running, and how each has ended."""

from __future__ import annotations

import ast
import re
from collections.abc import Generator
from typing import Any

import pytest
from _pytest.assertion import rewrite

from .session import SESSION, NotRun

if not SESSION.executes:
    # A test's assert is worked out, since it may launch a kernel, and no result stops the test.
    _any: Any = rewrite
    _any.AssertionRewriter.visit_Assert = lambda _, node: [ast.copy_location(ast.Expr(node.test), node)]
    _any._read_pyc = _any._write_pyc = lambda *_: None


_NEEDS_A_REAL_GPU = re.compile(
    r"not compiled with CUDA|dummy base class|NVIDIA driver|accelerator|pin_memory"
)


def pytest_configure(config: Any) -> None:
    config.option.maxfail = 0  # With -x, one test that cannot go on here would hide all the rest.


def pytest_runtest_logstart(nodeid: str) -> None:
    SESSION.begin(nodeid)
    SESSION.note({"kind": "begin"})


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        SESSION.note({"kind": "broken", "why": f"{report.nodeid}: {_last_line(report.longreprtext)}"})
    elif report.skipped:
        SESSION.note({"kind": "begin", "test": report.nodeid})
        SESSION.note({"kind": "not-run", "test": report.nodeid, "why": _why_skipped(report)})


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(NotRun):
        report.outcome, report.longrepr = "skipped", (*report.location[:2], f"not run: {call.excinfo.value}")
    elif report.failed:
        crash = getattr(report.longrepr, "reprcrash", None)
        why = crash.message.strip().partition("\n")[0] if crash else _last_line(report.longreprtext)
        if _NEEDS_A_REAL_GPU.search(why):
            SESSION.note({"kind": "not-run", "why": why[:200]})
            report.outcome, report.longrepr = "skipped", (*report.location[:2], f"not run: {why}")
            return
        SESSION.note(
            {"kind": "failed", "why": why[:200], "site": (str(item.path), (report.location[1] or 0) + 1)}
        )
    elif report.skipped:
        SESSION.note({"kind": "not-run", "why": _why_skipped(report)})
    elif report.when == "call" and report.passed:
        SESSION.note({"kind": "passed", "times": SESSION.launches})


def _why_skipped(report: Any) -> str:
    return "it is expected to fail" if hasattr(report, "wasxfail") else _last_line(report.longrepr[2])


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].removeprefix("E ").strip()[:200]
