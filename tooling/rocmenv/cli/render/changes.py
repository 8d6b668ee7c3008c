"""The text of `diff`: the verdict for each arch, then what changed."""

import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import click

from rocmenv.base.text import counted, printable
from rocmenv.cli.render.output import aligned, say, show_findings, show_table, wrapped
from rocmenv.findings import wording
from rocmenv.findings.model import Finding
from rocmenv.jobs.diff.regressions import spill_places
from rocmenv.jobs.diff.report import ArchVerdict, Change, DiffReport, Figures, LaunchChange, LaunchSizes

_COLOURS = {"regressed": "red", "unchecked": "yellow", "changed": "cyan", "identical": "green"}
FIGURES = {
    "matrix_ops": "matrix",
    "spills": "spills",
    "scratch_bytes": "scratch",
    "occupancy": "waves",
    "vgprs": "VGPRs",
    "sgprs": "SGPRs",
    "lds_bytes": "LDS",
    "code_bytes": "bytes",
}
CLASSES = {
    "matrix": "matrix",
    "vector": "vector",
    "scalar": "scalar",
    "lds": "LDS",
    "global": "global memory",
    "scratch": "scratch",
    "branch": "branches",
}
_MOST_ROWS, _MOST_OF_A_CODE = 12, 5


class Row(NamedTuple):
    name: str
    instances: int
    change: str
    """Of the worst instance."""
    why: str
    """Its instructions by class, and where it spills."""


def verdict_text(report: DiffReport, each: ArchVerdict) -> str:
    """What follows the verdict, short of its reason."""
    own = Counter[str](f.severity for f in report.findings if each.arch in f.archs)
    statuses = Counter[str](change.status for change in report.changes if change.arch == each.arch)
    faults = [counted(own[severity], severity) for severity in ("error", "warning") if own[severity]]
    kernels = [
        f"{counted(statuses[status], 'kernel')} {status}"
        for status in ("changed", "added", "removed")
        if statuses[status]
    ]
    others = sum(change.arch == each.arch for change in report.other_changes)
    kernels += [f"other GPU code or data changed in {counted(others, 'file')}"] if others else []
    launched = sum(change.arch == each.arch for change in report.launch_changes or ())
    kernels += [f"{counted(launched, 'kernel')} launched otherwise"] if launched else []
    if each.verdict == "identical" and report.paths:
        kernels.append("in the paths given")
    if each.verdict == "identical" and report.launch_changes is not None:
        kernels.append("GPU code, and the launches that were seen")
    elif each.verdict == "identical" and report.host_changed:
        kernels.append("GPU code only")
    return ", ".join([*faults, *kernels])


def host_text(report: DiffReport, spelt: Callable[[str], str] = str) -> str:
    files = report.host_changed
    more = f" and {counted(len(files) - _MOST_ROWS, 'more file')}" if len(files) > _MOST_ROWS else ""
    names = ", ".join(map(spelt, files[:_MOST_ROWS])) + more
    if report.launch_changes is not None:
        return f"Host code has changed too, in {names}. The arguments of its launches were not compared."
    return f"Host code has changed too, in {names}. It may launch the same kernels otherwise: see --launches."


def scope_text(report: DiffReport, spelt: Callable[[str], str] = str) -> str:
    def named(name: str, commit: str | None) -> str:
        text = f"where it left {spelt(name[:-3])}" if name.endswith("...") and report.tip else spelt(name)
        return text + (f" ({commit[:10]})" if commit and not commit.startswith(name) else "")

    tip = f" {named(report.tip, report.tip_commit)}" if report.tip else ""
    text = f"Compared{tip} with {named(report.base, report.commit)}."
    if report.paths:
        text += f" This is partial: it has only the sources that read {', '.join(map(spelt, report.paths))}."
    return (
        "Interrupted: nothing was compared, so these errors may not be new." if report.interrupted else text
    )


def launch_text(change: LaunchChange, most: int | None = 1) -> str:
    def listed(launches: list[LaunchSizes]) -> str:
        texts = [
            wording.launch_values(each.grid, each.block, each.lds_bytes)
            + (f" ({each.times:,} times)" if each.times > 1 else "")
            for each in launches[:most]
        ]
        return "; ".join(texts) + (
            f" and {len(launches) - len(texts):,} more" if launches[len(texts) :] else ""
        )

    if change.before and change.after:
        return f"{listed(change.before)} -> {listed(change.after)}"
    return f"new: {listed(change.after)}" if change.after else f"gone: {listed(change.before)}"


def rows(changes: list[Change], grouped: bool = True) -> list[Row]:
    """The worst first. Instances of a template that fared alike are one row."""
    groups: dict[object, list[Change]] = {}
    for change in changes:
        fate = (change.target, change.template, change.status, _state(change.before), _state(change.after))
        groups.setdefault(fate if grouped else id(change), []).append(change)
    worst = [(max(group, key=weight), len(group)) for group in groups.values()]
    worst.sort(key=lambda pair: weight(pair[0]), reverse=True)
    return [
        Row(
            change.template if count > 1 else change.short_name if grouped else change.kernel,
            count,
            summary(change),
            _why(change),
        )
        for change, count in worst
    ]


def weight(change: Change) -> tuple[int, bool, int]:
    before, after = (figures.code_bytes if figures else 0 for figures in (change.before, change.after))
    return change.harm, change.status == "removed", abs(after - before)


def _state(figures: Figures | None) -> str:
    return "gone" if figures is None else "stub" if figures.stub else "empty" if figures.empty else "real"


def summary(change: Change) -> str:
    return ", ".join(_differences(change))


def place(change: Change) -> str:
    return f"{change.file}:{change.line}" if change.line else change.file or ""


def _why(change: Change) -> str:
    was, now = (figures.instructions if figures else {} for figures in (change.before, change.after))
    if change.status == "added":
        counts = [f"{now[key]:,} {name}" for key, name in CLASSES.items() if now.get(key)]
    else:
        both = [key for key in was if key in now and was[key] != now[key]]
        counts = [f"{CLASSES[key]} {was[key]:,} -> {now[key]:,}" for key in both]
    parts = [f"instructions: {', '.join(counts)}"] if counts else []
    return "; ".join(parts + ([spill_places(change.spill_lines)] if change.spill_lines else []))


def _differences(change: Change) -> Iterator[str]:
    before, after = change.before, change.after
    if before is None or after is None:
        state = _state(before or after)
        status = change.status if state == "real" else f"{change.status} ({state})"
        yield f"{status} at {place(change)}" if after and change.file else status
        if after and state == "real":
            yield from (f"{FIGURES[name]} {value}" for name in FIGURES if (value := getattr(after, name)))
        return
    if all(getattr(before, name) == getattr(after, name) for name in (*FIGURES, "stub", "empty")):
        yield "other code or data, with the same figures"
    names = list(FIGURES)
    if _state(before) != _state(after):
        yield f"{_state(before)} -> {_state(after)}"
        names = ["matrix_ops", "code_bytes"]
    for name in names:
        if getattr(before, name) != getattr(after, name):
            yield f"{FIGURES[name]} {getattr(before, name)} -> {getattr(after, name)}"


def foremost(findings: list[Finding]) -> list[Finding]:
    """The first few of each code and severity, and none of the compiler's warnings."""
    seen: Counter[tuple[str, str]] = Counter()
    kept = []
    for finding in findings:
        seen[finding.code, finding.severity] += 1
        if seen[finding.code, finding.severity] <= _MOST_OF_A_CODE and finding.code != "compiler-warning":
            kept.append(finding)
    return kept


def show(report: DiffReport, verbose: bool, isa: str | None) -> None:
    show_table(
        [
            [
                printable(each.arch),
                click.style(each.verdict, fg=_COLOURS[each.verdict], bold=True),
                printable("; ".join(filter(None, [verdict_text(report, each), each.reason]))),
            ]
            for each in report.archs
        ]
    )
    for each in report.archs:
        if own := [change for change in report.changes if change.arch == each.arch]:
            say(f"\n{click.style(printable(each.arch), bold=True)}")
            _show_rows(rows(own, grouped=not verbose), verbose)
        if launched := [change for change in report.launch_changes or () if change.arch == each.arch]:
            say(f"\n{click.style(printable(each.arch), bold=True)} launches")
            _show_launches(launched, verbose)
    for file in dict.fromkeys(change.file for change in report.other_changes):
        archs = ", ".join(
            dict.fromkeys(change.arch for change in report.other_changes if change.file == file)
        )
        say("\n" + wrapped(f"{file}: GPU code or data that no kernel is seen to use has changed ({archs})"))
    if isa:
        _show_isa(report, isa)
    shown = report.findings if verbose else foremost(report.findings)
    if shown:
        say()
        show_findings(shown, brief=not verbose)
    if len(shown) < len(report.findings):
        say(f"\n{counted(len(report.findings) - len(shown), 'more finding')}: -v shows them all")
    say()
    for finding in report.fixed if verbose else foremost(report.fixed):
        say(wrapped(f"fixed[{finding.code}]: {finding.message} ({', '.join(finding.archs)})", hang="  "))
    if report.host_changed:
        say(wrapped(host_text(report)))
    say(wrapped(scope_text(report)))
    if report.base_rocm:
        say(wrapped(f"before: {report.base_rocm}", "  ", "    "))
        say(wrapped(f"after: {report.rocm}", "  ", "    "))


def _show_rows(every: list[Row], verbose: bool) -> None:
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else 150
    table = []
    listed = every if verbose else every[:_MOST_ROWS]
    for name, instances, change, _ in listed:
        short = name if verbose or len(name) <= columns // 3 else name[: columns // 3 - 3] + "..."
        table.append(
            [printable(short) + (f" (worst of {instances:,})" if instances > 1 else ""), printable(change)]
        )
    for line, row in zip(aligned(table), listed, strict=True):
        say(f"  {line}")
        if row.why:
            say(wrapped(row.why, "    ", "      "))
    if rest := sum(row.instances for row in every[len(table) :]):
        say(f"  and {counted(rest, 'more kernel')}: -v lists them all")


def _show_launches(changes: list[LaunchChange], verbose: bool) -> None:
    # One that is launched with other sizes says more than one that a new test launches.
    changes = sorted(changes, key=lambda change: not (change.before and change.after))
    for change in changes if verbose else changes[:_MOST_ROWS]:
        say(
            f"  {printable(change.short_name)}"
            + (printable(f"  {change.file}:{change.line}") if change.file else "")
        )
        say(wrapped(launch_text(change, None if verbose else 1), "    ", "      "))
    if not verbose and changes[_MOST_ROWS:]:
        say(f"  and {counted(len(changes) - _MOST_ROWS, 'more kernel')}: -v lists them all")


def _show_isa(report: DiffReport, glob: str) -> None:
    listed = [change for change in report.changes if change.isa is not None]
    if not listed:
        say("\n" + wrapped(f'No kernel whose bare name matches "{glob}" has changed.'))
    for change in listed:
        say("\n" + click.style(printable(f"{change.short_name} on {change.arch}"), bold=True))
        text = change.isa or "The instructions are the same: its data, attributes or callees have changed."
        for line in text.splitlines():
            say(click.style(printable(line), fg={"+": "green", "-": "red", "@": "cyan"}.get(line[0])))
