"""`capture` targets: the HIP compiles of any build command, aimed at each arch."""

from rocmenv.building import commands
from rocmenv.building.builder import refused_write
from rocmenv.findings.model import as_warnings
from rocmenv.kinds import artifacts, host_side
from rocmenv.kinds.capture import record
from rocmenv.kinds.context import Context
from rocmenv.kinds.kind import Kind
from rocmenv.kinds.listing import Compile, Listing
from rocmenv.project import flags, globs
from rocmenv.project.config import Command, Target


class Capture(Kind):
    noun = "captured build"

    def compiles(self, target: Target, arch: str, context: Context) -> Listing:
        return listing_of(target.capture or "", target, arch, context)

    def build_host_side(self, listing: Listing) -> host_side.HostSide:
        return host_side.by_command(listing.target.capture or "", listing)


def listing_of(command: Command, target: Target, arch: str, context: Context) -> Listing:
    builder, root = context.builder, context.root
    key = ("capture", repr(command), arch)
    entries, view, made, rerun = context.once(
        key, lambda: record.of(command, arch, context, context.timeout(target))
    )
    listing = Listing(target, arch, context, view, is_complete=made.ok)
    extra = flags.of_target(target, listing.root)
    for entry in entries:
        each = Compile.of(entry, extra if entry.is_hip else [], view)
        if each.source.exists() and not globs.is_excluded(root, each.file, target.exclude):
            # The build may have deleted the folder that it ran the compiler in.
            each = each if each.cwd.is_dir() else each._replace(cwd=listing.root)
            (listing.gpu if entry.is_hip else listing.host).append(each)
    what = f"the capture command of {target.name}"
    if not made.ok:
        failure = commands.failure(builder, "command-failed", what, made, rerun, root)
        listing.problems = as_warnings(failure) if listing.gpu else failure
    elif not listing.gpu:
        fix = 'give it the goal or the switch that builds for AMD, as in capture = "make BACKEND=rocm"; '
        fix += "if it keeps its products outside the project, have it build them again, as `make -B` does"
        finding = artifacts.no_gpu_code(f"{what} compiles no HIP source", fix)
        listing.problems = [finding.model_copy(update=builder.log_and_rerun(made.log, rerun, root))]
    elif made.refused:
        listing.problems = [refused_write(made)]
    return listing
