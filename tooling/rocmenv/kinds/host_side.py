"""A target's programs with no GPU code in them, which is all that the null GPU needs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.building import commands, confined
from rocmenv.findings.model import Finding
from rocmenv.kinds import clean
from rocmenv.kinds.listing import Listing
from rocmenv.project import flags
from rocmenv.project.config import Command
from rocmenv.project.sandbox.tree import Changes

LINES = ["-gline-tables-only"]
# With an empty file for its GPU code, the host code still registers its kernels.
HOST_ONLY = [
    "--start-no-unused-arguments",
    *LINES,
    "--cuda-host-only",
    *flags.for_clang(["-fcuda-include-gpubinary", os.devnull]),
    "--end-no-unused-arguments",
]


class HostSide(NamedTuple):
    changes: Changes
    """The state of the project to run them in."""
    failure: Sequence[Finding] = ()
    folder: Path | None = None
    """The build folder, where there is one."""


def for_every_clang(words: list[str]) -> dict[str, str]:
    """The variables that put `words` before the flags of any build's compiles. So --genco still wins."""
    edits = " ".join(f"^{word}" for word in reversed(words))
    # A compiler cache does not know of the variable.
    return {"CCC_OVERRIDE_OPTIONS": f"# {edits}", "CCACHE_DISABLE": "1", "SCCACHE_RECACHE": "1"}


def variables(arch: str, scratch: Path) -> dict[str, str]:
    """For a command that may build: for the host alone, on a machine that has `arch`."""
    (scratch / "archs").write_text(f"{arch}\n")
    asked = {"ROCM_TARGET_LST": str(scratch / "archs")}
    return for_every_clang(HOST_ONLY) | commands.arch_variables(arch) | asked


def by_command(command: Command, listing: Listing) -> HostSide:
    context, target, builder = listing.context, listing.target, listing.context.builder
    argv = commands.argv_of(command, commands.placeholders(builder, listing.arch))
    with builder.store.work.task_folder() as scratch:
        settings = variables(listing.arch, scratch) | {"CMAKE_BUILD_PARALLEL_LEVEL": str(builder.jobs)}
        for number, state in enumerate(clean.states(context)):
            sandbox = context.lasting_sandbox("host side", target.name, listing.arch, number, changes=state)
            words = list(map(sandbox.inside, argv))
            made = confined.run(builder, sandbox, words, context.root, context.timeout(target), settings)
            if made.ok:
                return HostSide(sandbox.changes())
    what, rerun = (
        f"the build of {target.name}",
        commands.as_typed(argv, commands.arch_variables(listing.arch)),
    )
    return HostSide(Changes(), commands.failure(builder, "command-failed", what, made, rerun, context.root))


def likeness(listing: Listing) -> object:
    """Equal for two archs only if their host code compiles alike."""
    units = (listing.unit(each)._replace(arch=None) for each in (*listing.gpu, *listing.host))
    prints = frozenset(map(listing.context.compiler.fingerprint, units))
    return prints if listing.is_complete and None not in prints else listing.arch
