"""`smoke --run`: the probes, then each target's own `run` command, on each GPU that has the arch."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rocmenv.building import commands, schedule
from rocmenv.building.build_run import BuildRun
from rocmenv.building.cell import Cell
from rocmenv.building.probes import reference
from rocmenv.building.probes.probes import Probes
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.findings.model import Finding
from rocmenv.kinds import host_side
from rocmenv.kinds.kind import kind_of_target
from rocmenv.kinds.own_tests import Harness
from rocmenv.project.config import Target
from rocmenv.project.root import shown
from rocmenv.project.sandbox.tree import Tree
from rocmenv.running import blame, preload
from rocmenv.running.linking import Linked, Linker
from rocmenv.running.runners import HERE
from rocmenv.running.sanitizer import Sanitizer
from rocmenv.running.sites import RunSite
from rocmenv.running.start import Started


class Runs:
    def __init__(self, build_run: BuildRun, probes: Probes, sites: Mapping[str, RunSite]) -> None:
        self._build_run, self._probes, self._sites = build_run, probes, sites
        self._faulty: dict[str, list[str]] = {arch: [] for arch in sites}
        """The probes that an emulator fails."""
        self.sanitizer: Sanitizer | None = None

    def probes(self, names: Sequence[str]) -> list[Cell]:
        """These come first: on an emulator, they are the control for the targets."""
        wanted = [(name, site) for name in names for site in self._sites.values()]
        builds = {(n, s.arch): self._probes.cell(n, s.arch) for n, s in wanted if not s.obstacle}
        done = schedule.perform([cell.tasks[0] for cell in builds.values()], self._build_run.builder.jobs)
        planned, started = [], set()
        for name, site in wanted:
            if site.obstacle:
                planned.append(self._cell(name, site, [site.obstacle]))
                continue
            build = builds[name, site.arch]
            (built,) = build.conclude([done[build.tasks[0]]])
            runs = [functools.partial(check_program, site, name, built.product)] if built.product else []
            planned.append(self._cell(name, site, [built], runs))
            if runs:
                started.add((name, site.arch))
        cells = self._build_run.run(planned)
        for (name, site), cell in zip(wanted, cells, strict=True):
            if site.emulated and (name, site.arch) in started and cell.status != "passed":
                self._faulty[site.arch].append(name)
        return cells

    def controls(self, tree: Tree) -> list[Cell]:
        """Those of the sanitizer, which then watches the targets' runs on the emulator."""
        self.sanitizer = Sanitizer(self._build_run, tree)
        working = [
            s for s in self._sites.values() if not s.obstacle and blame.BASIC not in self._faulty[s.arch]
        ]
        return self.sanitizer.controls(self._probes, working)

    def targets(self, built: Sequence[tuple[Target, Cell]]) -> list[Cell]:
        obstacles = {(target.name, cell.arch): self._obstacle(cell) for target, cell in built}
        linked: dict[str, dict[str, Linked]] = {}
        for name, target in {target.name: target for target, _ in built if target.runs_its_program}.items():
            archs = [arch for (its, arch), obstacle in obstacles.items() if its == name and not obstacle]
            if archs:
                root = self._sites[archs[0]].root
                lines = host_side.LINES if self.sanitizer else []
                linked[name] = Linker(self._build_run.builder, target, root, self._probes.names, lines).build(
                    archs
                )
        planned = []
        for target, cell in built:
            site = self._sites[cell.arch]
            if obstacle := obstacles[target.name, cell.arch]:
                planned.append(self._cell(target.name, site, [obstacle]))
            else:
                planned.append(
                    self._target_cell(target, cell, site, linked.get(target.name, {}).get(cell.arch))
                )
        return self._build_run.run(planned)

    def _obstacle(self, built: Cell) -> Outcome | None:
        if obstacle := self._sites[built.arch].obstacle:
            return obstacle
        # A Triton kernel that could not be built from guesses may well be launched.
        if built.status == "unsupported":
            return Outcome(not_run=("unsupported", built.reason or ""))
        if built.status != "passed" and not (built.status == "skipped" and built.skipped_kernels):
            return Outcome(not_run=("skipped", "it was not built"))
        if blame.BASIC in self._faulty[built.arch]:
            return Outcome(not_run=("skipped", "the emulator fails the simplest probe on this arch"))
        return None

    def _target_cell(self, target: Target, built: Cell, site: RunSite, linked: Linked | None) -> PlannedCell:
        values = commands.placeholders(site.builder, site.arch)
        if built.built_in:
            values["build"] = str(built.built_in.folder)
            site = dataclasses.replace(site, root=built.built_in.root or site.root)
        what = f"the run command of {target.name}"
        calls = {} if linked else {what: values}
        for main, program in linked.programs.items() if linked else ():
            which = f" for {shown(main)}" if linked and len(linked.programs) > 1 else ""
            calls[what + which] = values | {"program": str(program)}
        runs = [functools.partial(self._run, target, site, what, values) for what, values in calls.items()]
        is_alone = not kind_of_target(target).runs_in_parallel
        return self._cell(target.name, site, linked.steps if linked else [], runs, is_alone)

    def _run(
        self, target: Target, site: RunSite, what: str, values: Mapping[str, str], device: int
    ) -> Outcome:
        argv, variables = commands.argv_of(target.run or "", values), commands.arch_variables(site.arch)
        timeout = site.builder.timeout(target.timeout)
        harness = kind_of_target(target).harness(site.builder, target, site.arch)
        if self.sanitizer and harness:
            outcome = self._in_harness(harness, self.sanitizer, site, argv, what, timeout)
            outcome.findings = [
                blame.of_own_run(f, []) if f.code == "run-failed" else f for f in outcome.findings
            ]
            return outcome
        if self.sanitizer:  # With lines, should the command build its own program.
            variables |= host_side.for_every_clang(host_side.LINES)
            _, findings = self.sanitizer.start(site, argv, device, what, timeout, variables)
        else:
            _, findings = site.start(argv, device, what + _on(site, device), timeout, variables)
        if site.emulated:
            findings = [blame.of_own_run(finding, self._faulty[site.arch]) for finding in findings]
        return Outcome(findings)

    def _in_harness(
        self,
        harness: Harness,
        sanitizer: Sanitizer,
        site: RunSite,
        argv: list[str],
        what: str,
        timeout: float,
    ) -> Outcome:
        """The compiler of such a kind places the barriers, so only memory is watched."""
        builder, device = site.builder, site.devices.serving(site.arch)[0]
        checks = [check for check in sanitizer.trusted.get(site.arch, ()) if check == "memory"]

        def start(folder: Path, words: list[str], title: str) -> tuple[Started, list[Finding]]:
            variables = harness.variables(folder, preload.runtime_of(builder))
            started, found = sanitizer.start(site, words, device, title, timeout, variables, checks)
            # Its variables name a folder that will be gone.
            rerun = f"rocmenv smoke --emulate --arch {site.arch}"
            return started._replace(rerun=rerun), [each.model_copy(update={"rerun": rerun}) for each in found]

        with builder.store.work.task_folder() as folder:
            started, failure = start(folder, harness.control, f"the control for {harness.what}")
            if failure and harness.has_launched(folder):
                return Outcome(
                    not_run=("unsupported", f"the emulator gets {harness.what} wrong on this arch")
                )
            if failure:
                return Outcome(failure)
        with builder.store.work.task_folder() as folder:
            started, failure = start(folder, argv, what)
            outcome = harness.conclude(folder, started.made, failure)
        outcome.log_and_rerun = lambda: builder.log_and_rerun(started.made.log, started.rerun, site.root)
        return outcome

    def _cell(
        self,
        name: str,
        site: RunSite,
        before: Sequence[Outcome],
        runs: Sequence[Callable[[int], Outcome]] = (),
        is_alone: bool = False,
    ) -> PlannedCell:
        """`before` are the steps that are done. Each of `runs` is then given each device in turn."""

        def run_all() -> Outcome:
            outcomes.extend(run(device) for run in runs for device in site.devices.serving(site.arch))
            return Outcome()

        outcomes = list(before)
        # This machine's GPUs get one program at a time, as they would from the user.
        cores = site.builder.jobs if is_alone or (site.runner is HERE and not site.emulated) else 1
        return PlannedCell(
            f"{name} (run)",
            site.arch,
            [Task(run_all, cores, label=f"running {name}")],
            conclude=lambda timed: [*outcomes, *timed],
            is_run=True,
            emulated=site.emulated,
        )


def _on(site: RunSite, device: int) -> str:
    return f" on device {device}" if len(site.devices.serving(site.arch)) > 1 else ""


def check_program(site: RunSite, probe: str, program: Path, device: int) -> Outcome:
    """Run a probe on one device, and compare what it prints with the reference."""
    what = f"the {probe} probe{_on(site, device)}"
    (made, rerun), findings = site.start([str(program), "0"], device, what, site.probe_seconds, {})
    if not findings and (problem := reference.mismatch(probe, made.log)):
        fix = "run `rocmenv doctor`; if it is clean, this ROCm computes wrongly on this GPU"
        findings = [Finding(code="wrong-result", message=f"{what} {problem}", fix=fix)]
    outcome = Outcome(findings, log_and_rerun=lambda: site.builder.log_and_rerun(made.log, rerun, site.root))
    return blame.of_probe(probe, outcome) if site.emulated else outcome
