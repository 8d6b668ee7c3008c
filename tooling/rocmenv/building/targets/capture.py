"""`capture` targets: the HIP compiles of any build command, aimed at each arch."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from rocmenv.building import commands
from rocmenv.building.targets import artifacts, compiles
from rocmenv.building.targets.order import Order
from rocmenv.building.targets.recording import record
from rocmenv.building.targets.recording.record import Record
from rocmenv.building.work import Outcome, PlannedCell, settled
from rocmenv.findings.model import Finding, as_warnings
from rocmenv.project import copies, flags, globs
from rocmenv.project.compile_commands import Entry


def plan(order: Order) -> list[PlannedCell]:
    target = order.target
    records = _records(order)
    sources = {arch: _sources(order, recorded) for arch, recorded in records.items()}
    cells = compiles.cells_by_arch(order, {arch: found for arch, found in sources.items() if found})
    for cell in cells:
        if not records[cell.arch].made.ok:
            # It may have stopped before it came to every compile.
            cell.tasks.append(settled(Outcome(as_warnings(_failure(order, records[cell.arch])))))
    for arch in order.archs:
        if not sources[arch] and order.only is None:
            cells.append(PlannedCell(target.name, arch, [settled(_nothing(order, records[arch]))]))
    return cells


def plan_host_file(order: Order) -> list[PlannedCell]:
    sources = {}
    for arch, recorded in _records(order).items():
        named = [source for source in _sources(order, recorded, hip=False) if order.is_host_file(source.path)]
        sources[arch] = [compiles.of_host_file(order, source) for source in named]
    return compiles.cells_by_arch(order, sources)


class Survey(NamedTuple):
    hip: list[compiles.Source]
    host: list[compiles.Source]
    failure: list[Finding]


def survey(order: Order) -> Survey:
    """What the command compiles for the order's first arch."""
    recorded = _record(order, order.archs[0])
    failure = [] if recorded.made.ok else _failure(order, recorded)
    return Survey(_sources(order, recorded), _sources(order, recorded, hip=False), failure)


def _records(order: Order) -> dict[str, Record]:
    for_each_arch = commands.names_the_arch(order.target.capture)
    return {arch: _record(order, arch if for_each_arch else order.archs[0]) for arch in order.archs}


def _record(order: Order, arch: str) -> Record:
    key = f"capture {order.root} {arch} {order.target.capture}"
    if key not in order.compiler.asked:
        command = order.target.capture or ""
        order.compiler.asked[key] = record.of(order.builder, command, order.root, arch, order.timeout)
    recorded: Record = order.compiler.asked[key]
    return recorded


def _failure(order: Order, recorded: Record) -> list[Finding]:
    what = f"the capture command of {order.target.name}"
    return commands.failure(order.builder, "command-failed", what, recorded.made, recorded.rerun, order.root)


def _nothing(order: Order, recorded: Record) -> Outcome:
    if not recorded.made.ok:
        return Outcome(_failure(order, recorded))
    message = f"the capture command of {order.target.name} compiles no HIP source"
    fix = 'give it the goal or the switch that builds for AMD, as in capture = "make BACKEND=rocm"'
    return Outcome(
        [artifacts.no_gpu_code(message, fix)],
        receipt=lambda: order.builder.receipt(recorded.made.log, recorded.rerun, order.root),
    )


def _sources(order: Order, recorded: Record, hip: bool = True) -> list[compiles.Source]:
    root, extra = order.root, flags.of_target(order.target, order.root)
    generated = copies.generated(recorded.copy)
    # A header that was generated beside the project's files is found from them with no -I.
    beside = sorted({os.path.dirname(name) for name in generated if (root / name).parent.is_dir()})
    with_headers = {str(parent) for name in generated for parent in (recorded.copy / name).parents}
    sources = []
    for entry in (entry for entry in recorded.entries if entry.is_hip == hip):
        moved = _in_project(entry, recorded.copy, root, with_headers)
        named = root / os.path.relpath(entry.source, recorded.copy)
        if moved.source.exists() and not globs.is_excluded(root, named, order.target.exclude):
            near = [str(recorded.copy / folder) for folder in beside]
            if moved.source != named and named.parent.is_dir():
                near.append(str(named.parent))
            quoted = [word for folder in near for word in ("-iquote", os.path.normpath(folder))]
            sources.append(compiles.of_entry(moved, [*quoted, *extra]))
    return sources


def _in_project(entry: Entry, copy: Path, root: Path, with_headers: set[str]) -> Entry:
    """`entry` with the project's own files in place of their copies, and with what was generated."""

    def own(text: str) -> str:
        return text.replace(str(copy), str(root))

    def file(name: str) -> str:
        path = os.path.normpath(entry.cwd / name)
        return path if os.path.isfile(path) else own(path) if os.path.isfile(own(path)) else name

    words: list[str] = []
    rest = iter(entry.words)
    for word in rest:
        option = next((option for option in flags.SEARCH_OPTIONS if word.startswith(option)), None)
        if option:
            folder = word.removeprefix(option) or next(rest, "")
            if folder in with_headers:
                words.append(option + folder)
            words.append(option + own(folder))
        elif re.fullmatch(r"--?(include|imacros)", word):
            words += [word, file(next(rest, ""))]
        else:
            words.append(own(word))
    cwd = Path(own(str(entry.cwd)))
    return entry._replace(
        source=Path(file(str(entry.source))), cwd=cwd if cwd.is_dir() else root, words=words
    )
