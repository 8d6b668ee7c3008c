"""`smoke --run`: the probes, then each target's own `run` command, on the GPUs that are visible."""

import os
from pathlib import Path

from rocmenv.building import commands
from rocmenv.building.builder import Builder
from rocmenv.building.cell import Cell
from rocmenv.building.probes import reference
from rocmenv.building.probes.probes import Probes
from rocmenv.building.running.devices import Devices
from rocmenv.building.running.launch import PROBE_SECONDS, launch
from rocmenv.building.targets import cmake_project
from rocmenv.building.work import Outcome, PlannedCell, Task, settled
from rocmenv.findings.model import Finding
from rocmenv.gpu import visibility
from rocmenv.project.config import Target


def _skipped(name: str, arch: str, why: str) -> PlannedCell:
    return PlannedCell(f"{name} (run)", arch, [settled(Outcome(not_run=("skipped", why)))])


def _only(builder: Builder, device: int) -> dict[str, str]:
    return visibility.only_device(device, builder.toolchain.env, reorders=os.name != "nt")


def probe_cells(probes: Probes, archs: list[str], devices: Devices) -> list[PlannedCell]:
    names = [name for name in probes.names if name in reference.REFERENCES]

    def plan(name: str, arch: str) -> PlannedCell:
        device = devices.index_for(arch)
        if device is None:
            return _skipped(name, arch, devices.why_not())
        cell = probes.cell(name, arch)

        def then_run(outcomes: list[Outcome]) -> list[Outcome]:
            (built,) = cell.conclude(outcomes)
            return (
                [built, check_program(probes.builder, name, built.product, device)]
                if built.product
                else [built]
            )

        return PlannedCell(f"{name} (run)", arch, cell.tasks, conclude=then_run)

    return [plan(name, arch) for name in names for arch in archs]


def check_program(builder: Builder, probe: str, program: Path, device: int) -> Outcome:
    """Run a probe on one device, and compare what it prints with the reference."""
    # Up to ROCm 7.14, HIP fails to load a program that lacks code for any visible GPU.
    argv, mask = [str(program), "0"], _only(builder, device)
    made = launch(builder, argv, program.parent, PROBE_SECONDS, **mask)
    rerun = commands.as_typed(argv, mask)
    if not made.ok:
        return Outcome(
            commands.failure(builder, "run-failed", f"the {probe} probe", made, rerun, program.parent)
        )
    problem = reference.mismatch(probe, made.log)
    fix = "run `rocmenv doctor`; if it is clean, this ROCm computes wrongly on this GPU"
    findings = (
        [Finding(code="wrong-result", message=f"the {probe} probe {problem}", fix=fix)] if problem else []
    )
    return Outcome(findings, receipt=lambda: builder.receipt(made.log, rerun, program.parent))


def target_cell(builder: Builder, target: Target, root: Path, built: Cell, devices: Devices) -> PlannedCell:
    device = devices.index_for(built.arch)
    if device is None:
        return _skipped(target.name, built.arch, devices.why_not())
    if built.status != "passed":
        return _skipped(target.name, built.arch, "it was not built")

    def run() -> Outcome:
        values = commands.placeholders(builder, built.arch)
        if target.kind == "cmake":
            values["build"] = str(cmake_project.Project(builder, target, root, built.arch).folder)
        timeout = builder.timeout(target.timeout)
        argv = commands.argv_of(target.run or "", values)
        variables = commands.arch_variables(built.arch) | _only(builder, device)
        made, rerun = launch(builder, argv, root, timeout, **variables), commands.as_typed(argv, variables)
        what = f"the run command of {target.name}"
        return Outcome([] if made.ok else commands.failure(builder, "run-failed", what, made, rerun, root))

    return PlannedCell(f"{target.name} (run)", built.arch, [Task(run, cores=builder.jobs)])
