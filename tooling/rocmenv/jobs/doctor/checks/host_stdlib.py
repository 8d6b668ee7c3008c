"""The host's C++ library: usable in device code, and not hidden at run time by an older one."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import process
from rocmenv.base.paths import DATA
from rocmenv.building.probes import probes
from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.checks import runtime
from rocmenv.jobs.doctor.facts import runtime_probe, search
from rocmenv.toolchain.model import Toolchain

_SONAME = "libstdc++.so.6"
_LEVELS = ("-O2", "-O0")


class Library(NamedTuple):
    path: Path
    newest: int
    """The N of its last GLIBCXX_3.4.N."""


def read_library(path: Path) -> Library | None:
    versions = re.findall(rb"GLIBCXX_3\.4\.([0-9]{1,4})\0", search.content(path))
    return Library(path, max(map(int, versions))) if versions else None


def _loaded(env: Mapping[str, str]) -> Library | None:
    paths = (folder / _SONAME for folder in search.folders(env, "LD_LIBRARY_PATH"))
    return next((read_library(path) for path in paths if os.path.isfile(path)), None)


def _linked(toolchain: Toolchain) -> Library | None:
    # Without the variable, which may keep clang itself from starting.
    env = {name: value for name, value in toolchain.env.items() if name != "LD_LIBRARY_PATH"}
    answer = process.run([*toolchain.clang, f"-print-file-name={_SONAME}"], timeout=20, env=env)
    return read_library(Path(answer.stdout.strip())) if answer.ok else None


def judge_libraries(loaded: Library, linked: Library | None) -> Iterator[Finding]:
    if linked and loaded.newest < linked.newest:
        yield Finding(
            code="host-stdlib",
            severity="warning",
            message=f"LD_LIBRARY_PATH leads to {loaded.path}, which ends at GLIBCXX_3.4.{loaded.newest}; "
            f"programs built here may need up to GLIBCXX_3.4.{linked.newest}",
            fix=f"take {loaded.path.parent} out of LD_LIBRARY_PATH, or update its libstdc++ "
            "(conda: `conda install -c conda-forge libstdcxx-ng`)",
        )


def judge_compiles(found: Mapping[str, list[Finding]]) -> Outcome:
    """`found` has the findings at each level. Any other cause is for the checks of "build" to report."""
    failed = {level: findings for level, findings in found.items() if findings}
    if not failed:
        return Outcome("std::array compiles in device code at -O0 and -O2")
    level, findings = next(iter(failed.items()))
    ours = [finding for finding in findings if finding.code == "host-stdlib"]
    if len(failed) == len(found):
        if not ours:
            return Outcome(f"the probe does not compile: {findings[0].message}", skipped=True)
        return Outcome("it cannot be used in device code", ours)
    first = (ours or findings)[0]
    finding = Finding(
        code="host-stdlib",
        severity="warning" if level == "-O0" else "error",
        message=f"std::array fails in device code at {level} only: {first.message}",
        fix=first.fix if ours else "choose another GCC's library with `--gcc-install-dir`",
        log=first.log,
    )
    return Outcome(f"it fails in device code at {level}", [finding])


def _check(context: Context) -> Outcome:
    toolchain = context.toolchain
    if toolchain is None:
        return Outcome("there is no ROCm", skipped=True)
    source, arch = DATA / "doctor/host_stdlib.hip", next(iter(context.archs), "gfx1100")
    outcome = judge_compiles({flag: probes.check_source(toolchain, source, arch, [flag]) for flag in _LEVELS})
    loaded = _loaded(context.env)
    if loaded is None:
        return outcome
    proved = runtime.old_stdlib(context.once(runtime_probe.gather))
    older = [proved] if proved else list(judge_libraries(loaded, _linked(toolchain)))
    return Outcome("an older one is in LD_LIBRARY_PATH", outcome.findings + older) if older else outcome


CHECKS = [Check("host-stdlib", "environment", _check, 300)]
