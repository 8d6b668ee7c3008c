"""The scheduler, with no compiler."""

import signal
import threading
import time

import pytest

from rocmenv.building import schedule
from rocmenv.building.work import Outcome, PlannedCell, Task


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX threads")
def test_a_signal_that_lands_on_a_worker_is_acted_on():
    handled, in_time = threading.Event(), []

    def build():
        time.sleep(0.2)
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
        in_time.append(handled.wait(10))
        return Outcome()

    before = signal.signal(signal.SIGUSR1, lambda *_: handled.set())
    try:
        schedule.run([PlannedCell("code", "gfx1100", [Task(build)])], 1)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert in_time == [True]
