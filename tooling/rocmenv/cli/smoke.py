"""rocmenv smoke"""

import re
from functools import partial
from pathlib import Path

import click

from rocmenv.base.report_file import Kind, ReportFile
from rocmenv.building.build_run import Options
from rocmenv.building.builder import Purpose
from rocmenv.cli import options, user
from rocmenv.cli.render import annotations, matrix, progress
from rocmenv.cli.render.output import INTERRUPTED, finish
from rocmenv.gpu.present import resolve_archs
from rocmenv.jobs.smoke import job
from rocmenv.project import config as config_file
from rocmenv.toolchain import choice

_JUNIT = Kind(
    "a JUnit report",
    lambda start: bool(re.match(rb"\s*(<\?xml[^>]*>)?\s*<testsuites?\b", start)),
    makes_folders=True,
)


@click.command("smoke", short_help="Build for every arch, with no GPU.")
@click.argument("files", nargs=-1, metavar="[FILE]...", type=click.Path())
@options.arch
@click.option(
    "--target", "targets", multiple=True, metavar="NAME", help="Build only this target. Repeatable."
)
@click.option(
    "--changed",
    is_flag=False,
    flag_value="HEAD",
    metavar="[REV]",
    help="Build only what differs from REV, by default HEAD. main... is where this branch left main.",
)
@click.option("--probes", is_flag=True, help="Build the built-in probes.")
@click.option(
    "--launches", is_flag=True, help="Then check every launch that each target's run makes, with no GPU."
)
@click.option("--run", is_flag=True, help="Then run the probes and each target's run command on a GPU.")
@click.option("--emulate", is_flag=True, help="As --run, on AMD's emulator, with checks of memory and races.")
@options.jobs
@options.no_cache
@click.option("--no-shortcuts", is_flag=True, help="Link and optimise every object, as hipcc does.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e6, min_open=True),
    metavar="SECONDS",
    help="The limit for each build or run, in place of the target's.",
)
@options.report_file("--junit", kind=_JUNIT, help="Write JUnit XML too.")
@options.no_sandbox
@options.rocm_path
@options.verbose
@options.strict
@options.as_json
def command(
    files: tuple[str, ...],
    archs: tuple[str, ...],
    targets: tuple[str, ...],
    changed: str | None,
    probes: bool,
    launches: bool,
    run: bool,
    emulate: bool,
    jobs: int,
    no_cache: bool,
    no_shortcuts: bool,
    timeout: float | None,
    junit: ReportFile | None,
    no_sandbox: bool,
    rocm_path: Path | None,
    verbose: bool,
    strict: bool,
    as_json: bool,
) -> int:
    """Build FILEs, else the config's targets, else the built-in probes, for each arch.

    A FILE is built as each target that has it builds it. A header stands for the sources that include it.

    \b
    Example:
      rocmenv smoke src/attention.hip --arch gfx1100,gfx1200
    """
    if launches and (run or emulate):
        raise click.UsageError("--launches cannot go with --run or --emulate", click.get_current_context())
    purpose: Purpose = "launches" if launches else "emulate" if emulate else "run" if run else "build"
    request = job.Request(
        files=list(files),
        archs=resolve_archs(archs),
        targets=list(targets),
        probes=probes,
        changed=changed,
        options=Options(
            jobs, not no_cache, not no_shortcuts, timeout, sandboxed=not no_sandbox, purpose=purpose
        ),
    )
    config = config_file.find()
    chosen = job.choose(request, config)
    toolchain = choice.choose(rocm_path, user.at_terminal())
    with progress.shown() as so_far:
        report = job.Job(request, config, toolchain).run(chosen, so_far)
    if junit:
        from rocmenv.cli.render.junit import render

        junit.write(render(report))
    annotations.show(report.findings, err=as_json)
    status = finish(report, partial(matrix.show, verbose=verbose), as_json=as_json, strict=strict)
    return INTERRUPTED if report.interrupted else status
