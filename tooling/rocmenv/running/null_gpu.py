"""One run of a command on the null GPU of an arch, and the launches that it made."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.binaries.kernel import Kernel, stem
from rocmenv.building import code, confined
from rocmenv.building.builder import ToolResult
from rocmenv.building.code import Code
from rocmenv.findings import wording
from rocmenv.gpu import archs
from rocmenv.gpu.catalogue import Arch
from rocmenv.kinds import host_side
from rocmenv.kinds.host_side import HostSide
from rocmenv.kinds.listing import Listing
from rocmenv.running import notes
from rocmenv.running.host_lines import HostLines
from rocmenv.running.preload import Preloaded
from rocmenv.toolchain.symbolizer import Address, Symbolizer

Sizes = tuple[int, ...]


class Launch(NamedTuple):
    symbol: str
    grid: Sizes
    """Empty where the notes had no room for each."""
    block: Sizes
    lds_bytes: int
    """The dynamic LDS."""
    times: int
    stack: tuple[Address, ...] = ()
    registered_by: tuple[Address, ...] = ()
    module: str = ""
    """Empty unless the program loaded the kernel's code itself."""

    def values(self) -> str:
        return wording.launch_values(self.grid, self.block, self.lds_bytes)


@dataclass
class Recording:
    results: list[ToolResult]
    lines: HostLines
    launches: list[Launch] = field(default_factory=list)
    modules: dict[str, list[Code]] = field(default_factory=dict)
    loads_modules: bool = False
    unanswered: dict[str, tuple[Address, ...]] = field(default_factory=dict)
    crashed: list[str] = field(default_factory=list)
    is_whole: bool = True
    failed: list[str] = field(default_factory=list)
    """The programs that exited with another status than 0."""

    @property
    def log(self) -> str:
        return "".join(each.log for each in self.results)


def device_of(arch: str) -> Arch | None:
    """Generic code is given the first GPU that can load it."""
    return archs.facts(archs.processors(arch)[0])


def record(
    library: Preloaded, listing: Listing, side: HostSide, calls: list[list[str]], kernels: Iterable[Kernel]
) -> Recording:
    """It runs in a sandbox: what a test writes from numbers that were never computed is of no use."""
    context, arch, builder = listing.context, listing.arch, listing.context.builder
    sandbox = context.lasting_sandbox("launches", listing.target.name, arch, changes=side.changes)
    with builder.store.work.task_folder() as folder:
        (folder / "device").write_bytes(_description(arch, kernels))
        # Every comparison fails, so make must go on past a failure.
        before = library.prelude(folder, {**host_side.variables(arch, folder), "MAKEFLAGS": "i"})
        writable = [folder, *filter(None, [side.folder])]
        timeout = context.timeout(listing.target)
        results = [
            confined.run(
                builder, sandbox, [*before, *map(sandbox.inside, argv)], context.root, timeout, {}, writable
            )
            for argv in calls
        ]
        noted = notes.read(folder)
        modules = {path.stem: _code_in(path) for path in folder.glob("*.code")}
    return Recording(
        results,
        HostLines(Symbolizer(builder.toolchain), context.tree.top, sandbox.changes().written),
        _launches(noted),
        modules,
        bool(noted.of["module"]),
        {note.fields[0]: notes.addresses(note.fields[1:]) for note in noted.of["unanswered"]},
        noted.crashed(),
        noted.is_whole,
        sorted({note.fields[0] for note in noted.of["failed"]}),
    )


def _description(arch: str, kernels: Iterable[Kernel]) -> bytes:
    """The Device and the Figures of data/preload/null.h."""
    facts = device_of(arch)
    assert facts
    major, minor, _ = archs.version_of(facts.name) or (0, 0, 0)
    stated = {feature[:-1]: feature for feature in arch.split(":")[1:]}
    usual = {"sramecc": "sramecc+", "xnack": "xnack-"}
    name = ":".join([facts.name, *(stated.get(each, usual[each]) for each in facts.features)])
    simds = 4  # In a compute unit, or in the pair of them that the runtime counts as one on RDNA.
    device = (facts.wave_size, facts.lds_kib * 1024, facts.max_waves * simds, facts.integrated)
    parts = [struct.pack("=64s6I", name.encode(), major, minor, *device)]
    # Where several have one name, the first is found, and a block that suits it suits all.
    for kernel in sorted(kernels, key=lambda kernel: kernel.most_threads or 1024):
        waves = (kernel.occupancy or facts.max_waves) * simds
        figures = (kernel.most_threads or 1024, kernel.lds_bytes, kernel.vgprs, kernel.scratch_bytes, waves)
        parts.append(b"\0%s\0%s" % (stem(kernel.symbol).encode(), struct.pack("=5I", *figures)))
    return b"".join(parts)


def _launches(noted: notes.Notes) -> list[Launch]:
    """One with an empty grid is left out: its size may be a number that no kernel has computed."""
    kernels = {fields[0]: fields[1:] for _, fields in noted.of["kernel"]}
    sites = {}
    for _, (site, kernel, block, lds, *stack) in noted.of["site"]:
        if kernel in kernels:
            symbol, module, *home = kernels[kernel]
            places = notes.addresses(stack), notes.addresses(home)
            sites[site] = Launch(
                symbol, (), _sizes(block), int(lds), 0, *places, "" if module == "0" else module
            )
    launches = (
        sites[site]._replace(grid=_sizes(grid), times=times)
        for times, (site, grid) in noted.of["launch"]
        if site in sites
    )
    refused = {note.fields[0] for note in noted.of["refused"]} - {
        note.fields[0] for note in noted.of["went on"]
    }
    asked = [sites[site]._replace(grid=(1, 1, 1)) for site in sorted(refused) if site in sites]
    return [launch for launch in (*launches, *asked) if 0 not in launch.grid]


def _code_in(path: Path) -> list[Code]:
    try:
        return code.read(path)
    except UserError:
        return []


def _sizes(text: str) -> Sizes:
    return tuple(map(int, text.split()))
