"""The one way in which a built program is started on a GPU."""

from pathlib import Path

from rocmenv.building.builder import Builder, Made

PROBE_SECONDS = 300


def launch(builder: Builder, argv: list[str], cwd: Path, timeout: float, **variables: str) -> Made:
    with builder.store.task_folder() as scratch:
        return builder.run(argv, cwd, timeout, scratch, **variables)
