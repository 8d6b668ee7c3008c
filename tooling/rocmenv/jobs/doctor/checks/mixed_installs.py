"""Another ROCm whose headers, libraries or tools come before those of the one in use."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from rocmenv.findings.model import Finding
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts import search
from rocmenv.jobs.doctor.facts.host import read_text
from rocmenv.project import flags
from rocmenv.toolchain.model import Toolchain

_HEADER = "hip/hip_runtime.h"
_LIBRARIES = ("libamdhip64.so", "libhsa-runtime64.so", "libamd_comgr.so")
_FLAG_VARIABLES = ("HIPFLAGS", "HIPCC_COMPILE_FLAGS_APPEND", "CPPFLAGS", "CXXFLAGS")
_SYSTEM_HEADERS = ("usr/local/include", "usr/include")
_OTHER_HEADERS = ("opt/rocm*/include", *_SYSTEM_HEADERS)
_OTHER_LIBRARIES = ("opt/rocm*/lib", "usr/lib64", "usr/lib/*-linux-gnu", "run/opengl-driver/lib")
_OURS, _SYSTEM, _UNUSED = "this ROCm", "the compiler's own search", "not searched"
_HEADERS = "HIP headers"


@dataclass(frozen=True)
class Copy:
    path: Path
    via: str
    """What leads to it: a variable's name, or a phrase such as _OURS."""
    ours: bool
    version: str | None = None

    def __str__(self) -> str:
        return f"{self.path} ({', '.join(filter(None, [self.version and f'HIP {self.version}', self.via]))})"


def _include_folders(env: Mapping[str, str]) -> Iterator[tuple[Path, str]]:
    for flag, variable in (("-I", "CPATH"), ("-isystem", "CPLUS_INCLUDE_PATH")):
        for name in _FLAG_VARIABLES:
            yield from ((Path(folder), name) for _, folder in flags.values(search.words(env, name), [flag]))
        yield from ((folder, variable) for folder in search.folders(env, variable))


def _hip_version(include: Path) -> str | None:
    text = read_text(include / "hip/hip_version.h")
    return ".".join(re.findall(r"#define HIP_VERSION_(?:MAJOR|MINOR|PATCH)\s+(\d+)", text)) or None


def _copies(found: list[tuple[Path | None, str]]) -> list[Copy]:
    """Each distinct file of `found`, in its order."""
    present = [(path, via, os.path.realpath(path)) for path, via in found if path and os.path.exists(path)]
    ours = {real for _, via, real in present if via == _OURS}
    copies: dict[str, Copy] = {}
    for path, via, real in present:
        version = _hip_version(path.parents[1]) if path.suffix == ".h" else None
        copies.setdefault(real, Copy(path, via, real in ours, version))
    return list(copies.values())


def gather(toolchain: Toolchain, env: Mapping[str, str], system: Path = Path("/")) -> dict[str, list[Copy]]:
    """Every copy of HIP's headers, libraries and hipcc, in search order."""

    def others(patterns: tuple[str, ...]) -> list[tuple[Path, str]]:
        return [(folder, _UNUSED) for pattern in patterns for folder in sorted(system.glob(pattern))]

    includes = list(_include_folders(env))
    if toolchain.kind not in ("nix", "windows"):  # clang puts ROCm's last; nixpkgs' never looks in /usr.
        includes += [(system / name, _SYSTEM) for name in _SYSTEM_HEADERS]
    includes += [(folder, _OURS) for folder in toolchain.include_dirs] + others(_OTHER_HEADERS)
    found = {_HEADERS: _copies([(folder / _HEADER, via) for folder, via in includes])}
    libraries = [(folder, "LD_LIBRARY_PATH") for folder in search.folders(env, "LD_LIBRARY_PATH")]
    libraries += [(folder, _OURS) for folder in toolchain.lib_dirs]
    rest = [(folder, "a wheel's own") for folder in search.wheel_folders(env)] + others(_OTHER_LIBRARIES)
    for name in _LIBRARIES:
        searched = libraries + (rest if name == _LIBRARIES[0] else [])
        found[name] = _copies([(search.library_in(folder, name), via) for folder, via in searched])
    if toolchain.kind != "windows":
        own = [Path(word) for word in toolchain.hipcc or ()][:1]
        ours = [*own, toolchain.root / "bin/hipcc"]
        found["hipcc"] = _copies([(search.program(env, "hipcc"), "PATH"), *((path, _OURS) for path in ours)])
    return found


def _fix(via: str, toolchain: Toolchain) -> str:
    if via == _SYSTEM:
        own = toolchain.include_dirs[0]
        return f"remove the distribution's HIP packages, or compile with `-isystem {own}`"
    if via == "PATH":
        return f"put {toolchain.root / 'bin'} first in PATH; a shell's start-up file may be changing it"
    return f"take that folder out of {via}; a shell's start-up file may be setting it"


def _shadows(copies: list[Copy]) -> bool:
    ours = next((copy for copy in copies if copy.ours), None)
    if ours is None or copies[0].ours:
        return False
    return copies[0].version is None or copies[0].version != ours.version


def judge(found: Mapping[str, list[Copy]], toolchain: Toolchain, env: Mapping[str, str]) -> Outcome:
    # Whoever names a ROCm with --rocm-path knows that PATH and the variables lead to another.
    named = toolchain.origin == "--rocm-path"
    winners: dict[tuple[str, Path], list[str]] = {}
    for what, copies in found.items():
        if _shadows(copies):
            winners.setdefault((copies[0].via, copies[0].path.parent), []).append(what)
    findings = [
        Finding(
            code="mixed-installs",
            severity="info" if named and via == "PATH" else "warning",
            message=f"another ROCm comes first for {', '.join(things)}. In search order:\n"
            + "\n".join(f"{number}. {copy}" for number, copy in enumerate(found[things[0]], 1)),
            fix=_fix(via, toolchain),
        )
        for (via, _), things in winners.items()
    ]
    # A rocm-shell's variables have a check of their own, and so has the Windows SDK's.
    for name in ("ROCM_PATH", "HIP_PATH") if toolchain.kind not in ("nix", "windows") else ():
        if env.get(name) and os.path.realpath(env[name]) != os.path.realpath(toolchain.root):
            findings.append(
                Finding(
                    code="mixed-installs",
                    severity="info" if named else "warning",
                    message=f"{name} is {env[name]}, so clang and CMake look there, not in {toolchain.root}",
                    fix=f"run `unset {name}`, or set it to {toolchain.root}",
                )
            )
    details = [f"{what}: {copy}" for what, copies in found.items() for copy in copies]
    summary = "another ROCm comes first" if findings else "no other ROCm comes first"
    return Outcome(summary, findings, details=details)


def _check(context: Context) -> Outcome:
    if context.toolchain is None:
        return Outcome("there is no ROCm", skipped=True)
    return judge(gather(context.toolchain, context.env), context.toolchain, context.env)


CHECKS = [Check("mixed-installs", "environment", _check)]
