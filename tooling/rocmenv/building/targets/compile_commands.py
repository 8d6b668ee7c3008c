"""`compile_commands` targets: each HIP entry with its own flags, aimed at each arch."""

from rocmenv.base.errors import UserError
from rocmenv.building.targets import files
from rocmenv.building.targets.order import Order
from rocmenv.building.work import Outcome, PlannedCell, settled
from rocmenv.project import build_folders, compile_commands, flags


def plan(order: Order) -> list[PlannedCell]:
    compiler, target, root, _, _ = order
    path = compile_commands.path_of(target, root)
    sources, extra = [], flags.of_target(target, root)
    for entry in compile_commands.hip_entries(path, target, root):
        words = list(flags.portable([*entry.words, *extra]))
        words = flags.optimised_by_default(words) if "hipcc" in entry.compiler else words
        sources.append(files.Source(entry.source, tuple(words), entry.cwd))
    if not sources:
        raise UserError(
            "target-invalid",
            f'"{target.compile_commands}" has no HIP entry: none has a .hip file, -x hip or hipcc',
            "configure the project with its HIP back end on",
            subject=target.compile_commands,
        )
    cells = files.cells(order, sources)
    # Its include paths would bring back a component that this shell has replaced or dropped.
    toolchain = compiler.builder.toolchain
    if stale := build_folders.staleness(path.resolve().parent, toolchain.root if toolchain.shell else None):
        warning = settled(Outcome([stale]))
        for cell in cells:
            cell.tasks.append(warning)
    return cells
