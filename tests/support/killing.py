"""Runs rocmenv and kills it with SIGKILL just before its Nth change to the file system."""

import sys

from tests.support.project import ROCMENV

_HOOK = """
import os, signal, sys
changes, point = 0, int(sys.argv.pop(1))
def count(event, arguments):
    global changes
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and arguments[0] != os.devnull
    if writes or event in ("os.mkdir", "os.symlink", "os.rename", "os.remove", "os.rmdir"):
        changes += 1
        if changes == point:
            os.kill(os.getpid(), signal.SIGKILL)
        if not point:
            os.write(2, b"change " + event.encode() + b"\\n")
sys.addaudithook(count)
"""


def killed_at(point):
    """The command. At point 0 it is never killed, and lists its changes on stderr."""
    return [sys.executable, "-B", "-P", "-c", _HOOK + ROCMENV[-1], point]


def points(run):
    """Each change of a run at point 0; of a long row of links, only a few."""
    events = [line.split()[1] for line in run.stderr.splitlines() if line.startswith("change ")]
    in_tree = [number for number, event in enumerate(events, 1) if event in ("os.symlink", "os.mkdir")]
    sampled = set(in_tree[:: len(in_tree) // 8 + 1])
    return [number for number in range(1, len(events) + 1) if number not in in_tree or number in sampled]
