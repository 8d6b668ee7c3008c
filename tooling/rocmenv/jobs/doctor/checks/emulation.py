"""Which archs AMD's emulator can stand in for here. An emulated GPU never counts for "Can run"."""

from pathlib import Path

from rocmenv.base.errors import UserError
from rocmenv.building import build_run
from rocmenv.building.probes.probes import Probes
from rocmenv.findings.model import as_warnings, merge
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.running import emulator, sites
from rocmenv.running.emulator import Emulator
from rocmenv.running.sites import RunSite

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

    def survey(building: build_run.BuildRun) -> dict[str, RunSite]:
        return sites.survey(Probes(building.builder, []), Path(found.launcher.anchor), runners)

    surveyed = build_run.use(context.toolchain, build_run.Options(), survey)
    working = [arch for arch, site in surveyed.items() if not site.obstacle]
    obstacles = {arch: site.obstacle for arch, site in surveyed.items() if site.obstacle}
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
