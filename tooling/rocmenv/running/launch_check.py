"""Holds each recorded launch of one target and arch to its kernel, and says what was not seen."""

import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from rocmenv.base.text import counted
from rocmenv.binaries import demangle
from rocmenv.binaries.kernel import Kernel, stem
from rocmenv.building import commands
from rocmenv.building.cell import Built, Cell
from rocmenv.findings import wording
from rocmenv.findings.model import Facts, Finding, Severity
from rocmenv.gpu import archs
from rocmenv.kinds.listing import Listing
from rocmenv.project.root import shown
from rocmenv.running import launch_rules, null_gpu
from rocmenv.running.launch_rules import Fault
from rocmenv.running.null_gpu import Launch, Recording
from rocmenv.running.start import last_words

_BUILD_ERROR = re.compile(
    r"(?m)^\S+:\d+:\d+: (fatal )?error: .*|^.*(undefined reference to|undefined symbol).*"
    # What CTest and make say of a test that they could not start.
    r"|^Could not find executable .*|^.*\] Error 12[67] \(ignored\)"
)
_NOT_STARTED = (126, 127)
_SIGNALLED = range(129, 160)


class LaunchCheck:
    def __init__(
        self,
        listing: Listing,
        recording: Recording,
        cells: Sequence[Cell],
        is_left_out: Callable[[str], bool],
    ) -> None:
        """`cells` are all that were built. `is_left_out` takes the name of a source, without its folder."""
        self._listing, self._recording, self._is_left_out = listing, recording, is_left_out
        self._cells = [cell for cell in cells if cell.arch == listing.arch]
        self._others = [cell for cell in cells if cell.arch != listing.arch]
        self._own = [cell for cell in self._cells if cell.target == listing.target.name]
        self._own_kernels, self._all_kernels = _by_symbol(self._own), _by_symbol(self._cells)
        self._faults: dict[object, list[tuple[Fault, Launch, Built | None]]] = {}
        self._unknown: list[Launch] = []
        self._without_threads: list[Launch] = []
        self.checked: list[Launch] = []
        self._launched: set[tuple[str, str]] = set()
        self._found: dict[object, list[Built]] = {}
        recording.lines.look_up(
            launch.registered_by for launch in recording.launches if len(self._kernels_for(launch)) != 1
        )
        for launch in recording.launches:
            self._check(launch)

    def not_launched(self) -> list[str]:
        kernels = (each.kernel for cell in self._own or self._cells for each in cell.code)
        left = (
            kernel
            for kernel in kernels
            if (stem(kernel.symbol), kernel.fingerprint) not in self._launched
            and not (kernel.stub or kernel.empty or kernel.from_rocm)
        )
        return sorted({kernel.short_name for kernel in left})

    def _kernels_for(self, launch: Launch) -> list[Built]:
        """Those that have its symbol, and differ."""
        if launch.module:
            codes = (
                c
                for c in self._recording.modules[launch.module]
                if archs.loads_on(c.arch, self._listing.arch)
            )
            return [Built("", k, False) for code in codes for k in code.kernels if k.symbol == launch.symbol][
                :1
            ]
        return self._own_kernels.get(stem(launch.symbol)) or self._all_kernels.get(stem(launch.symbol), [])

    def _narrowed(self, launch: Launch, kernels: list[Built]) -> list[Built]:
        """Several files may each have a kernel of one name."""
        if len({each.kernel.fingerprint for each in kernels}) < 2:
            return kernels[:1]
        lines = self._recording.lines
        name = lines.source_name(launch.registered_by)
        kernels = [each for each in kernels if os.path.basename(each.file) == name] or kernels
        if len(kernels) > 1:
            on_the_way = {line.file for line in lines.own(launch.stack)}
            kernels = [each for each in kernels if each.file in on_the_way] or kernels
        return kernels

    def _check(self, launch: Launch) -> None:
        key = (launch.symbol, launch.module, launch.registered_by, launch.stack)
        if key not in self._found:
            self._found[key] = self._narrowed(launch, self._kernels_for(launch))
        kernels, device = self._found[key], null_gpu.device_of(self._listing.arch)
        assert device
        if not kernels:
            self._without_a_kernel(launch)
            return
        if 0 in launch.block:
            self._without_threads.append(launch)
            return
        faults = [list(launch_rules.faults(launch, k, device, self._hollowness(k))) for _, k, *_ in kernels]
        if len({tuple(fault.said.code for fault in each) for each in faults}) > 1:
            self._unknown.append(launch)
            return
        self.checked.append(launch)
        self._launched.update((stem(each.kernel.symbol), each.kernel.fingerprint) for each in kernels)
        for fault in faults[0]:
            self._note(fault, launch, kernels[0])

    def _note(self, fault: Fault, launch: Launch, built: Built | None) -> None:
        template = demangle.template_name(launch.symbol, demangle.name_of(launch.symbol))
        self._faults.setdefault((fault.said.code, fault.severity, template), []).append(
            (fault, launch, built)
        )

    def _without_a_kernel(self, launch: Launch) -> None:
        lines, codes = self._recording.lines, self._recording.modules.get(launch.module, [])
        is_readable = codes and not any(code.bitcode for code in codes)
        if is_readable or (not launch.module and stem(launch.symbol) in self._registered):
            name = demangle.short(launch.symbol, demangle.name_of(launch.symbol))
            said = wording.kernel_missing(f"{name} with {launch.values()}", 1, None)
            if launch.module:
                said = said._replace(fix="build the module for this arch, with a kernel of that very symbol")
            self.checked.append(launch)
            self._note(Fault(said), launch, None)
            return
        work = str(self._listing.context.builder.store.work.folder)
        is_ours = any(lines.is_own(file) or file.startswith(work) for file, _ in launch.registered_by)
        # A library answers for its own kernels.
        if launch.module or (is_ours and not self._is_left_out(lines.source_name(launch.registered_by))):
            self._unknown.append(launch)

    @functools.cached_property
    def _registered(self) -> set[str]:
        return {stem(symbol) for cell in self._cells for symbol in cell.registered}

    @functools.cached_property
    def _real_elsewhere(self) -> set[str]:
        kernels = (each.kernel for cell in self._others for each in cell.code)
        return {stem(kernel.symbol) for kernel in kernels if not (kernel.stub or kernel.empty)}

    def _hollowness(self, kernel: Kernel) -> Severity | None:
        """How bad it is to launch it, if it has no real body here."""
        if not (kernel.stub or kernel.empty) or kernel.from_rocm or kernel.runs_a_generic_functor:
            return None
        if kernel.stub and not kernel.reads_arguments:
            return "error"
        is_real_elsewhere = stem(kernel.symbol) in self._real_elsewhere
        allowed = self._listing.target.allow_empty.items()
        if any(where == ["*"] and fnmatchcase(kernel.bare_name, glob) for glob, where in allowed):
            return "error" if kernel.empty and is_real_elsewhere else None
        # One that reads its arguments may be a test's own check. Only another arch can tell.
        return "error" if kernel.empty or is_real_elsewhere else None if self._others else "warning"

    def findings(self) -> Iterator[Finding]:
        """One for each kind of fault and template."""
        lines = self._recording.lines
        lines.look_up(launch.stack for group in self._faults.values() for _, launch, _ in group)
        for group in self._faults.values():
            group.sort(key=lambda each: (each[1].symbol, each[1].block, each[1].lds_bytes, each[1].grid))
            fault, launch, built = group[0]
            place = lines.place(launch.stack) or _place_of(built)
            places = dict.fromkeys(
                f"{shown(o[0].file)}:{o[0].number}" for _, x, _ in group if (o := lines.own(x.stack))
            )
            others = len({each.symbol for _, each, _ in group}) - 1
            more = (
                f"; so {'is' if others == 1 else 'are'} {counted(others, 'more instance')} of it"
                if others
                else ""
            )
            log = "".join(self._described(each.said.message, its) for each, its, _ in group[:1000])
            yield Finding.worded(
                fault.said._replace(message=fault.said.message + more),
                fault.severity,
                also=list(places)[1:],
                subject=demangle.template_name(launch.symbol, demangle.name_of(launch.symbol)),
                facts=Facts(
                    cases=frozenset(f"{stem(x.symbol)} {x.block} {x.lds_bytes}" for _, x, _ in group)
                ),
                log=self._listing.context.builder.store.work.write_log(log),
                **place,
            )

    def _described(self, message: str, launch: Launch) -> str:
        callers = (
            f"  {shown(line.file)}:{line.number}\n" for line in self._recording.lines.own(launch.stack)
        )
        return f"{message}\n{''.join(callers)}"

    def notes(self) -> Iterator[Finding]:
        """For a run that leaves no doubt that could be told."""
        if self._recording.failed:
            yield Finding(
                code="test-failed",
                severity="info",
                message=f"{', '.join(self._recording.failed[:3])} failed, as no number was computed. "
                "If a test stops at its first wrong result, its later launches were not seen",
                fix="have each test go on to its end, and report its failures there",
            )

    def doubts(self) -> Iterator[Finding]:
        """Why there may be launches that were not checked, the likeliest cause first."""
        recording, log = self._recording, self._recording.log
        status = next((each.status for each in recording.results if _is_cut_short(each.status)), 0)
        what = f"the run command of {self._listing.target.name}"
        no_numbers = "no kernel has run, so every result is wrong: a test must go on past a wrong result"
        for call, stack in recording.unanswered.items():
            fix = "leave that test out of `run`, and check it with --emulate or --run"
            yield _doubt(f"the null GPU has no true answer to {call}", fix, **recording.lines.place(stack))
        last = last_words(log)
        if any(each.timed_out for each in recording.results):
            fix = "raise the target's timeout. A program that waits for a kernel's result waits for ever"
            yield _doubt(f"{what} ran past its time limit", fix)
        elif recording.crashed:
            yield _doubt(f"{', '.join(dict.fromkeys(recording.crashed))} crashed", no_numbers, excerpt=last)
        elif status:
            fix = "correct the target's run" if status in _NOT_STARTED else no_numbers
            yield _doubt(f"{what} {commands.ending(status)}", fix, excerpt=last)
        elif error := _BUILD_ERROR.search(log):
            yield _doubt(f"{what} could not build all that it runs", "read its log", excerpt=error[0][:200])
        if not recording.is_whole:
            yield _doubt(
                f"{what} makes more different launches than can be noted", "split it between targets"
            )
        for launch in self._without_threads[:1]:
            name = demangle.short(launch.symbol, demangle.name_of(launch.symbol))
            fix = "a GPU refuses that. If the size comes from the GPU's memory, leave that test out"
            yield _doubt(
                f"{name} is launched with {launch.values()}", fix, **recording.lines.place(launch.stack)
            )
        if self._unknown:
            launch, others = self._unknown[0], len({each.symbol for each in self._unknown}) - 1
            name = demangle.short(launch.symbol, demangle.name_of(launch.symbol))
            name += f" and {counted(others, 'more kernel')}" if others else ""
            fix = "have a target build its source with the tests' flags, or add the source to exclude"
            message = f"a test launches {name}, whose code for this arch is not known"
            yield _doubt(message, fix, **recording.lines.place(launch.stack))
        if not self.checked:
            fix = "give `run` the command that starts the project's GPU tests"
            yield _doubt(f"{what} launched none of the kernels that were built", fix, excerpt=last)


def _is_cut_short(status: int) -> bool:
    """Any other status is a test's verdict on numbers that were never computed."""
    return status < 0 or status in (*_NOT_STARTED, *_SIGNALLED)


def _doubt(message: str, fix: str, **fields: Any) -> Finding:
    return Finding(code="not-checked", message=message, fix=fix, subject=message, **fields)


def _by_symbol(cells: Sequence[Cell]) -> dict[str, list[Built]]:
    found: dict[str, list[Built]] = {}
    for each in (each for cell in cells for each in cell.code):
        found.setdefault(stem(each.kernel.symbol), []).append(each)
    return found


def _place_of(built: Built | None) -> dict[str, Any]:
    return built.place() if built and built.file else {}
