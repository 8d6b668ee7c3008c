"""Which archs AMD's emulator can stand in for here. An emulated GPU never counts for "Can run"."""

from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.building import matrix
from rocmenv.building.probes.probes import Probes
from rocmenv.building.running import emulator, stations
from rocmenv.building.running.emulator import Emulator
from rocmenv.building.running.stations import Station
from rocmenv.findings.model import as_warnings, merge
from rocmenv.jobs.doctor.check import Check, Context, Outcome

_SECONDS = 600


def _installed(context: Context) -> Emulator | None:
    try:
        return emulator.find(context.toolchain) if context.toolchain and context.live else None
    except UserError:
        return None


def _is_inside(context: Context) -> bool:
    return context.live and emulator.is_preloaded(context.env)


def _check(context: Context) -> Outcome:
    found = context.once(_installed)
    if _is_inside(context):
        return Outcome("rocmenv itself runs under the emulator", cannot_run="the GPU is emulated")
    assert found and context.toolchain
    runners = {arch: found.runner(arch) for arch in context.archs or found.configs}

    def survey(building: matrix.Matrix) -> dict[str, Station]:
        return stations.survey(Probes(building.builder, []), Path(found.launcher.anchor), runners)

    surveyed = matrix.use(context.toolchain, matrix.Options(), survey)
    working = [arch for arch, station in surveyed.items() if not station.obstacle]
    obstacles = {arch: station.obstacle for arch, station in surveyed.items() if station.obstacle}
    findings = [
        finding.model_copy(update={"archs": [arch]})
        for arch, obstacle in obstacles.items()
        for finding in obstacle.findings
    ]
    return Outcome(
        f"the runtime starts on {', '.join(working) or 'none of these archs'}",
        merge(as_warnings(findings)),
        details=[f"{found.launcher} has {', '.join(found.configs)}"],
        not_run=[
            f"{arch}: {obstacle.not_run[1]}" for arch, obstacle in obstacles.items() if obstacle.not_run
        ],
        emulates=working,
    )


def _applies(context: Context) -> bool:
    return _is_inside(context) or context.once(_installed) is not None


CHECKS = [Check("emulator", "run", _check, _SECONDS, _applies)]
