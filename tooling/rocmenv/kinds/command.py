"""`command` targets: the project's own build, judged by its artifacts. Never cached."""

from pathlib import Path

from rocmenv.building import commands
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.kinds import artifacts, clean, host_side
from rocmenv.kinds.context import Context
from rocmenv.kinds.kind import Kind
from rocmenv.kinds.listing import Listing
from rocmenv.project import globs
from rocmenv.project.config import Target
from rocmenv.project.sandbox.sandbox import Sandbox


class OwnCommand(Kind):
    noun = "build command"
    runs_in_parallel = True
    is_opaque = True

    def compiles(self, target: Target, arch: str, context: Context) -> Listing:
        """The command cannot build one file, so it is asked how it would."""
        from rocmenv.kinds.capture.kind import listing_of

        return listing_of(target.command or "", target, arch, context)

    def build_host_side(self, listing: Listing) -> host_side.HostSide:
        return host_side.by_command(listing.target.command or "", listing)

    def build_unlisted(self, target: Target, arch: str, context: Context) -> PlannedCell:
        def build() -> Outcome:
            if not context.tree.is_confined:
                return _build(target, arch, context, None)
            for state in clean.states(context):
                # Every state of the project has the same key, so that no path tells their code apart.
                with context.sandbox("command", changes=state) as sandbox:
                    outcome = _build(target, arch, context, sandbox)
                    cell.view = sandbox.view()._replace(generated=frozenset())
                if not outcome.failed:
                    break
            return outcome

        # The command writes in the project, where two archs would overwrite each other: it takes every core.
        cell = PlannedCell(
            target.name, arch, [Task(build, cores=context.builder.jobs, label=f"building {target.name}")]
        )
        return cell


def _build(target: Target, arch: str, context: Context, sandbox: Sandbox | None) -> Outcome:
    builder, root, timeout = context.builder, context.root, context.timeout(target)
    values = commands.placeholders(builder, arch)

    def matched(pattern: str) -> list[Path]:
        folder = sandbox.view().place(root) if sandbox else root
        return globs.expand(folder, [commands.substitute(pattern, values)], target.exclude)

    before = {_stamp(path) for pattern in target.artifacts for path in matched(pattern)}
    made, rerun = commands.run(builder, target.command or "", root, timeout, values, sandbox)
    if not made.ok:
        what = f"the command of {target.name}"
        return Outcome(commands.failure(builder, "command-failed", what, made, rerun, root))
    built: dict[Path, Path] = {}
    outcome = Outcome()
    for pattern in target.artifacts:
        paths = matched(pattern)
        built |= {path: path for path in paths}
        if not paths:
            message = f'the command of {target.name} made no file that matches "{pattern}"'
            outcome = Outcome([artifacts.no_gpu_code(message, "correct the target's artifacts")])
    if not outcome.failed:
        outcome = artifacts.inspect(builder, built, arch, timeout)
    if not outcome.failed and not any(codes for _, codes in outcome.code):
        message = f"the artifacts of {target.name} hold no GPU code"
        fix = "turn on the build's HIP back end, or name other artifacts"
        outcome = Outcome([artifacts.no_gpu_code(message, fix)])
    if untouched := [path for path in built if _stamp(path) in before]:
        from rocmenv.kinds import stale_artifacts

        outcome.findings = [*outcome.findings, *stale_artifacts.find(root, rerun, untouched, outcome)]
    outcome.log_and_rerun = lambda: builder.log_and_rerun(made.log, rerun, root)
    return outcome


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_ctime_ns
