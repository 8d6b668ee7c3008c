"""Waiting for what the kernel does a moment after it was told to."""

import time


def soon(condition):
    """Whether it comes true within 2 seconds: a killed process is there until it is next scheduled."""
    deadline = time.monotonic() + 2
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
