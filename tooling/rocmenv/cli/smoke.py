"""rocmenv smoke"""

import os
from pathlib import Path

import click

from rocmenv.building.matrix import Options
from rocmenv.cli import options, user
from rocmenv.cli.render import matrix
from rocmenv.cli.render.annotations import annotation
from rocmenv.cli.render.output import finish, say
from rocmenv.gpu.present import resolve_archs
from rocmenv.jobs.smoke import job
from rocmenv.project import config as config_file
from rocmenv.toolchain import choice


@click.command("smoke", short_help="Build for every arch, with no GPU.")
@click.argument("files", nargs=-1, metavar="[FILE]...", type=click.Path())
@options.arch
@click.option(
    "--target", "targets", multiple=True, metavar="NAME", help="Build only this target. Repeatable."
)
@click.option("--probes", is_flag=True, help="Build the built-in probes.")
@click.option("--run", is_flag=True, help="Then run the probes and each target's run command on a GPU.")
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(0, 4096),
    default=0,
    metavar="N",
    help="Builds at once. By default, what cores and free memory allow.",
)
@click.option("--no-cache", is_flag=True, help="Neither use nor store results.")
@click.option("--no-shortcuts", is_flag=True, help="Precompile no header, and link every object.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e6, min_open=True),
    metavar="SECONDS",
    help="The limit for each build, in place of the target's.",
)
@click.option(
    "--junit", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Write JUnit XML too."
)
@options.rocm_path
@options.strict
@options.as_json
def command(
    files: tuple[str, ...],
    archs: tuple[str, ...],
    targets: tuple[str, ...],
    probes: bool,
    run: bool,
    jobs: int,
    no_cache: bool,
    no_shortcuts: bool,
    timeout: float | None,
    junit: Path | None,
    rocm_path: Path | None,
    strict: bool,
    as_json: bool,
) -> int:
    """Build FILEs, else the config's targets, else the built-in probes, for each arch.

    \b
    Example:
      rocmenv smoke src/attention.hip --arch gfx1100,gfx1200
    """
    request = job.Request(
        files=list(files),
        archs=resolve_archs(archs),
        targets=list(targets),
        probes=probes,
        run=run,
        options=Options(jobs, not no_cache, not no_shortcuts, timeout),
    )
    config = config_file.find()
    chosen = job.chosen_targets(request, config)
    if junit:  # Before the build, so that a bad path wastes none.
        junit.parent.mkdir(parents=True, exist_ok=True)
    toolchain = choice.choose(rocm_path, user.at_terminal())
    with matrix.live() as watcher:
        report = job.Job(request, config, toolchain).run(chosen, watcher)
    if junit:
        from rocmenv.cli.render.junit import render

        junit.write_bytes(render(report))
    status = finish(report, matrix.show, as_json=as_json, strict=strict)
    if os.environ.get("GITHUB_ACTIONS"):
        for finding in report.findings:
            say(annotation(finding), err=as_json)
    return status
