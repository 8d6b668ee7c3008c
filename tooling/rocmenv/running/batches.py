"""The order in which targets are built and run, so that none overwrites another's programs."""

from collections.abc import Iterator

from rocmenv.building import commands
from rocmenv.kinds.planner import BuildRequest


def batches(requests: list[BuildRequest]) -> Iterator[list[BuildRequest]]:
    """What can be built before any of it is run. A `prepare` or a `command` writes in the project."""
    batch: list[BuildRequest] = []
    for request in requests:
        target = request.target
        parts = [request]
        if commands.names_the_arch(target.prepare) or not all(map(commands.names_the_arch, target.artifacts)):
            parts = [request._replace(archs=[arch]) for arch in request.archs]
        for part in parts if target.run else [request]:
            if (target.prepare or target.command) and any(earlier.target.run for earlier in batch):
                yield batch
                batch = []
            batch.append(part)
    yield batch
