"""`rocmenv inspect`."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import click

from rocmenv.base.errors import UserError
from rocmenv.base.text import counted, printable, size
from rocmenv.cli import options
from rocmenv.cli.render.output import finish, say, show_findings, show_table
from rocmenv.gpu.archs import sort_key
from rocmenv.jobs.inspect import job as inspection
from rocmenv.jobs.inspect import listings
from rocmenv.jobs.inspect.job import CodeObjectFacts, InspectReport, KernelFacts
from rocmenv.jobs.inspect.listings import IsaReport

_MOST_LISTED = 50
_ROW = "    {:>4}  {:>5}  {:>5}  {:>6}  {:>7}  {:>6}  {:>5}  {:>6}  {:>6}  {:<5}  {}"
_COLUMNS = (
    "wave",
    "VGPRs",
    "SGPRs",
    "spills",
    "scratch",
    "LDS",
    "waves",
    "matrix",
    "bytes",
    "empty",
    "kernel",
)


@click.command("inspect", short_help="Show the GPU code in built files.")
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path))
@click.option("-v", "--verbose", is_flag=True, help="List every kernel, however many.")
@click.option("--isa", metavar="KERNEL", help="Show a kernel's disassembly. A glob on the bare name.")
@options.arch
@options.strict
@options.as_json
def command(
    files: tuple[Path, ...],
    verbose: bool,
    isa: str | None,
    archs: tuple[str, ...],
    strict: bool,
    as_json: bool,
) -> int:
    """Show the GPU code in built files: archs, kernels, empty ones.

    A FILE is a program, library, object, archive, code object or offload bundle. No ROCm is needed.

    \b
    Example:
      rocmenv inspect build/libattention.so
    """
    if archs and not isa:
        raise UserError("usage", "--arch goes with --isa", "see `rocmenv inspect --help`")
    if isa:
        from rocmenv.gpu.present import resolve_archs

        return finish(listings.of(files, isa, resolve_archs(archs)), _show_isa, as_json=as_json)
    report = inspection.inspect(files)
    show = _show_json if as_json else partial(_show, verbose=verbose)
    status = finish(report, show, as_json=False, strict=strict)
    return 2 if report.unreadable else status


def _show_isa(report: IsaReport) -> None:
    for index, listing in enumerate(report.listings):
        heading = printable(f"{listing.kernel} on {listing.arch}, in {listing.file}")
        say(("\n" if index else "") + click.style(heading, bold=True))
        say("\n".join(map(printable, listing.isa.splitlines())))


def _show_json(report: InspectReport) -> None:
    """One code object at a time, each on a line: a library's whole report would take hundreds of MB."""
    head = json.dumps(report.model_dump(by_alias=True, exclude={"code_objects"}), indent=2)
    click.echo(head.removesuffix("\n}") + ',\n  "code_objects": [', nl=False)
    for index, found in enumerate(report.code_objects):
        separator = ",\n    " if index else "\n    "
        click.echo(separator + json.dumps(found.model_dump()), nl=False)
    click.echo("\n  ]\n}")


def _grouped(
    objects: Iterable[CodeObjectFacts], key: Callable[[CodeObjectFacts], str]
) -> dict[str, list[CodeObjectFacts]]:
    groups: dict[str, list[CodeObjectFacts]] = {}
    for found in objects:
        groups.setdefault(key(found), []).append(found)
    return groups


def _by_arch(objects: list[CodeObjectFacts]) -> list[tuple[str, list[CodeObjectFacts]]]:
    groups = _grouped(objects, lambda found: found.arch)
    return sorted(groups.items(), key=lambda group: sort_key(group[0]))


def _kernels(objects: list[CodeObjectFacts]) -> list[KernelFacts]:
    return [kernel for found in objects for kernel in found.kernels]


def _show(report: InspectReport, verbose: bool) -> None:
    for index, (file, objects) in enumerate(_grouped(report.code_objects, lambda found: found.file).items()):
        kernels = _kernels(objects)
        totals = f"{counted(len(kernels), 'kernel')} in {counted(len(objects), 'code object')}"
        if index:
            say()
        say(f"{click.style(printable(file), bold=True)}: {totals}")
        if verbose or len(kernels) + len(objects) <= _MOST_LISTED:
            _show_kernels(objects, verbose)
        else:
            _show_summary(objects)
        if stubs := sum(kernel.empty and kernel.from_rocm for kernel in kernels):
            say(f"  ROCm's own headers account for {counted(stubs, 'empty kernel')}, which is by design.")
    if report.code_objects and report.findings:
        say()
    show_findings(report.findings)


def _show_summary(objects: list[CodeObjectFacts]) -> None:
    rows = [["arch", "kernels", "empty", "stubs", "spilling", "wave", "max VGPRs", "max LDS"]]
    for arch, group in _by_arch(objects):
        kernels = _kernels(group)
        if not kernels:
            rows.append([printable(arch), "bitcode" if group[0].bitcode else "0", *"------"])
            continue
        counts = (
            len(kernels),
            sum(k.empty for k in kernels),
            sum(k.stub for k in kernels),
            sum(k.spills > 0 for k in kernels),
        )
        waves = "/".join(map(str, sorted({k.wave_size for k in kernels})))
        most = str(max(k.vgprs for k in kernels)), size(max(k.lds_bytes for k in kernels))
        rows.append([printable(arch), *(f"{count:,}" for count in counts), waves, *most])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    show_table([[row[0], *map(str.rjust, row[1:], widths[1:])] for row in rows], "  ")
    say("  -v lists every kernel.")


def _show_kernels(objects: list[CodeObjectFacts], verbose: bool) -> None:
    room = None
    if sys.stdout.isatty() and not verbose:
        room = max(20, shutil.get_terminal_size().columns - len(_ROW.format(*[""] * len(_COLUMNS))))
    for member, parts in _grouped(objects, lambda found: found.member or "").items():
        for arch, group in _by_arch(parts):
            kernels = _kernels(group)
            title = printable(f"{arch} in {member}" if member else arch)
            if not kernels:
                say(f"  {title}: {'bitcode' if group[0].bitcode else 'no kernels'}")
                continue
            heading = _ROW.format(*_COLUMNS)
            say("\n".join([f"  {title}", heading, *(_row(kernel, room) for kernel in kernels)]))


def _row(kernel: KernelFacts, room: int | None) -> str:
    name = printable(kernel.name)
    if room and len(name) > room:
        name = name[: room - 3] + "..."
    registers = kernel.wave_size, kernel.vgprs, kernel.sgprs, kernel.spills
    figures = kernel.scratch_bytes, kernel.lds_bytes, kernel.occupancy, kernel.matrix_ops, kernel.code_bytes
    known = ["?" if figure is None else figure for figure in figures]
    return _ROW.format(*registers, *known, _emptiness(kernel), name)


def _emptiness(kernel: KernelFacts) -> str:
    if kernel.unoptimised or kernel.matrix_ops is None:
        return "?"
    if kernel.stub or (kernel.empty and kernel.from_rocm):
        return "stub"
    return "YES" if kernel.empty else "no"
