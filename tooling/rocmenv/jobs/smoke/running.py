"""The part of a smoke run that starts programs: `--run` and `--emulate`."""

from collections.abc import Iterator
from pathlib import Path

from rocmenv.building import commands
from rocmenv.building.cell import Cell
from rocmenv.building.matrix import Matrix, Row
from rocmenv.building.probes.probes import Probes
from rocmenv.building.probes.reference import REFERENCES
from rocmenv.building.running import runners, stations
from rocmenv.building.running.emulator import Emulator
from rocmenv.building.running.runs import Runs
from rocmenv.building.work import PlannedCell
from rocmenv.findings.model import Finding, Severity
from rocmenv.gpu.catalogue import COMPONENTS
from rocmenv.project.config import Config


def _batches(rows: list[Row]) -> Iterator[list[Row]]:
    """What can be built before any of it is run. A `prepare` or a `command` writes in the project."""
    batch: list[Row] = []
    for row in rows:
        target = row.target
        parts = [row]
        if commands.names_the_arch(target.prepare) or not all(map(commands.names_the_arch, target.artifacts)):
            parts = [row._replace(archs=[arch]) for arch in row.archs]
        for part in parts if target.run else [row]:
            if (target.prepare or target.command) and any(earlier.target.run for earlier in batch):
                yield batch
                batch = []
            batch.append(part)
    yield batch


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
            fix = "run them apart, with `rocmenv smoke --emulate --probes`"
            self._note(f"{', '.join(slow)} had no probe emulated, as those are slow", fix)
            names = [name for name in names if name not in slow]
        return self._runs.probes(names)

    def targets(self, rows: list[Row], beside: list[PlannedCell]) -> list[Cell]:
        """Build `rows` in their order, and run those that have a `run`. `beside` are built with the first."""
        cells = []
        for batch in _batches(rows):
            built = self._matrix.build(self._root, batch, beside)
            targets = {row.target.name: row.target for row in batch if row.target.run}
            cells += built + self._runs.targets(
                [(targets[c.target], c) for c in built if c.target in targets]
            )
            beside = []
        self._explain(has_own_runs=not rows or any(row.target.run for row in rows))
        return cells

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
            # Unsupported cells alone would pass --strict.
            self._note(f"nothing was run: {reason}", fix, "warning" if self._emulator else "info", reason)

    def _note(self, message: str, fix: str, severity: Severity = "info", subject: str | None = None) -> None:
        self.notes.append(
            Finding(code="run-skipped", severity=severity, message=message, fix=fix, subject=subject)
        )
