"""`smoke --run`: the probes, then each target's own `run` command, on each GPU that has the arch."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rocmenv.building import commands, schedule
from rocmenv.building.cell import Cell
from rocmenv.building.matrix import Matrix
from rocmenv.building.probes import reference
from rocmenv.building.probes.probes import Probes
from rocmenv.building.running import blame
from rocmenv.building.running.linking import Linked, Linker
from rocmenv.building.running.runners import HERE
from rocmenv.building.running.stations import Station
from rocmenv.building.targets import cmake_project
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.findings.model import Finding
from rocmenv.project.config import Target
from rocmenv.project.root import shown

# The run command of any other kind has to build what it runs, in a folder that all archs share.
_RUN_SIDE_BY_SIDE = ("sources", "cmake", "triton", "command")


class Runs:
    def __init__(self, matrix: Matrix, probes: Probes, stations: Mapping[str, Station]) -> None:
        self._matrix, self._probes, self._stations = matrix, probes, stations
        self._faulty: dict[str, list[str]] = {arch: [] for arch in stations}
        """The probes that an emulator fails."""

    def probes(self, names: Sequence[str]) -> list[Cell]:
        """These come first: on an emulator, they are the control for the targets."""
        wanted = [(name, station) for name in names for station in self._stations.values()]
        builds = {(n, s.arch): self._probes.cell(n, s.arch) for n, s in wanted if not s.obstacle}
        done = schedule.perform([cell.tasks[0] for cell in builds.values()], self._matrix.builder.jobs)
        planned, started = [], set()
        for name, station in wanted:
            if station.obstacle:
                planned.append(self._cell(name, station, [station.obstacle]))
                continue
            build = builds[name, station.arch]
            (built,) = build.conclude([done[build.tasks[0]]])
            runs = [functools.partial(check_program, station, name, built.product)] if built.product else []
            planned.append(self._cell(name, station, [built], runs))
            if runs:
                started.add((name, station.arch))
        cells = self._matrix.run(planned)
        for (name, station), cell in zip(wanted, cells, strict=True):
            if station.emulated and (name, station.arch) in started and cell.status != "passed":
                self._faulty[station.arch].append(name)
        return cells

    def targets(self, built: Sequence[tuple[Target, Cell]]) -> list[Cell]:
        obstacles = {(target.name, cell.arch): self._obstacle(cell) for target, cell in built}
        linked: dict[str, dict[str, Linked]] = {}
        for name, target in {target.name: target for target, _ in built if target.runs_its_program}.items():
            archs = [arch for (its, arch), obstacle in obstacles.items() if its == name and not obstacle]
            if archs:
                root = self._stations[archs[0]].root
                linked[name] = Linker(self._matrix.builder, target, root, self._probes.names).build(archs)
        planned = []
        for target, cell in built:
            station = self._stations[cell.arch]
            if obstacle := obstacles[target.name, cell.arch]:
                planned.append(self._cell(target.name, station, [obstacle]))
            else:
                planned.append(self._target_cell(target, station, linked.get(target.name, {}).get(cell.arch)))
        return self._matrix.run(planned)

    def _obstacle(self, built: Cell) -> Outcome | None:
        if obstacle := self._stations[built.arch].obstacle:
            return obstacle
        if built.status != "passed":
            return Outcome(not_run=("skipped", "it was not built"))
        if blame.BASIC in self._faulty[built.arch]:
            return Outcome(not_run=("skipped", "the emulator fails the simplest probe on this arch"))
        return None

    def _target_cell(self, target: Target, station: Station, linked: Linked | None) -> PlannedCell:
        values = commands.placeholders(station.builder, station.arch)
        if target.kind == "cmake":
            values["build"] = str(
                cmake_project.Project(station.builder, target, station.root, station.arch).folder
            )
        what = f"the run command of {target.name}"
        calls = {} if linked else {what: values}
        for main, program in linked.programs.items() if linked else ():
            which = f" for {shown(main)}" if linked and len(linked.programs) > 1 else ""
            calls[what + which] = values | {"program": str(program)}
        runs = [functools.partial(self._run, target, station, what, values) for what, values in calls.items()]
        is_alone = target.kind not in _RUN_SIDE_BY_SIDE
        return self._cell(target.name, station, linked.steps if linked else [], runs, is_alone)

    def _run(
        self, target: Target, station: Station, what: str, values: Mapping[str, str], device: int
    ) -> Outcome:
        argv, variables = commands.argv_of(target.run or "", values), commands.arch_variables(station.arch)
        timeout = station.builder.timeout(target.timeout)
        _, findings = station.start(argv, device, what + _on(station, device), timeout, variables)
        if station.emulated:
            findings = [blame.of_own_run(finding, self._faulty[station.arch]) for finding in findings]
        return Outcome(findings)

    def _cell(
        self,
        name: str,
        station: Station,
        before: Sequence[Outcome],
        runs: Sequence[Callable[[int], Outcome]] = (),
        is_alone: bool = False,
    ) -> PlannedCell:
        """`before` are the steps that are done. Each of `runs` is then given each device in turn."""

        def run_all() -> Outcome:
            outcomes.extend(run(device) for run in runs for device in station.devices.serving(station.arch))
            return Outcome()

        outcomes = list(before)
        # This machine's GPUs get one program at a time, as they would from the user.
        cores = station.builder.jobs if is_alone or (station.runner is HERE and not station.emulated) else 1
        return PlannedCell(
            f"{name} (run)",
            station.arch,
            [Task(run_all, cores)],
            conclude=lambda timed: [*outcomes, *timed],
            is_run=True,
            emulated=station.emulated,
        )


def _on(station: Station, device: int) -> str:
    return f" on device {device}" if len(station.devices.serving(station.arch)) > 1 else ""


def check_program(station: Station, probe: str, program: Path, device: int) -> Outcome:
    """Run a probe on one device, and compare what it prints with the reference."""
    what = f"the {probe} probe{_on(station, device)}"
    (made, rerun), findings = station.start([str(program), "0"], device, what, station.probe_seconds, {})
    if not findings and (problem := reference.mismatch(probe, made.log)):
        fix = "run `rocmenv doctor`; if it is clean, this ROCm computes wrongly on this GPU"
        findings = [Finding(code="wrong-result", message=f"{what} {problem}", fix=fix)]
    outcome = Outcome(findings, receipt=lambda: station.builder.receipt(made.log, rerun, station.root))
    return blame.of_probe(probe, outcome) if station.emulated else outcome
