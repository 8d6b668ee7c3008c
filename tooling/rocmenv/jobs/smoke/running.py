"""The part of a smoke run that starts programs: `--run` and `--emulate`."""

from pathlib import Path

from rocmenv.building import commands
from rocmenv.building.cell import Cell
from rocmenv.building.matrix import Matrix, Row
from rocmenv.building.probes.probes import Probes
from rocmenv.building.probes.reference import REFERENCES
from rocmenv.building.running import runners, stations
from rocmenv.building.running.emulator import Emulator
from rocmenv.building.running.runs import Runs
from rocmenv.findings.model import Finding
from rocmenv.gpu.catalogue import COMPONENTS
from rocmenv.project.config import Config, Target


def is_overwritten(target: Target) -> bool:
    """Whether another build can replace what its run needs, which lies in the project."""
    return bool(target.run) and (target.prepare is not None or target.kind == "command")


def _turns(row: Row) -> list[Row]:
    """The parts of a row that can be built before any of them is run."""
    target = row.target
    if commands.names_the_arch(target.prepare) or not all(map(commands.names_the_arch, target.artifacts)):
        return [row._replace(archs=[arch]) for arch in row.archs]
    return [row]


class Running:
    def __init__(
        self,
        matrix: Matrix,
        probes: Probes,
        root: Path,
        config: Config | None,
        archs: list[str],
        emulator: Emulator | None,
    ) -> None:
        self._matrix, self._probes, self._root, self._emulator = matrix, probes, root, emulator
        by_arch = {
            arch: emulator.runner(arch) if emulator else runners.configured(arch, config, matrix.builder)
            for arch in archs
        }
        self._stations = stations.survey(probes, root, by_arch)
        self._runs = Runs(matrix, probes, self._stations)
        self.notes: list[Finding] = []

    def probes(self, are_asked_for: bool) -> list[Cell]:
        names = [name for name in self._probes.names if name in REFERENCES]
        slow = [name for name in names if name in COMPONENTS and COMPONENTS[name].libraries]
        if self._emulator and slow and not are_asked_for:
            self._note(f"{', '.join(slow)} had no probe emulated, as those are slow", "add --probes for them")
            names = [name for name in names if name not in slow]
        return self._runs.probes(names)

    def targets(self, rows: list[Row], cells: list[Cell]) -> tuple[list[Cell], list[Cell]]:
        """Run the targets of `rows`, building those that `cells` lacks. Returns the builds and the runs."""
        with_run = {row.target.name: row.target for row in rows if row.target.run}
        ready = {name: target for name, target in with_run.items() if not is_overwritten(target)}
        ran = self._runs.targets([(ready[cell.target], cell) for cell in cells if cell.target in ready])
        built = []
        for turn in (turn for row in rows if is_overwritten(row.target) for turn in _turns(row)):
            fresh = self._matrix.build(self._root, [turn])
            built += fresh
            ran += self._runs.targets([(turn.target, cell) for cell in fresh])
        self._explain(has_own_runs=bool(with_run) or not rows)
        return built, ran

    def _explain(self, has_own_runs: bool) -> None:
        obstacles = [station.obstacle for station in self._stations.values()]
        if not all(obstacles):
            if not has_own_runs:
                fix = "give a target a run command, or `run = true` if its sources have a main"
                self._note("none of the project's own code was run", fix)
            return
        reasons = {obstacle.not_run[1] if obstacle and obstacle.not_run else None for obstacle in obstacles}
        if len(reasons) == 1 and (reason := reasons.pop()):
            fix = "`rocmenv doctor` says whether a GPU is in reach; without one, see --emulate and [runners]"
            if self._emulator:
                fix = f"it has {', '.join(self._emulator.configs)}: name one with --arch"
            self._note(f"nothing was run: {reason}", fix, subject=reason)

    def _note(self, message: str, fix: str, subject: str | None = None) -> None:
        self.notes.append(
            Finding(code="run-skipped", severity="info", message=message, fix=fix, subject=subject)
        )
