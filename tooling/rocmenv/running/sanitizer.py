"""What a run on the emulator is watched for: accesses outside an allocation, and races in LDS."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rocmenv.binaries import demangle
from rocmenv.building import schedule
from rocmenv.building.build_run import BuildRun
from rocmenv.building.cell import Cell
from rocmenv.building.probes.probes import Probes
from rocmenv.building.work import Outcome, PlannedCell, Task
from rocmenv.findings.model import Finding
from rocmenv.project.root import shown
from rocmenv.project.sandbox.tree import Tree
from rocmenv.running import notes, preload, races
from rocmenv.running.host_lines import HostLines, place_of
from rocmenv.running.notes import Notes
from rocmenv.running.sites import RunSite
from rocmenv.running.start import Started
from rocmenv.toolchain.symbolizer import Symbolizer

CHECKS = {"memory": "out-of-bounds", "races": "lds-race"}


class Sanitizer:
    def __init__(self, run: BuildRun, tree: Tree) -> None:
        self._run, self._top = run, tree.top
        self.library = preload.sanitizer(run.builder)
        self.trusted: dict[str, list[str]] = {}
        """For each arch, the checks that have passed their controls."""

    def controls(self, probes: Probes, sites: Sequence[RunSite]) -> list[Cell]:
        """A check is used where it finds the fault in a faulty program, and none in its sound twin."""
        builds = {site.arch: probes.sanitizer(site.arch) for site in sites}
        built = schedule.perform(list(builds.values()), self._run.builder.jobs)
        planned = [
            PlannedCell(
                f"{code} (run)",
                site.arch,
                [Task(functools.partial(self._control, site, check, built[builds[site.arch]]))],
                is_run=True,
                emulated=True,
            )
            for check, code in CHECKS.items()
            for site in sites
        ]
        return self._run.run(planned)

    def _control(self, site: RunSite, check: str, built: Outcome) -> Outcome:
        if built.product is None:
            return Outcome(built.findings)

        def codes(twin: str) -> list[str]:
            argv, device = [str(built.product), check, twin], site.devices.serving(site.arch)[0]
            return [f.code for f in self.start(site, argv, device, "", site.probe_seconds, {}, [check])[1]]

        if codes("faulty") != [CHECKS[check]]:
            why = "misses the fault in its control"
        elif codes("sound"):
            why = "fails its sound control"
        else:
            self.trusted.setdefault(site.arch, []).append(check)
            return Outcome()
        return Outcome(not_run=("unsupported", f"not checked, as the emulator {why}"))

    def start(
        self,
        site: RunSite,
        argv: list[str],
        device: int,
        what: str,
        timeout: float,
        variables: Mapping[str, str],
        checks: Sequence[str] | None = None,
    ) -> tuple[Started, list[Finding]]:
        """As `site.start`. What a check finds takes the place of the failure that follows from it."""
        checks = self.trusted.get(site.arch, []) if checks is None else checks
        if not checks:
            return site.start(argv, device, what, timeout, variables)
        with site.builder.store.work.task_folder() as folder:
            settings = {"ROCMENV_CHECKS": " ".join(checks)}
            settings |= {"RJ_RACE": "1", "RJ_SINKS": "file"} if "races" in checks else {}
            prelude = self.library.prelude(folder, settings)
            started, failure = site.start(argv, device, what, timeout, variables, prelude)
            lines, noted = HostLines(Symbolizer(site.builder.toolchain), self._top), notes.read(folder)
            found = [*_accesses(noted, lines), *self._races(folder, noted, lines)]
            refused = list(_refusals(noted, lines))
        log = site.builder.log_and_rerun(started.made.log, started.rerun, site.root)["log"] if found else None
        found = [each.model_copy(update={"log": each.log or log}) for each in found]
        return started, [*(found or failure), *refused]

    def _races(self, folder: Path, noted: Notes, lines: HostLines) -> Iterator[Finding]:
        for race, addresses in races.of_run(folder, noted):
            places = [own[0] for each in addresses if (own := lines.own([each]))]
            yield Finding(
                code="lds-race",
                message=f"two waves of {lines.function(addresses[:1]) or 'a kernel'} reach the same LDS "
                "with no barrier between them",
                fix="put a __syncthreads() between the two accesses",
                also=[f"{shown(line.file)}:{line.number}" for line in places[:-1] if line != places[-1]],
                log=self._run.builder.store.work.write_log(race.text),
                **(place_of(places[-1]) if places else {}),
            )


def _refusals(noted: Notes, lines: HostLines) -> Iterator[Finding]:
    """A test may want that, or may never have asked whether its launch worked."""
    for _, (symbol, *stack) in noted.of["refused"]:
        name = demangle.short(symbol, demangle.name_of(symbol)) if symbol else "a kernel"
        yield Finding(
            code="too-many-threads",
            severity="warning",
            message=f"the runtime refused a launch of {name} for its sizes, so it did not run",
            fix="`rocmenv smoke --launches` shows the sizes",
            **lines.place(notes.addresses(stack)),
        )


def _accesses(noted: Notes, lines: HostLines) -> Iterator[Finding]:
    made_at = {fields[0]: notes.addresses(fields[1:]) for _, fields in noted.of["block"]}
    for _, (block, how, offset, size, symbol, *stack) in noted.of["access"]:
        who = demangle.short(symbol, demangle.name_of(symbol)) if symbol else "a copy, a graph or the host"
        where = (
            "already freed" if how == "freed" else "before the start" if int(offset) < 0 else "past the end"
        )
        verb = "wrote" if how == "wrote" else "read or wrote"
        own = lines.own(made_at.get(block, ()))
        allocation = f"{int(size):,} bytes" + (f" from {shown(own[0].file)}:{own[0].number}" if own else "")
        freed = f"{who} {verb} the {allocation}, {where}"
        yield Finding(
            code="out-of-bounds",
            message=freed
            if how == "freed"
            else f"{who} {verb} {where} of the {allocation}, near byte {int(offset):,}",
            fix="free it after its last use"
            if how == "freed"
            else "check its index against the size, or allocate more",
            **lines.place(notes.addresses(stack)),
        )
