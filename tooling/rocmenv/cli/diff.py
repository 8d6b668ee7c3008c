"""rocmenv diff"""

import os
from functools import partial
from pathlib import Path

import click

from rocmenv.base.errors import UserError
from rocmenv.base.report_file import Kind, ReportFile
from rocmenv.building.build_run import Options
from rocmenv.cli import options, user
from rocmenv.cli.render import annotations, changes, changes_html, changes_markdown, progress
from rocmenv.cli.render.output import INTERRUPTED, finish
from rocmenv.gpu.present import resolve_archs
from rocmenv.jobs.diff import job
from rocmenv.jobs.diff.report import DiffReport
from rocmenv.project import config as config_file
from rocmenv.project.config import DiffLimits

_MARKDOWN = Kind(
    "a report of rocmenv diff",
    lambda start: start.startswith(changes_markdown.TITLE.encode()),
    makes_folders=True,
)
_PAGE = Kind(
    "a page of rocmenv diff",
    lambda start: start.startswith(changes_html.START.encode()),
    makes_folders=True,
)


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click does not say where a "--" stood."""
        at = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:at])
        ctx.params["paths"] = args[at + 1 :]
        if args[at:] == ["--"] or "" in args[at:]:  # In CI, -- $UNSET must not stand for everything.
            ctx.fail("there is no path after --")
        return rest


@click.command("diff", cls=_Command, short_help="Show what a change did to each kernel.")
@click.argument("what", nargs=-1, metavar="[REV | A..B | A...B | OLD NEW] [-- PATH...]")
@options.arch
@click.option(
    "--target", "targets", multiple=True, metavar="NAME", help="Compare only this target. Repeatable."
)
@click.option("--launches", is_flag=True, help="Compare the launches that each target's run makes too.")
@click.option("--isa", metavar="KERNEL", help="Show how the disassembly changed. A glob on the bare name.")
@options.report_file("--markdown", kind=_MARKDOWN, help="Write a table for a pull request too.")
@options.report_file("--html", kind=_PAGE, help="Write a page with every changed kernel's code too.")
@options.jobs
@options.no_cache
@options.no_sandbox
@options.rocm_path
@click.option(
    "--base-rocm-path",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Build REV with the ROCm installed here.",
)
@options.verbose
@options.strict
@options.as_json
def command(
    what: tuple[str, ...],
    archs: tuple[str, ...],
    targets: tuple[str, ...],
    launches: bool,
    isa: str | None,
    markdown: ReportFile | None,
    html: ReportFile | None,
    paths: list[str],
    jobs: int,
    no_cache: bool,
    no_sandbox: bool,
    rocm_path: Path | None,
    base_rocm_path: Path | None,
    verbose: bool,
    strict: bool,
    as_json: bool,
) -> int:
    """Compare each kernel of the working tree with that of REV, for each arch. Or compare two built files.

    REV is HEAD by default, and main... is where this branch left main. A..B and A...B compare two
    revisions, as git does. With PATHs, only the sources that read them count. Only a new failure fails.

    \b
    Example:
      rocmenv diff main... --markdown review.md
    """
    asked, config = resolve_archs(archs), config_file.find()
    if len(what) > 2 or (len(what) == 2 and (targets or paths or launches or rocm_path or base_rocm_path)):
        message = "diff takes a revision, or two built files with no path, --target, --launches or ROCm"
        raise UserError("usage", message, "see `rocmenv diff --help`")
    listed = isa or ("*" if html else None)
    if len(what) == 2:
        from rocmenv.jobs.diff import built_files

        limits = config.diff if config else DiffLimits()
        report = built_files.compare(Path(what[0]), Path(what[1]), asked, listed, limits)
    else:
        settings = Options(jobs, reuse=not no_cache, isa=listed, sandboxed=not no_sandbox)
        settings = settings._replace(purpose="launches" if launches else "build")
        revision = what[0] if what else "HEAD"
        request = job.Request(revision, asked, list(targets), rocm_path, base_rocm_path, settings, paths)
        prepared = job.Job(request, config, user.at_terminal())
        with progress.shown() as so_far:
            report = prepared.run(so_far)
    _write_markdown(report, markdown)
    if html:
        html.write(changes_html.render(report).encode())
    for change in () if isa else report.changes:
        change.isa = None
    annotations.show(report.findings, err=as_json)
    status = finish(report, partial(changes.show, verbose=verbose, isa=isa), as_json=as_json, strict=strict)
    return INTERRUPTED if report.interrupted else status


def _write_markdown(report: DiffReport, file: ReportFile | None) -> None:
    files = [file] if file else []
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary and not (file and os.path.realpath(file.path) == os.path.realpath(summary)):
        files.append(ReportFile(Path(summary), _MARKDOWN))
    for each in files:
        each.write(changes_markdown.render(report).encode())
