"""Faults in the use of matrix instructions that the built code shows, with no test."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from rocmenv.binaries.kernel import stem
from rocmenv.building.cell import Built, Cell
from rocmenv.findings import wording
from rocmenv.findings.model import Finding
from rocmenv.gpu import archs
from rocmenv.project.config import Target
from rocmenv.project.sandbox.view import anywhere
from rocmenv.sources.kernels import place as place_of_kernel


def partial_waves(kernels: Sequence[Built]) -> Iterator[Finding]:
    """One for each template. Where another instance is wide enough, the host may be choosing that."""
    narrow = {
        each.kernel.template_name: each
        for each in reversed(kernels)
        if each.kernel.matrix_ops and 0 < each.kernel.most_threads < each.kernel.wave_size
    }
    wide = {
        k.template_name for _, k, *_ in kernels if narrow and k.matrix_ops and k.most_threads >= k.wave_size
    }
    for template, (file, kernel, *_) in narrow.items():
        what = f"{kernel.short_name} is bounded to {kernel.most_threads} threads"
        said = wording.partial_wave(what, kernel.wave_size)
        yield Finding.worded(
            said,
            "warning" if template in wide else "error",
            subject=template,
            **place_of_kernel(file, kernel.bare_name),
        )


def gaps(cells: Sequence[Cell], targets: Sequence[Target]) -> Iterator[Finding]:
    """A kernel that is empty or a stub on the other arch has a finding for that."""
    groups: dict[tuple[str, str], list[Cell]] = {}
    for cell in cells:
        if (facts := archs.facts(cell.arch)) and facts.matrix:
            groups.setdefault((cell.target, facts.matrix), []).append(cell)
    for (name, _), alike in groups.items():
        using = {_identity(each): cell.arch for cell in alike for each in cell.code if each.kernel.matrix_ops}
        expecting = [target for target in targets if name == target.name] or targets
        said = [glob for target in expecting for glob, each in target.expect.items() if each.matrix]
        for cell in alike if using else ():
            lacking = {
                each.kernel.template_name: each
                for each in reversed(cell.code)
                if each.kernel.matrix_ops == 0
                and not (each.kernel.stub or each.kernel.empty)
                and using.get(_identity(each), cell.arch) != cell.arch
                and not each.kernel.from_rocm
            }
            for each in lacking.values():
                if not any(fnmatchcase(each.kernel.bare_name, glob) for glob in said):
                    yield _gap(each, cell.arch, using[_identity(each)])


def _identity(built: Built) -> tuple[str, str]:
    return anywhere(built.file), stem(built.kernel.symbol)


def _gap(built: Built, arch: str, other: str) -> Finding:
    kernel = built.kernel
    return Finding(
        code="matrix-gap",
        severity="warning",
        message=f"{kernel.short_name} has no matrix instructions, though it has some on {other}, "
        "which has the same matrix unit",
        fix="look for a list of archs in an #if that lacks this one. If that is meant, give the target "
        f'expect = {{ "{kernel.bare_name}" = {{ matrix = ["{other}"] }} }}',
        archs=[arch],
        **built.place(),
    )
