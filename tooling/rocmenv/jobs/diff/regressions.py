"""What makes a kernel worse than it was."""

from collections.abc import Iterator
from typing import NamedTuple

from rocmenv.base.text import counted
from rocmenv.binaries.kernel import Kernel
from rocmenv.findings.model import Finding, Severity
from rocmenv.jobs.diff.pairs import Pair
from rocmenv.project.config import DiffLimits

_FIXES = {
    "stub-kernel": "look for an #if that now leaves the real body out. If that is meant, give the target "
    'allow_empty = {{ "{name}" = ["<arch>"] }}',
    "matrix-lost": "look for an #if or a type that now takes the path with no matrix instructions",
    "spill-regression": "keep fewer values alive, or change its __launch_bounds__. `rocmenv diff --isa "
    "{name}` shows the code. If the cost is known, raise the limits under [diff] in rocmenv.toml",
    "occupancy-regression": "use fewer registers or less LDS, or measure that it does no harm",
}


class Regression(NamedTuple):
    code: str
    what: str
    """To follow the kernel's name."""
    size: int
    pair: Pair


def of(pair: Pair, limits: DiffLimits) -> Iterator[Regression]:
    if pair.before and pair.after is None and (number := pair.before.kernel.matrix_ops):
        what = f"had {counted(number, 'matrix instruction')} (WMMA or MFMA), and has been removed"
        yield Regression("matrix-lost", what, number, pair)
    if pair.before is None or pair.after is None or pair.after.may_be_hollow:
        return
    old, new = pair.before.kernel, pair.after.kernel
    if not is_real(old):
        return
    if new.stub:
        yield Regression("stub-kernel", "was real, and now can only trap, assert or print", 1, pair)
    if old.matrix_ops and new.matrix_ops == 0:
        what = f"had {counted(old.matrix_ops, 'matrix instruction')} (WMMA or MFMA), and now has none"
        yield Regression("matrix-lost", what, old.matrix_ops, pair)
    if not is_real(new):
        return
    spills, scratch = new.vector_spills - old.vector_spills, new.scratch_bytes - old.scratch_bytes
    # The scratch that tolerated spills take is tolerated too.
    if spills > limits.spills or scratch > limits.scratch_bytes + 4 * limits.spills:
        what = f"went from {old.vector_spills} to {new.vector_spills} vector spills, "
        what += f"and from {old.scratch_bytes} to {new.scratch_bytes} bytes of scratch"
        yield Regression("spill-regression", what, max(4 * spills, scratch), pair)
    if old.occupancy and new.occupancy and new.occupancy < old.occupancy:
        what = f"went from {old.occupancy} to {new.occupancy} waves on a SIMD"
        yield Regression("occupancy-regression", what, old.occupancy - new.occupancy, pair)


def spill_places(lines: dict[str, int]) -> str:
    return "most spills are at " + ", ".join(f"{place} ({count})" for place, count in list(lines.items())[:3])


def is_real(kernel: Kernel) -> bool:
    return not (kernel.stub or kernel.empty)


def findings(regressions: list[Regression], arch: str) -> Iterator[tuple[Pair, Finding]]:
    """One for each kind and template, with its worst instance, which it is about."""
    groups: dict[tuple[str, str], list[Regression]] = {}
    for regression in regressions:
        template = regression.pair.latest.kernel.template_name
        groups.setdefault((regression.code, template), []).append(regression)
    for (code, _), group in groups.items():
        worst = max(group, key=lambda regression: (regression.pair.after is not None, regression.size))
        kernel = worst.pair.latest.kernel
        others = f"; {counted(len(group) - 1, 'more instance')} of it too" if len(group) > 1 else ""
        is_mild = code == "occupancy-regression" or all(each.pair.after is None for each in group)
        severity: Severity = "warning" if is_mild else "error"
        yield (
            worst.pair,
            Finding(
                code=code,
                severity=severity,
                message=f"{kernel.short_name} {worst.what}{others}",
                kernel=kernel.name,
                fix=_FIXES[code].format(name=kernel.bare_name),
                archs=[arch],
                **worst.pair.latest.place(),
            ),
        )
