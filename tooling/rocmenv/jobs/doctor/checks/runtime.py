"""What loading the HIP runtime showed: absent, unloadable, failing to start, without a device, or working."""

import contextlib
import re
import signal

from rocmenv.base.text import counted
from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts import machine as machines
from rocmenv.jobs.doctor.facts import runtime_probe
from rocmenv.jobs.doctor.facts.machine import Machine
from rocmenv.jobs.doctor.facts.runtime_probe import Load
from rocmenv.toolchain.model import Toolchain
from rocmenv.toolchain.packages import Packages

_NO_DEVICE, _INVALID_DEVICE = 100, 101
_UNTRIED = "the runtime was not loaded"
_LOG = "run `AMD_LOG_LEVEL=3 rocminfo` and `sudo dmesg` for the reason"


def _reinstall(toolchain: Toolchain) -> str:
    if toolchain.kind == "nix":
        return "run `rocmenv rebuild-overlay`"
    packages = Packages.of(toolchain.kind, toolchain.root)
    return (
        packages.add_compiler()
        if packages.source in ("amd", "amdrocm", "distro")
        else packages.replace("HIP")
    )


def old_stdlib(load: Load | None) -> Finding | None:
    """The finding for a runtime that the libstdc++ in use is too old for."""
    match = re.match(r"(.*?): version .((?:GLIBCXX|CXXABI)_[\d.]+). not found", load.error) if load else None
    if not match:
        return None
    return Finding(
        code="host-stdlib",
        message=f"the HIP runtime needs {match[2]}, which {match[1]} lacks",
        fix="take that folder out of LD_LIBRARY_PATH, or update its libstdc++ "
        "(conda: `conda install -c conda-forge libstdcxx-ng`)",
    )


def _unloadable(load: Load, toolchain: Toolchain) -> Outcome:
    missing = re.match(r"(.*?): cannot open shared object file", load.error)
    if finding := old_stdlib(load):
        return Outcome("it needs a newer libstdc++", [finding])
    own_loader = missing and toolchain.kind != "nix" and not re.match("libhsa|libamd|libroc", missing[1])
    if load.foreign_python and (own_loader or "GLIBC_" in load.error):
        why = "this Python and this ROCm have different C libraries; run the rocmenv of the same origin"
        return Outcome(f"not loaded: {why}", skipped=True, details=[load.error], cannot_run=_UNTRIED)
    fix = f"take any other ROCm out of LD_LIBRARY_PATH; else {_reinstall(toolchain)}"
    if missing:
        what, message = "a dependency is missing", f"{load.library} needs {missing[1]}, which is not found"
        if toolchain.kind != "nix":
            fix = f"install the package that has {missing[1]}, or add its folder to LD_LIBRARY_PATH"
    elif symbol := re.search(r"undefined symbol: ([^\s,]+)|version .(\S+). not found", load.error):
        what = "a symbol is missing"
        message = f"{load.library} cannot be used: the symbol {symbol[1] or symbol[2]} is missing"
    else:
        what, message = "it cannot be loaded", f"{load.library} cannot be loaded: {load.error}"
        fix = _reinstall(toolchain)
    return Outcome(
        what, [Finding(code="shared-library-missing", message=message, fix=fix)], details=[load.error]
    )


def _unfinished(load: Load) -> Outcome:
    doing = "in hipInit" if load.stage == "starting" else "while loading"
    how = f"exited with status {load.exit_status}"
    with contextlib.suppress(ValueError):
        how = f"crashed with {signal.Signals(-load.exit_status).name}"
    what = f"{'hung' if load.timed_out else how} {doing}"
    said = f": {load.last_words}" if load.last_words else ""
    finding = Finding(
        code="runtime-init-failed",
        message=f"the HIP runtime {load.library} {what}{said}",
        fix="`sudo dmesg` shows whether the GPU has hung, which needs a reboot"
        if load.timed_out
        else f"take any other ROCm out of LD_LIBRARY_PATH; else {_LOG}",
    )
    return Outcome(f"it {what}", [finding], ended="timed-out" if load.timed_out else "crashed")


def _started(load: Load, machine: Machine) -> Outcome:
    details, name = [load.library], load.error or f"error {load.status}"
    if load.archs:
        listed = machines.tally(load.gpus)
        return Outcome(f"it works, with {counted(len(load.archs), 'device')}: {listed}", details=details)
    # Older releases answer "invalid device" where there is none.
    if load.status not in (0, _NO_DEVICE) and (load.status != _INVALID_DEVICE or machine.visible):
        finding = Finding(
            code="runtime-init-failed",
            message=f"the HIP runtime {load.library} loads, but {load.call} fails with {name}",
            fix=f"check that the GPU driver suits this ROCm; {_LOG}",
        )
        return Outcome(f"{load.call} fails with {name}", [finding], details=details)
    findings = []
    if machine.visible:  # Otherwise another check has said why.
        findings.append(
            Finding(
                code="no-visible-gpu",
                message=f"the kernel shows {machines.tally(machine.visible)}, but HIP finds no device",
                fix=f"this ROCm may be too old or too new for the GPU; {_LOG}",
            )
        )
    why = "the runtime finds no device"
    return Outcome("it loads, and finds no device", findings, details=details, cannot_run=why)


def judge(load: Load, toolchain: Toolchain, machine: Machine) -> Outcome:
    if load.stage == "unstarted":  # What keeps Python from starting is no fault of the runtime's.
        why = f"not loaded: Python could not run the probe: {load.last_words or 'no answer'}"
        return Outcome(why, skipped=True, cannot_run=_UNTRIED)
    if load.stage == "absent":
        message = f"the HIP runtime library is absent; looked for {', '.join(load.tried)}"
        finding = Finding(code="runtime-missing", message=message, fix=_reinstall(toolchain))
        return Outcome("the library is absent", [finding])
    if load.stage == "unloadable":
        return _unloadable(load, toolchain)
    return _started(load, machine) if load.stage == "done" else _unfinished(load)


def _check(context: Context) -> Outcome:
    if not context.live:
        return Outcome("not loaded: it would see this machine, not the sysroot", skipped=True)
    load = context.once(runtime_probe.gather)
    if load is None or context.toolchain is None:
        return Outcome("there is no ROCm to load it from", skipped=True, cannot_run="there is no usable ROCm")
    return judge(load, context.toolchain, context.once(machines.gather))


CHECKS = [Check("runtime", "run", _check, runtime_probe.SECONDS + machines.SECONDS)]
