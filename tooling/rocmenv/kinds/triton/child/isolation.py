"""Runs functions in forks, which share what was imported, and whose crash or hang harms nothing else."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .messages import Reply


def write(path: Path, value: object) -> None:
    part = path.with_suffix(".part")
    part.write_text(json.dumps(value))
    part.replace(path)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


def _start(function: Callable[[], object]) -> int:
    _flush()
    child = os.fork()
    if child:
        return child
    status = 1
    try:
        function()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        _flush()
        os._exit(status)


def apart(function: Callable[[], object]) -> int:
    """The exit status, which is negative for a signal."""
    if not hasattr(os, "fork"):
        function()
        return 0
    return os.waitstatus_to_exitcode(os.waitpid(_start(function), 0)[1])


def together(functions: Iterable[Callable[[], object]], cores: int) -> None:
    running: set[int] = set()
    for function in functions:
        if not hasattr(os, "fork"):
            function()
            continue
        while len(running) >= cores:
            running.discard(os.wait()[0])
        running.add(_start(function))
    while running:
        running.discard(os.wait()[0])


@contextlib.contextmanager
def watched(log: Path, seconds: float) -> Iterator[None]:
    """Send all output to `log`, and die after `seconds`, even inside the compiler."""
    _flush()
    saved = {number: os.dup(number) for number in (1, 2)}
    with log.open("wb") as file:
        for number in saved:
            os.dup2(file.fileno(), number)
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_REAL, 0)
        _flush()
        for number, original in saved.items():
            os.dup2(original, number)
            os.close(original)


def text_of(log: Path) -> str:
    """A log, without the middle of a long one: Triton prints the whole module when a pass fails."""
    text = log.read_text("utf-8", "replace") if log.exists() else ""
    return text if len(text) < 200_000 else f"{text[:100_000]}\n...\n{text[-100_000:]}"


def death(status: int, log: Path) -> Reply:
    """The answer for a process that gave none."""
    timed_out = hasattr(signal, "SIGALRM") and status == -signal.SIGALRM
    return {"state": "broken", "status": status or 1, "timed_out": timed_out, "log": text_of(log)}
