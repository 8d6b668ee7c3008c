"""Runs checks together. One that crashes or hangs is reported as that, and the others still run."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from rocmenv.base.errors import UserError
from rocmenv.building.cell import Cell
from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor.check import Check, Context, Outcome

T = TypeVar("T")


class Overdue(Exception):
    """A task is still running at its time limit."""


class Task(Generic[T]):
    """Work in a daemon thread, which cannot keep us from exiting as a pool's thread would."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._started = time.monotonic()
        self._result: list[T] = []
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._result.append(work())
        except BaseException as error:
            self._error = error

    def result(self, limit: float) -> T:
        """What the work returned or raised, within `limit` seconds of its start."""
        self._thread.join(max(0.0, self._started + limit - time.monotonic()))
        if self._thread.is_alive():
            raise Overdue
        if self._error:
            raise self._error
        return self._result[0]


def run(checks: Sequence[Check], context: Context) -> list[Outcome]:
    for model in (Finding, Cell):  # pydantic builds one at its first use, which is not safe from two threads.
        model.model_rebuild()
    tasks = [Task(partial(check.run, context)) for check in checks]
    outcomes = [_outcome(check, task) for check, task in zip(checks, tasks, strict=True)]
    # Checks that share their facts end alike. Each finding names them all, so that these merge into one.
    alike: dict[str, list[str]] = {}
    for check, outcome in zip(checks, outcomes, strict=True):
        alike.setdefault(outcome.summary, []).append(check.id)
    for outcome in outcomes:
        for finding in outcome.findings:
            if finding.code in ("check-crashed", "check-timed-out"):
                finding.message = f"{', '.join(alike[outcome.summary])} {finding.message}"
    return outcomes


def _outcome(check: Check, task: Task[Outcome]) -> Outcome:
    try:
        return task.result(check.timeout)
    except Overdue:
        finding = Finding(
            code="check-timed-out",
            message=f"gave no answer in {check.timeout:g} s",
            fix="run doctor again; if it stays, suspect the GPU driver, a mount or the Nix daemon",
        )
        return Outcome(f"no answer in {check.timeout:g} s", [finding], ended="timed-out")
    except UserError as error:
        return Outcome(error.message.partition("\n")[0], [Finding.of(error)])
    except (Exception, SystemExit) as error:
        if os.environ.get("ROCMENV_DEBUG"):
            import traceback

            traceback.print_exception(error)
        what = f"{type(error).__name__}: {error}"
        finding = Finding(
            code="check-crashed",
            message=f"crashed: {what}",
            fix="this is a bug in rocmenv; run it again with ROCMENV_DEBUG=1 and report the traceback",
        )
        return Outcome(what.partition("\n")[0], [finding], ended="crashed")
