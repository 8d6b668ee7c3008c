"""The one way in which a built program is started on a GPU."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import process
from rocmenv.building import commands
from rocmenv.building.builder import MOST_LOG_BYTES, Builder, ToolResult
from rocmenv.running.runners import Call, Runner

# Time for srun to cancel its job, or for a container to stop.
_GRACE_SECONDS = 10
_SHORT = "/tmp" if os.access("/tmp", os.W_OK) else None
# Under the emulator, the runtime says this at the end of every program.
_NOISE = re.compile(r"(?m)^.*Resource leak detected by SharedSignalPool.*\n?")
# What the runtime, the emulator, make and CTest say around a program's own output.
_OF_OTHERS = re.compile(r":\d:\S+ *: *\d+ *:|\[rocjitsu\]|\S*make\S*: | *Start +\d+: | *\d+/\d+ Test +#|\s*$")
_CTEST_SUMMARY = re.compile(r"(?ms)^\d+% tests passed.*")


def last_words(log: str) -> str | None:
    """The last line that a program has printed itself."""
    lines = reversed(_CTEST_SUMMARY.sub("", log).splitlines())
    return next((line.strip()[:200] for line in lines if not _OF_OTHERS.match(line)), None)


class Started(NamedTuple):
    made: ToolResult
    rerun: str


def start_program(
    builder: Builder,
    runner: Runner,
    argv: list[str],
    cwd: Path,
    timeout: float,
    variables: Mapping[str, str],
    prelude: Sequence[str] = (),
) -> Started:
    """`prelude` goes between the runner and `argv`, and is left out of the line that runs it again."""
    env = builder.toolchain.env
    # At this level the runtime says why it aborts, and nothing else.
    call = Call(argv, {"AMD_LOG_LEVEL": env.get("AMD_LOG_LEVEL", "1"), **variables}, cwd, env)
    typed = runner.wrap(call, None)
    call = call._replace(argv=[*prelude, *argv])
    # A runner may bind a socket in its folder, and the path of one holds 107 bytes.
    with builder.store.work.task_folder() as scratch, tempfile.TemporaryDirectory(dir=_SHORT) as own:
        call = runner.wrap(call, Path(own))
        result = process.run(
            call.argv,
            cwd=cwd,
            env={**call.env, "TMPDIR": str(scratch), "LC_MESSAGES": "C", **call.variables},
            timeout=timeout,
            merge_stderr=True,
            most_bytes=MOST_LOG_BYTES,
            grace=_GRACE_SECONDS,
        )
    made = ToolResult(result.status, _NOISE.sub("", result.output), result.timed_out)
    return Started(made, commands.as_typed(typed.argv, typed.variables))
