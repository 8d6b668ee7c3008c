"""`rocmenv scan`."""

import gc
from pathlib import Path

import click

from rocmenv.base.text import counted
from rocmenv.cli import options
from rocmenv.cli.render.output import finish, note, say, show_findings, wrapped
from rocmenv.gpu import catalogue
from rocmenv.gpu.present import resolve_archs
from rocmenv.jobs.scan.job import ScanReport, config_for, scan
from rocmenv.project.config import Config
from rocmenv.toolchain import at_hand

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("scan", short_help="Find portability faults from source alone.")
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(path_type=Path))
@options.arch
@click.option(
    "--exclude", multiple=True, metavar="GLOB", help="Leave out paths, as .gitignore would. Repeatable."
)
@click.option("--baseline", type=_FILE, help="Report only the findings that are not in this file.")
@click.option("--write-baseline", type=_FILE, help="Accept today's findings by writing them to this file.")
@options.as_json
@options.strict
def command(
    paths: tuple[Path, ...],
    archs: tuple[str, ...],
    exclude: tuple[str, ...],
    baseline: Path | None,
    write_baseline: Path | None,
    as_json: bool,
    strict: bool,
) -> int:
    """Find portability faults and needed components from source alone.

    Needs no ROCm and no config. In a folder, only what a HIP build can reach is
    judged; a file that you name always is. Silence a line with a comment that
    says `rocmenv: ignore[code]`, and paths in a .rocmenvignore file.

    \b
    Example:
      rocmenv scan --arch gfx942,gfx1200
      rocmenv scan csrc/attention.cu
      rocmenv scan --write-baseline scan-baseline.json
    """
    # A scan builds millions of objects and frees none, so looking for garbage would only cost time.
    gc.disable()
    found = config_for(list(paths))
    asked = resolve_archs(archs)
    report = scan(
        list(paths),
        asked,
        found,
        exclude=exclude,
        baseline=baseline,
        write_baseline=write_baseline,
        release=at_hand.release(),
    )
    if write_baseline:
        note(f"wrote the baseline {write_baseline}")
    origin = "" if asked else " (from rocmenv.toml)" if found else " (the default; choose with --arch)"
    return finish(report, lambda report: _show(report, origin, found), as_json=as_json, strict=strict)


def _show(report: ScanReport, origin: str, found: Config | None) -> None:
    say(wrapped(f"archs: {', '.join(report.archs)}{origin}", hang="  "))
    say("components needed:" + ("" if report.components else " none beyond HIP"))
    listed = catalogue.with_needs([*found.components, *found.overrides]) if found else list(report.components)
    width = max(map(len, report.components), default=0)
    for name, archs in report.components.items():
        who = "every arch" if archs == report.archs and len(archs) > 1 else ", ".join(archs)
        missing = "" if name in listed else " (not in rocmenv.toml)"
        say(wrapped(who + missing, f"  {name:{width}}  ", " " * (width + 4)))
    say()
    if report.findings:
        show_findings(report.findings)
        say()
    severities = [finding.severity for finding in report.findings]
    totals = [counted(severities.count(severity), severity) for severity in ("error", "warning")]
    totals += [f"{report.silenced:,} silenced"] if report.silenced else []
    say(f"{counted(report.files, 'file')}: {', '.join(totals)}")
    if report.unreached:
        unreached = counted(report.unreached, "CUDA file")
        say(wrapped(f"not judged: {unreached} that no HIP build reaches; name one to scan it", hang="  "))
