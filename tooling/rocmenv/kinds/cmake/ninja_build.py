"""Has Ninja build a configured project, and judges its objects."""

import os

from rocmenv.building.cell import BuiltIn
from rocmenv.building.compiling import Compiler
from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.kinds import artifacts
from rocmenv.kinds.cmake.project import Project
from rocmenv.kinds.host_side import HostSide
from rocmenv.kinds.listing import Listing
from rocmenv.project.compile_commands import Entry
from rocmenv.project.sandbox.tree import Changes


def run(project: Project, entries: list[Entry], listing: Listing, cores: int) -> Outcome:
    builder = project.builder
    if lost := _flags_lost(project, entries):
        return Outcome(lost)
    objects = {entry.output: entry.source for entry in entries if entry.output}
    goals = (listing.left_out is None and project.goals) or [
        os.path.relpath(path, project.folder) for path in objects
    ]
    command, before = project.ninja_command(goals, cores), listing.view
    project.state.drop_stale_objects(before)
    made, rerun = project.run(command), project.rerun(command)
    view = project.sandbox.view()
    is_idle = project.state.record(project.entries, view, project.arch, cores)
    built = {path: source for path, source in objects.items() if path.exists()}
    if made.ok:
        outcome = artifacts.inspect(builder, built, project.arch, project.timeout)
        compiler = Compiler(builder, shortcuts=False)
        reviewed = [finding for each in listing.gpu for finding in compiler.review(listing.unit(each))]
        outcome.findings = [*outcome.findings, *reviewed, *builder.compiler_warnings(made, project.folder)]
    else:
        unbuilt = [source for path, source in objects.items() if path not in built]
        outcome = Outcome(builder.findings(made, rerun, project.folder, unbuilt))
    # In the project, a program that the build has put there would be the user's own, from an earlier build.
    programs = (view.word(path) for path in view.generated if path.startswith(view.top))
    has_programs = any(os.path.isfile(path) and os.access(path, os.X_OK) for path in programs)
    outcome.built_in = BuiltIn(project.folder, view.place(project.root) if has_programs else None)
    outcome.cached = is_idle and made.ok
    outcome.log_and_rerun = lambda: builder.log_and_rerun(made.log, rerun, project.root)
    return outcome


def host_side(project: Project) -> HostSide:
    if not project.configured.ok:
        return HostSide(Changes(), project.why_not_configured())
    entries = project.hip_entries()
    if failure := _flags_lost(project, entries) or project.generate(entries):
        return HostSide(Changes(), failure)
    builder, command = project.builder, project.ninja_command(project.goals, project.builder.jobs)
    project.state.drop_stale_objects(project.sandbox.view())
    made = project.run(command)
    project.state.record(project.entries, project.sandbox.view(), None, builder.jobs)
    failure = [] if made.ok else builder.findings(made, project.rerun(command), project.folder)
    return HostSide(project.sandbox.changes(), failure, project.folder)


def _flags_lost(project: Project, entries: list[Entry]) -> list[Finding]:
    if all(set(project.own_flags) <= set(entry.words) for entry in entries):
        return []
    message = f"the defines, flags or include_dirs of {project.target.name} do not reach CMake's compiler"
    fix = "the project sets its own flags: pass these through one of its variables, in cmake_args"
    return [Finding(code="target-invalid", message=message, fix=fix)]
