"""The part of a smoke run that starts programs: `--run` and `--emulate`."""

from rocmenv.building.cell import Cell
from rocmenv.building.probes.probes import Probes
from rocmenv.building.probes.reference import REFERENCES
from rocmenv.building.work import PlannedCell
from rocmenv.findings.model import Finding
from rocmenv.gpu.catalogue import COMPONENTS
from rocmenv.kinds.planner import BuildRequest, Planner
from rocmenv.project.config import Config
from rocmenv.running import runners, sites
from rocmenv.running.batches import batches
from rocmenv.running.emulator import Emulator
from rocmenv.running.null_runs import none_to_run
from rocmenv.running.runs import Runs


class Running:
    def __init__(
        self,
        planner: Planner,
        probes: Probes,
        config: Config | None,
        archs: list[str],
        emulator: Emulator | None,
    ) -> None:
        self._planner, self._probes, self._emulator = planner, probes, emulator
        by_arch = {
            arch: emulator.runner(arch) if emulator else runners.configured(arch, config, planner.run.builder)
            for arch in archs
        }
        self._sites = sites.survey(probes, planner.tree.root, by_arch)
        self._runs = Runs(planner.run, probes, self._sites)
        self.notes: list[Finding] = []

    def probes(self, are_asked_for: bool) -> list[Cell]:
        names = [name for name in self._probes.names if name in REFERENCES]
        slow = [name for name in names if name in COMPONENTS and COMPONENTS[name].libraries]
        if self._emulator and slow and not are_asked_for:
            fix = "run them apart, with `rocmenv smoke --emulate --probes`"
            message = f"{', '.join(slow)} had no probe emulated, as those are slow"
            self.notes.append(Finding(code="run-skipped", severity="info", message=message, fix=fix))
            names = [name for name in names if name not in slow]
        return self._runs.probes(names)

    def targets(self, requests: list[BuildRequest], beside: list[PlannedCell]) -> list[Cell]:
        """Build them in their order, and run those that have a `run`. `beside` are built with the first."""
        names = {request.target.name for request in requests if request.target.run}
        cells = self._runs.controls(self._planner.tree) if self._emulator and names else []
        for batch in batches(requests):
            built = self._planner.build(batch, beside)
            targets = {request.target.name: request.target for request in batch if request.target.run}
            cells += built + self._runs.targets(
                [(targets[c.target], c) for c in built if c.target in targets]
            )
            beside = []
        own = [cell for cell in cells if cell.is_run and cell.target.removesuffix(" (run)") in names]
        self._explain(has_own_runs=not requests or bool(names))
        if (
            own
            and all(cell.status == "unsupported" for cell in own)
            and all(note.severity != "error" for note in self.notes)
        ):
            message = f"none of the project's own code was run: {own[0].reason}"
            self.notes.append(
                Finding(code="not-checked", message=message, fix="name another arch with --arch")
            )
        return cells

    def _explain(self, has_own_runs: bool) -> None:
        obstacles = [site.obstacle for site in self._sites.values()]
        if not all(obstacles):
            if not has_own_runs:
                self.notes.append(none_to_run())
            return
        # Any other reason makes its cells skipped, which is an error already.
        if self._emulator and all(
            each and each.not_run and each.not_run[0] == "unsupported" for each in obstacles
        ):
            message = "nothing was run: the emulator has none of these archs"
            fix = f"it has {', '.join(self._emulator.configs)}: name one with --arch"
            self.notes.append(Finding(code="not-checked", message=message, fix=fix))
