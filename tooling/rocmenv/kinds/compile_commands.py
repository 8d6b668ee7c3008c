"""`compile_commands` targets: each HIP entry with its own flags, aimed at each arch."""

from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.kinds.context import Context
from rocmenv.kinds.kind import Kind
from rocmenv.kinds.listing import Compile, Listing
from rocmenv.project import build_folders, compile_commands, flags, git, globs
from rocmenv.project.config import Target
from rocmenv.project.file_types import is_a_build_file
from rocmenv.project.root import shown


class CompileCommands(Kind):
    noun = "list of compile commands"

    def compiles(self, target: Target, arch: str, context: Context) -> Listing:
        listing = Listing(target, arch, context, context.view)
        path = compile_commands.path_of(target, listing.root)
        if context.tree.changes:
            path, listing.doubt = _of_a_revision(path, target, context)
        extra = flags.of_target(target, listing.root)
        for entry in context.once(("entries", path), lambda: compile_commands.read(path)):
            each = Compile.of(entry, extra if entry.is_hip else [], listing.view)
            # The list may be today's, and an earlier revision need not have the file.
            is_later = not context.tree.changes.deleted.isdisjoint(map(str, (each.file, *each.file.parents)))
            if not (is_later or globs.is_excluded(context.root, each.file, target.exclude)):
                (listing.gpu if entry.is_hip else listing.host).append(each)
        if not listing.gpu:
            listing.invalid = UserError(
                "target-invalid",
                f'"{target.compile_commands}" has no HIP entry: none has a .hip file, -x hip or hipcc',
                "configure the project with its HIP back end on",
                subject=target.compile_commands,
            )
        # Its include paths would bring back a component that this shell has replaced or dropped.
        toolchain, folder = context.builder.toolchain, Path(path).resolve().parent
        if stale := build_folders.staleness(folder, toolchain.root if toolchain.shell else None):
            listing.problems.append(stale)
        return listing


def _of_a_revision(path: Path, target: Target, context: Context) -> tuple[Path, str | None]:
    """The list is most often a product of today's build, which git does not hold."""
    todays, changes = compile_commands.path_of(target, context.root), context.tree.changes
    if target.prepare or git.list_files(context.root, "--", str(todays)):
        return path if path.exists() else todays, None
    changed = sorted(filter(is_a_build_file, (*changes.written, *changes.deleted)))
    doubt = (
        f"{shown(changed[0])} has changed, and {shown(todays)} has only today's flags" if changed else None
    )
    return todays, doubt and f"{doubt}: have the target's `prepare` write it"
