"""Waiting for what the kernel does a moment after it was told to."""

import time


def soon(condition, seconds=2):
    """Whether it comes true in time: a killed process is there until it is next scheduled."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
