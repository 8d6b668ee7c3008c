"""Says of each kernel that differs where it is, and why it differs."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from rocmenv.building import schedule
from rocmenv.jobs.diff import listings
from rocmenv.jobs.diff.pairs import Pair
from rocmenv.jobs.diff.report import Change, Figures, Status


class Differing(NamedTuple):
    target: str
    arch: str
    pair: Pair
    harm: int
    shows_spills: bool
    """A finding about its spills needs their lines."""


def changes(every: Sequence[Differing], isa: str | None, jobs: int) -> list[Change]:
    """`isa` is a glob for the kernels to list."""

    def is_listed(pair: Pair) -> bool:
        return isa is not None and fnmatchcase(pair.latest.kernel.bare_name, isa)

    wanted = [built for each in every if is_listed(each.pair) for built in each.pair if built]
    wanted += [each.pair.latest for each in every if each.shows_spills and not is_listed(each.pair)]
    lines = listings.read(wanted, jobs)

    def change(each: Differing) -> Change:
        old, new = each.pair
        status: Status = "changed" if old and new else "added" if new else "removed"
        was, now = (lines.get(id(built), []) for built in each.pair)
        kernel, place = each.pair.latest.kernel, each.pair.latest.place()
        rows = listings.aligned(was, now) if is_listed(each.pair) else []
        return Change(
            target=each.target,
            arch=each.arch,
            kernel=kernel.name,
            status=status,
            before=Figures.of(old.kernel) if old else None,
            after=Figures.of(new.kernel) if new else None,
            file=place["file"],
            line=place["line"],
            spill_lines=listings.spill_lines(now) if kernel.scratch_bytes else {},
            isa=listings.as_text(rows) if rows else None,
            rows=rows,
            short_name=kernel.short_name,
            template=kernel.template_name,
            harm=each.harm,
        )

    return schedule.in_parallel(change, every, jobs) if isa else list(map(change, every))
