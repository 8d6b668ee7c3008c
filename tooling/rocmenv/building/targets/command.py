"""`command` targets: the project's own build, judged by its artifacts. Never cached."""

from pathlib import Path

from rocmenv.building import commands
from rocmenv.building.builder import Builder
from rocmenv.building.targets import artifacts
from rocmenv.building.targets.order import Order
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.project import globs
from rocmenv.project.config import Target


def plan(order: Order) -> list[PlannedCell]:
    builder, target, root, archs = order.builder, order.target, order.root, order.archs
    if order.only is not None:
        # The command cannot build one file, so it is asked how it would.
        from rocmenv.building.targets import capture

        return capture.plan(
            order._replace(target=target.model_copy(update={"capture": target.command, "command": None}))
        )

    # The command writes in the project, where two archs would overwrite each other: it takes every core.
    def task(arch: str) -> Task:
        return Task(lambda: _build(builder, target, root, arch), cores=builder.jobs)

    return [PlannedCell(target.name, arch, [task(arch)], target.allow_empty) for arch in archs]


def _build(builder: Builder, target: Target, root: Path, arch: str) -> Outcome:
    values, timeout = commands.placeholders(builder, arch), builder.timeout(target.timeout)
    patterns = [commands.substitute(pattern, values) for pattern in target.artifacts]
    before = {path: _stamp(path) for path in globs.expand(root, patterns, target.exclude)}
    made, rerun = commands.run(builder, target.command or "", root, timeout, values)
    if not made.ok:
        return Outcome(
            commands.failure(builder, "command-failed", f"the command of {target.name}", made, rerun, root)
        )
    built: dict[Path, Path] = {}
    outcome = Outcome()
    for pattern in target.artifacts:
        paths = globs.expand(root, [commands.substitute(pattern, values)], target.exclude)
        built |= {path: path for path in paths}
        if not paths:
            message = f'the command of {target.name} made no file that matches "{pattern}"'
            outcome = Outcome([artifacts.no_gpu_code(message, "correct the target's artifacts")])
    if not outcome.failed:
        outcome = artifacts.inspect(builder, built, arch, timeout)
    if not outcome.failed and not any(codes for _, codes in outcome.code):
        message = f"the artifacts of {target.name} hold no GPU code"
        outcome = Outcome(
            [artifacts.no_gpu_code(message, "turn on the build's HIP back end, or name other artifacts")]
        )
    if untouched := [path for path in built if before.get(path) == _stamp(path)]:
        from rocmenv.building.targets import stale_artifacts

        outcome.findings = [*outcome.findings, *stale_artifacts.find(root, untouched, outcome)]
    outcome.receipt = lambda: builder.receipt(made.log, rerun, root)
    return outcome


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_ctime_ns
