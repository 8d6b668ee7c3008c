"""`diff --launches`: runs the tests of both sides on the null GPU, and compares what they launch."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rocmenv.binaries import demangle
from rocmenv.binaries.kernel import stem
from rocmenv.jobs.diff.report import LaunchChange, LaunchSizes
from rocmenv.running.null_gpu import Launch
from rocmenv.running.null_runs import Launches


def changes(old: Launches | None, new: Launches) -> Iterator[LaunchChange]:
    """For each kernel, the launches that only one side makes, or makes more often."""
    before, after = _by_kernel((old and old.checked) or []), _by_kernel(new.checked or [])
    differing = {
        name: (_counted(before.get(name, [])), _counted(after.get(name, [])))
        for name in sorted({*before, *after})
    }
    differing = {name: (was - now, now - was) for name, (was, now) in differing.items() if was != now}
    lines = new.lines
    if lines:
        lines.look_up(launch.stack for name in differing for launch in after.get(name, []))
    for name, (gone, come) in differing.items():
        launches = after.get(name, [])
        example = next((each for each in launches if _sizes(each) in come), next(iter(launches), None))
        place = lines.place(example.stack) if lines and example else {}
        symbol = (launches or before[name])[0].symbol
        yield LaunchChange(
            target=new.cell.target.removesuffix(" (run)"),
            arch=new.cell.arch,
            kernel=name,
            short_name=demangle.short(symbol, demangle.name_of(symbol)),
            before=_listed(gone),
            after=_listed(come),
            file=place.get("file"),
            line=place.get("line"),
        )


_Sizes = tuple[tuple[int, ...], tuple[int, ...], int]


def _by_kernel(launches: Sequence[Launch]) -> dict[str, list[Launch]]:
    """By a name that stays when a parameter is added."""
    symbols, found = {each.symbol for each in launches}, dict[str, list[Launch]]()
    for launch in launches:
        name = demangle.without_parameters(demangle.name_of(launch.symbol, symbols))
        found.setdefault(stem(name).removeprefix("void "), []).append(launch)
    return found


def _sizes(launch: Launch) -> _Sizes:
    return launch.grid, launch.block, launch.lds_bytes


def _counted(launches: Sequence[Launch]) -> Counter[_Sizes]:
    counts = Counter[_Sizes]()
    for launch in launches:
        counts[_sizes(launch)] += launch.times
    return counts


def _listed(counts: Counter[_Sizes]) -> list[LaunchSizes]:
    return [LaunchSizes(*sizes, times) for sizes, times in sorted(counts.items())]
