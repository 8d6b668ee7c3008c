"""Has Ninja build a configured project, and judges its objects."""

import os

from rocmenv.building.cell import BuiltIn
from rocmenv.building.compiling import Compiler
from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.kinds import artifacts
from rocmenv.kinds.cmake.project import Project
from rocmenv.kinds.listing import Listing
from rocmenv.project.compile_commands import Entry


def run(project: Project, entries: list[Entry], listing: Listing, cores: int) -> Outcome:
    builder, target = project.builder, project.target
    if not all(set(project.own_flags) <= set(entry.words) for entry in entries):
        message = f"the defines, flags or include_dirs of {target.name} do not reach CMake's compiler"
        fix = "the project sets its own flags: pass these through one of its variables, in cmake_args"
        return Outcome([Finding(code="target-invalid", message=message, fix=fix)])
    objects = {entry.output: entry.source for entry in entries if entry.output}
    goals = target.cmake_targets or [os.path.relpath(path, project.folder) for path in objects]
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
