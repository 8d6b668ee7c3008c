"""Where each arch's programs run: its runner, and the GPUs that were found through it."""

import functools
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rocmenv.building import commands, schedule
from rocmenv.building.builder import Builder
from rocmenv.building.probes.probes import Probes
from rocmenv.building.work import Outcome, Task
from rocmenv.findings.model import Finding
from rocmenv.gpu import archs
from rocmenv.running import devices, emulator
from rocmenv.running.devices import Devices
from rocmenv.running.emulator import Emulated
from rocmenv.running.runners import HERE, Prefixed, Runner
from rocmenv.running.start import Started, last_words, start_program

_PROBE_SECONDS = 300
# Each call of a runner may be granted other GPUs, so each makes its own mask and lists what that leaves.
_ON_THE_OTHER_SIDE = """granted=${HIP_VISIBLE_DEVICES:-$CUDA_VISIBLE_DEVICES}
export HIP_VISIBLE_DEVICES="$1"
[ -z "$granted" ] || HIP_VISIBLE_DEVICES=$(echo "$granted" | cut -d, -f $(($1 + 1)))
shift
"$0" && exec "$@"
"""
MISPLACED = "misplaced"
"""The subject of a finding that a runner landed on the wrong GPU."""


@dataclass(frozen=True)
class RunSite:
    builder: Builder
    root: Path
    arch: str
    runner: Runner
    lister: Path | None = None
    devices: Devices = field(default_factory=lambda: Devices([], {}))
    obstacle: Outcome | None = None
    """What every run of this arch comes to, if none can start."""
    emulated: bool = False

    @property
    def probe_seconds(self) -> float:
        """A runner may wait in a queue."""
        return self.builder.timeout() if self.is_remote else self.builder.timeout(_PROBE_SECONDS)

    @property
    def is_remote(self) -> bool:
        return isinstance(self.runner, Prefixed)

    def start(
        self,
        argv: list[str],
        device: int,
        what: str,
        timeout: float,
        variables: Mapping[str, str],
        prelude: Sequence[str] = (),
    ) -> tuple[Started, list[Finding]]:
        """Run a program on one device. The findings say why it failed, if it did."""
        # Up to ROCm 7.14, HIP fails to load a program that lacks code for any visible GPU.
        lists_first = self.is_remote and os.name != "nt"
        if lists_first:
            prelude = ["sh", "-c", _ON_THE_OTHER_SIDE, str(self.lister), str(device)]
        else:
            variables = {**variables, **self.devices.mask(device)}
        started = start_program(self.builder, self.runner, argv, self.root, timeout, variables, prelude)
        if lists_first:
            found, rest = devices.split(started.made.log)
            if found is None:
                return started, self.unlisted(started, what)
            if 0 not in found.serving(self.arch):
                return started, [self.misplaced(found, started)]
            started.made.log = rest
        return started, [] if started.made.ok else self.failure(started, what)

    def failure(self, started: Started, what: str) -> list[Finding]:
        found = commands.failure(self.builder, "run-failed", what, started.made, started.rerun, self.root)
        if found[0].code == "run-failed" and found[0].facts.is_unexplained:
            found[0].excerpt = last_words(started.made.log) or found[0].excerpt
        return found

    def unlisted(self, started: Started, what: str) -> list[Finding]:
        """Why the program that lists the GPUs did not finish."""
        if started.made.ok:
            how = "exited with status 0, but did not start the program that it was given"
            if not self.is_remote:
                how = "exited with status 0 before the list was whole"
            return [self._finding(f"{self._name if self.is_remote else what} {how}", started)]
        findings = self.failure(started, what)
        fix = self._fix(started.made.timed_out)
        return [
            f.model_copy(update={"fix": fix}) if f.code in ("run-failed", "timeout") else f for f in findings
        ]

    def misplaced(self, found: Devices, started: Started) -> Finding:
        finding = self._finding(f"{self._name} found {found}, where this arch was wanted", started)
        finding.subject = MISPLACED
        if self.is_remote:
            finding.fix = "correct this arch's entry in [runners], so that it asks for a GPU of the arch"
        return finding

    @property
    def listing(self) -> str:
        return (
            "the listing of the GPUs"
            if self.runner is HERE
            else f"the listing of the GPUs through {self._name}"
        )

    @property
    def _name(self) -> str:
        if isinstance(self.runner, Prefixed):
            return f"the runner `{shlex.join(self.runner.prefix)}`"
        return "the emulator"

    def _fix(self, timed_out: bool) -> str:
        if self.is_remote and timed_out:
            return "if it waits in a queue, give a longer --timeout"
        if self.is_remote:
            return "check [runners]: the other side needs the project, the cache and ROCm at the same paths"
        if self.emulated:
            return "this emulator does not work with this ROCm: use the two from one release"
        return "run `rocmenv doctor`, which checks the driver and the runtime"

    def _finding(self, message: str, started: Started) -> Finding:
        log_and_rerun = self.builder.log_and_rerun(started.made.log, started.rerun, self.root)
        return Finding(code="run-failed", message=message, fix=self._fix(False)).model_copy(
            update=log_and_rerun
        )


def survey(probes: Probes, root: Path, runners: Mapping[str, Runner | None]) -> dict[str, RunSite]:
    """The site of each arch of `runners`, in which None stands for one that the emulator lacks."""
    builder, building = probes.builder, probes.lister()
    built = schedule.perform([building], 1)[building]
    sites = {}
    for arch, runner in runners.items():
        emulated = runner is None or isinstance(runner, Emulated)
        sites[arch] = RunSite(builder, root, arch, runner or HERE, built.product, emulated=emulated)
    listings: dict[Runner, Started] = {}

    def list_through(site: RunSite) -> Outcome:
        argv = [str(built.product)]
        listings[site.runner] = start_program(builder, site.runner, argv, root, site.probe_seconds, {})
        return Outcome()

    askers = {runner: sites[arch] for arch, runner in runners.items() if runner and built.product}
    schedule.perform([Task(functools.partial(list_through, site)) for site in askers.values()], builder.jobs)
    for arch, site in sites.items():
        if runners[arch] is None:
            sites[arch] = _blocked(site, Outcome(not_run=("unsupported", "the emulator lacks this arch")))
        elif built.product:
            sites[arch] = _listed(site, listings[site.runner])
        elif site.runner is HERE:
            why = "the program that asks for the GPUs does not build: run `rocmenv smoke --probes`"
            sites[arch] = _blocked(site, Outcome(not_run=("skipped", why)))
        else:
            sites[arch] = _blocked(site, Outcome(built.findings))
    return sites


def _blocked(site: RunSite, obstacle: Outcome) -> RunSite:
    return replace(site, obstacle=obstacle)


def _listed(site: RunSite, started: Started) -> RunSite:
    found, _ = devices.split(started.made.log)
    if found is None or not started.made.ok:
        return _blocked(site, Outcome(site.unlisted(started, site.listing)))
    site = replace(site, devices=found, emulated=site.emulated or emulator.is_preloaded(found.variables))
    if found.serving(site.arch):
        return site
    if site.runner is HERE:
        why = (
            f"no visible GPU has this arch; there are {found}" if found.archs else f"the runtime sees {found}"
        )
        return _blocked(site, Outcome(not_run=("skipped", why)))
    if isinstance(site.runner, Emulated) and found.serving(archs.processor(site.arch)):
        return _blocked(site, Outcome(not_run=("unsupported", f"the emulator's GPU is {found}")))
    return _blocked(site, Outcome([site.misplaced(found, started)]))
