"""`cmake` targets. CMake says what is compiled, and how, for each arch.

We then compile that ourselves, which shares the host passes and the cache. Ninja builds it where the
target is to be linked, or where the project has chosen a compiler that is not this ROCm's.
"""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rocmenv.building.builder import Made
from rocmenv.building.cache import identity
from rocmenv.building.compiling import Compiler
from rocmenv.building.targets import artifacts, compiles
from rocmenv.building.targets.cmake_project import Project, missing_tool
from rocmenv.building.targets.order import Order
from rocmenv.building.work import Outcome, PlannedCell, Task, settled
from rocmenv.findings import wording
from rocmenv.findings.model import Finding
from rocmenv.gpu import archs
from rocmenv.project.compile_commands import Entry
from rocmenv.project.root import shown
from rocmenv.toolchain.model import Toolchain


class _Configured(NamedTuple):
    entries: list[Entry]
    """Those that compile HIP."""
    failure: Outcome | None = None
    own_rules: int = 0


def plan(order: Order) -> list[PlannedCell]:
    builder, target = order.builder, order.target
    if tool := missing_tool(builder.toolchain):
        missing = Finding(code="tool-missing", message=f"{tool} is not on PATH", fix="install it")
        return [PlannedCell(target.name, arch, [settled(Outcome([missing]))]) for arch in order.archs]
    projects = {arch: Project(builder, target, order.root, arch) for arch in order.archs}
    configured = _configure_all(order, list(projects.values()))
    cells, sources = [], {}
    cores = max(1, builder.jobs // len(projects))
    for (arch, project), (entries, failure, _) in zip(projects.items(), configured, strict=True):
        is_ours = all(_is_our_compiler(entry, builder.toolchain) for entry in entries)
        if failure:
            cells.append(PlannedCell(target.name, arch, [settled(failure)]))
        elif is_ours and not ((target.cmake_targets or target.run) and order.is_whole):
            has_own_flags = "HIPFLAGS" in project.variables and _reach_all(project.own_flags, entries)
            sources[arch] = [
                compiles.of_entry(e, [] if has_own_flags else project.own_flags) for e in entries
            ]
        else:
            task = Task(_NinjaBuild(project, entries, cores), cores)
            cells.append(PlannedCell(target.name, arch, [task], target.allow_empty))
    cells += compiles.cells_by_arch(order, sources)
    for cell in cells if order.is_whole else ():
        if number := configured[order.archs.index(cell.arch)].own_rules:
            cell.tasks.append(settled(Outcome([_own_rules(target.name, number)])))
    return sorted(cells, key=lambda cell: order.archs.index(cell.arch))


def plan_host_file(order: Order) -> list[PlannedCell]:
    """After `plan`, which has configured the project."""
    cells, sources = [], {}
    for arch in order.archs:
        project = Project(order.builder, order.target, order.root, arch)
        with project.opened() as freshness:
            entries = [entry for entry in project.entries() if order.is_host_file(entry.source)]
            failure = _generate(project, freshness.generated_for(entries)) if entries else None
        if failure:
            cells.append(PlannedCell(order.target.name, arch, [settled(failure)]))
        else:
            sources[arch] = [compiles.of_host_file(order, compiles.of_entry(e, [])) for e in entries]
    order.builder.forget_files()
    return cells + compiles.cells_by_arch(order, sources)


def _own_rules(name: str, number: int) -> Finding:
    return Finding(
        code="own-rules",
        severity="warning",
        message=f"{name} also compiles HIP by custom commands, which were not checked: {number} in all",
        fix='use a `capture` target, as in capture = "cmake -B out && cmake --build out"',
    )


def _configure_all(order: Order, projects: list[Project]) -> list[_Configured]:
    asked = order.compiler.asked
    keys = {project: identity.digest(project.folder, order.target.exclude) for project in projects}
    new = [project for project in projects if keys[project] not in asked]
    if new:
        with ThreadPoolExecutor(order.builder.jobs) as pool:
            results = pool.map(lambda project: _configure(project, order.exported_from is not None), new)
            asked.update(zip((keys[project] for project in new), results, strict=True))
        order.builder.forget_files()
    return [asked[keys[project]] for project in projects]


def _configure(project: Project, never_changes: bool) -> _Configured:
    """Configure it, and make the files that its HIP compiles need."""
    with project.opened() as freshness:
        is_done = never_changes and freshness.has_current_settings()
        if not is_done and (failure := project.configure(freshness)):
            return _Configured([], failure)
        entries = project.hip_entries(project.entries())
        if failure := _unusable(project, entries):
            return _Configured([], failure)
        if is_done:
            return _Configured(entries, own_rules=project.own_rules())
        if failure := _generate(project, freshness.generated_for(entries)):
            return _Configured([], failure)
        freshness.record_settings()
        return _Configured(entries, own_rules=project.own_rules())


def _generate(project: Project, goals: list[str]) -> Outcome | None:
    """Returns the failure, if it fails."""
    if not goals:
        return None
    ninja = project.ninja_command(goals, project.builder.jobs)
    made = project.run(ninja)
    return None if made.ok else Outcome(project.builder.findings(made, project.rerun(ninja), project.folder))


def _unusable(project: Project, entries: list[Entry]) -> Outcome | None:
    name = project.target.name
    if not entries:
        fix = 'turn on the project\'s HIP back end, as in cmake_args = ["-DUSE_HIP=ON"]; if it calls the '
        fix += "compiler from rules of its own, use a `capture` target"
        findings = [artifacts.no_gpu_code(f"CMake compiles no HIP source for {name}", fix)]
    else:
        foreign = [e for e in entries if not any(archs.serves(built, project.arch) for built in e.archs)]
        findings = [
            Finding.worded(
                wording.wrong_arch(name, entry.archs or ["the default arch"]), file=shown(entry.source)
            )
            for entry in foreign
        ]
    if not findings:
        return None
    return Outcome(findings, receipt=lambda: project.builder.receipt("", project.rerun(), project.root))


def _is_our_compiler(entry: Entry, toolchain: Toolchain) -> bool:
    folders = [toolchain.root / "bin", toolchain.root / "llvm/bin"]
    ours = [toolchain.clang[0], *(toolchain.hipcc or ())]
    ours += [str(folder / name) for folder in folders for name in ("clang++", "amdclang++", "hipcc")]
    program = shutil.which(entry.program, path=toolchain.env.get("PATH")) or entry.program
    return os.path.realpath(program) in map(os.path.realpath, ours)


def _reach_all(own_flags: list[str], entries: list[Entry]) -> bool:
    return all(set(own_flags) <= set(entry.words) for entry in entries)


@dataclass
class _NinjaBuild:
    project: Project
    entries: list[Entry]
    cores: int

    def __call__(self) -> Outcome:
        project, builder = self.project, self.project.builder
        if not _reach_all(project.own_flags, self.entries):
            return Outcome([self._lost_flags()])
        objects = {entry.output: entry.source for entry in self.entries if entry.output}
        goals = project.target.cmake_targets or [os.path.relpath(path, project.folder) for path in objects]
        ninja = project.ninja_command(goals, self.cores)
        with project.opened() as freshness:
            every_entry = project.entries()
            freshness.drop_stale_products(every_entry)
            made = project.run(ninja)
            idle = "ninja: no work to do" in made.log
            if not (idle or made.timed_out) and freshness.drop_overtaken_objects():
                made = project.run(ninja)
            if builder.store.reuse:
                freshness.record(every_entry, project.arch, self.cores)
            outcome = self._judge(made, project.rerun(ninja), objects)
        outcome.cached = idle
        outcome.receipt = lambda: builder.receipt(made.log, project.rerun(ninja), project.root)
        return outcome

    def _lost_flags(self) -> Finding:
        return Finding(
            code="target-invalid",
            message=f"the defines, flags or include_dirs of {self.project.target.name} "
            "do not reach CMake's compiler",
            fix="the project sets its own flags: pass these through one of its variables, in cmake_args",
        )

    def _judge(self, made: Made, rerun: str, objects: dict[Path, Path]) -> Outcome:
        project, builder = self.project, self.project.builder
        if not made.ok:
            unbuilt = [source for path, source in objects.items() if not path.exists()]
            return Outcome(builder.findings(made, rerun, project.folder, unbuilt))
        built = {path: source for path, source in objects.items() if path.exists()}
        outcome = artifacts.inspect(builder, built, project.arch, project.timeout)
        compiler = Compiler(builder, shortcuts=False)
        units = (
            compiles.unit_of(builder, project.root, compiles.of_entry(e, []), project.arch, project.timeout)
            for e in self.entries
        )
        reviewed = [finding for unit in units for finding in compiler.review(unit)]
        outcome.findings = [*outcome.findings, *reviewed, *builder.compiler_warnings(made, project.folder)]
        return outcome
