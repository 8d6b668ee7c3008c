"""`compile_commands` targets: each HIP entry with its own flags, aimed at each arch."""

import os
import re
from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.building.targets import compiles
from rocmenv.building.targets.order import Order
from rocmenv.building.work import Outcome, PlannedCell, settled
from rocmenv.project import build_folders, compile_commands, flags, revisions
from rocmenv.project.compile_commands import Entry


def plan(order: Order) -> list[PlannedCell]:
    target, root = order.target, order.root
    path = compile_commands.path_of(target, root)
    if order.exported_from and not path.exists():
        # It is a product of the build, which git does not hold.
        path = compile_commands.path_of(target, order.exported_from)
    entries = compile_commands.hip_entries(path, target, order.exported_from or root)
    if order.exported_from:
        top = revisions.top_of(order.exported_from)
        old_top = Path(os.path.normpath(root / os.path.relpath(top, order.exported_from)))
        entries = [moved for entry in entries if (moved := _moved(entry, top, old_top))]
    extra = flags.of_target(target, root)
    sources = [compiles.of_entry(entry, extra) for entry in entries]
    if not sources:
        raise UserError(
            "target-invalid",
            f'"{target.compile_commands}" has no HIP entry: none has a .hip file, -x hip or hipcc',
            "configure the project with its HIP back end on",
            subject=target.compile_commands,
        )
    cells = compiles.cells(order, sources)
    # Its include paths would bring back a component that this shell has replaced or dropped.
    toolchain = order.builder.toolchain
    if stale := build_folders.staleness(path.resolve().parent, toolchain.root if toolchain.shell else None):
        warning = settled(Outcome([stale]))
        for cell in cells:
            cell.tasks.append(warning)
    return cells


def plan_host_file(order: Order) -> list[PlannedCell]:
    path = compile_commands.path_of(order.target, order.root)
    entries = compile_commands.read(path) if path.exists() else []
    sources = [compiles.of_entry(entry, []) for entry in entries if order.is_host_file(entry.source)]
    return compiles.cells(order, [compiles.of_host_file(order, source) for source in sources])


def _moved(entry: Entry, project: Path, revision: Path) -> Entry | None:
    """`entry`, aimed at an earlier revision's files. What the build generated stays where it is."""

    def move(path: str) -> str:
        moved = revision / os.path.relpath(path, project)
        return os.path.normpath(moved) if Path(path).is_relative_to(project) and moved.exists() else path

    source = Path(move(str(entry.source)))
    is_generated = source.is_relative_to(entry.cwd) and move(str(entry.cwd)) == str(entry.cwd)
    if source.is_relative_to(project) and not source.is_relative_to(revision) and not is_generated:
        return None  # That revision did not have it.
    inside = re.compile(re.escape(str(project)) + r"(?:/.*)?$")
    words = [inside.sub(lambda found: move(found[0]), word) for word in entry.words]
    return entry._replace(source=source, cwd=Path(move(str(entry.cwd))), words=words)
