"""Holds kernels to a target's `expect`."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from rocmenv.binaries.kernel import Kernel
from rocmenv.building.cell import Built
from rocmenv.building.work import PlannedCell
from rocmenv.findings.model import Finding
from rocmenv.gpu import archs
from rocmenv.project.config import Expectation
from rocmenv.sources.kernels import place as place_of_kernel

_LIMITED = ("spills", "scratch_bytes", "vgprs", "sgprs", "lds_bytes", "code_bytes")


def unmet(planned: PlannedCell, built: list[Built], is_whole: bool) -> Iterator[Finding]:
    """`is_whole`: all of the target was built, so a kernel that is not here does not exist."""
    for glob, expected in planned.expect.items():
        if not archs.matches(planned.arch, expected.archs):
            continue
        named = [each for each in built if fnmatchcase(each.kernel.bare_name, glob)]
        if is_whole and not named:
            yield Finding(
                code="expectation-failed",
                message=f'no kernel of {planned.target} matches "{glob}" in expect',
                fix="correct the name, or give that entry the `archs` that have the kernel",
                archs=[planned.arch],
            )
        reported = set()
        for file, kernel, may_be_hollow, _ in named:
            for key, problem in _problems(kernel, expected, planned.arch) if not may_be_hollow else ():
                if (kernel.template_name, key) not in reported:
                    reported.add((kernel.template_name, key))
                    yield Finding(
                        code="expectation-failed",
                        message=f"{kernel.short_name} {problem}",
                        kernel=kernel.name,
                        fix=f'fix the kernel, or change {key} of "{glob}" in the target\'s expect',
                        archs=[planned.arch],
                        subject=f"{kernel.template_name} {key}",
                        **place_of_kernel(file, kernel.bare_name),
                    )


def _problems(kernel: Kernel, expected: Expectation, arch: str) -> Iterator[tuple[str, str]]:
    """The key of each expectation that does not hold, and how."""
    if archs.matches(arch, expected.matrix) and not kernel.matrix_ops:
        yield "matrix", "has no WMMA or MFMA instruction"
    for name in _LIMITED:
        most, figure = getattr(expected, f"max_{name}"), getattr(kernel, name)
        if most is not None and figure > most:
            yield f"max_{name}", f"has {name} = {figure}, and at most {most} is expected"
    least = expected.min_occupancy
    if least is not None and (kernel.occupancy is None or kernel.occupancy < least):
        yield (
            "min_occupancy",
            f"has occupancy = {kernel.occupancy or 'unknown'}, and at least {least} is expected",
        )
