"""WSL2, where the GPU is /dev/dxg and the HSA runtime needs a bridge to the Windows driver."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts import host, search
from rocmenv.jobs.doctor.facts import machine as machines

_SYSTEM_FOLDERS = ("usr/lib/wsl/lib", "opt/rocm/lib", "usr/lib", "usr/local/lib", "usr/lib/x86_64-linux-gnu")
_BRIDGES = re.compile(rb"libdxcore\.so|librocdxg")
_DETECTION = "HSA_ENABLE_DXG_DETECTION"


@dataclass(frozen=True)
class Bridge:
    working: bool = False
    """The runtime has listed a GPU, which settles it."""
    container: bool = False
    dxg: bool = True
    dxcore: bool = True
    rocdxg: Path | None = None
    own_bridge: bool = False
    """The HSA runtime is ROCm 6's special one, which calls the Windows driver itself."""
    unbridged_wheel: Path | None = None
    """A wheel's own HSA runtime, if it knows of neither way to the Windows driver."""
    release: tuple[int, ...] = (7, 2)
    detection: str | None = None


def gather(context: Context) -> Bridge:
    toolchain, machine = context.toolchain, context.once(machines.gather)
    own = [*search.folders(context.env, "LD_LIBRARY_PATH"), *(toolchain.lib_dirs if toolchain else ())]
    folders = [*own, *(context.sysroot / name for name in _SYSTEM_FOLDERS)]
    hsa = search.first(folders, "libhsa-runtime64.so")
    in_wheels = [folder for folder in own if {"site-packages", "dist-packages"} & set(folder.parts)]
    wheels = search.first([*in_wheels, *search.wheel_folders(context.env)], "libhsa-runtime64.so")
    return Bridge(
        working=bool(machine.gpus),
        container=machine.host.container,
        dxg=os.path.exists(context.sysroot / "dev/dxg"),
        dxcore=search.first(folders, "libdxcore.so") is not None,
        rocdxg=search.first(folders, "librocdxg.so"),
        own_bridge=hsa is not None and b"libdxcore.so" in search.content(hsa),
        unbridged_wheel=wheels if wheels and not _BRIDGES.search(search.content(wheels)) else None,
        release=machines.release_of(toolchain),
        detection=context.env.get(_DETECTION),
    )


def _finding(message: str, fix: str) -> Finding:
    # Never an error: /dev/dxg is there for any maker's GPU, so this may be a machine that only builds.
    return Finding(code="wsl-bridge", severity="warning", message=message, fix=fix)


def _faults(bridge: Bridge) -> list[Finding]:
    mount = (
        "start the container with `--device /dev/dxg`, and mount libdxcore.so and librocdxg.so in /usr/lib"
    )
    windows = "on Windows, install AMD's driver for WSL and run `wsl --update`"
    if not bridge.dxg:
        message = "this is WSL, and /dev/dxg, its way to the GPU, is absent"
        return [_finding(message, mount if bridge.container else f"use WSL 2; {windows}")]
    faults = []
    if not bridge.dxcore:
        message = "libdxcore.so, which WSL puts in /usr/lib/wsl/lib, is absent"
        faults.append(_finding(message, mount if bridge.container else windows))
    if bridge.own_bridge:
        return faults
    if bridge.release < (7, 1):
        message = "this ROCm's HSA runtime looks for /dev/kfd, and WSL has /dev/dxg"
        fix = "run `amdgpu-install --usecase=wsl,rocm --no-dkms`, or use ROCm 7.2 with librocdxg"
        return [*faults, _finding(message, fix)]
    if bridge.rocdxg is None:
        fix = "to run on an AMD GPU, install ROCm's librocdxg, and have its folder in LD_LIBRARY_PATH"
        message = "librocdxg.so, through which ROCm reaches /dev/dxg, is not found"
        faults.append(_finding(message, mount if bridge.container else fix))
    if bridge.release < (7, 13) and bridge.detection != "1":
        message = f"ROCm before 7.13 does not look for /dev/dxg unless {_DETECTION} is 1"
        faults.append(_finding(message, f"run `export {_DETECTION}=1`"))
    return faults


def judge(bridge: Bridge, *, asked_runtime: bool) -> Outcome:
    if bridge.unbridged_wheel and bridge.dxg:  # Python loads it, whichever runtime works for other programs.
        message = f"a wheel's own HSA runtime cannot reach /dev/dxg: {bridge.unbridged_wheel}"
        fix = "replace it with the one for WSL from /opt/rocm/lib, or use a wheel of ROCm 7.2 or later"
        return Outcome("a wheel has a runtime of its own", [_finding(message, fix)])
    if bridge.working:
        return Outcome("the runtime reaches the GPU")
    if faults := _faults(bridge):
        return Outcome("the bridge to the Windows driver is incomplete", faults)
    if asked_runtime and bridge.rocdxg and not bridge.own_bridge:
        fix = (
            f"check that `ldd {bridge.rocdxg}` finds everything, that its folder is in LD_LIBRARY_PATH, "
            "and that the Windows driver is AMD's for WSL"
        )
        finding = _finding("librocdxg.so is installed, but the runtime finds no GPU through it", fix)
        return Outcome("the bridge shows no GPU", [finding])
    return Outcome("the bridge to the Windows driver is in place")


def _check(context: Context) -> Outcome:
    return judge(gather(context), asked_runtime=context.live and context.toolchain is not None)


CHECKS = [Check("wsl", "run", _check, machines.SECONDS, host.is_wsl)]
