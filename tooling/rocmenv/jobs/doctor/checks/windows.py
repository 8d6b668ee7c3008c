"""The Windows HIP SDK: which root the tools come from, how hipcc starts, and whose DLL is loaded."""

import filecmp
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from rocmenv.findings.model import Finding, Severity
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts import search

_HIPCC = ("hipcc.exe", "hipcc.bin.exe", "hipcc.bat")


@dataclass(frozen=True)
class Sdk:
    root: Path
    hipcc: str | None
    """The one of this SDK that rocmenv calls."""
    needs_perl: bool
    hip_path: Path | None
    in_path: Path | None
    """The root of the first hipcc in PATH."""
    drivers_dll: Path | None
    """The display driver's runtime, if it has the name of the SDK's and is not the same."""


def _hipcc_in(folder: Path) -> str | None:
    return next((name for name in _HIPCC if os.path.isfile(folder / name)), None)


def gather(root: Path, env: Mapping[str, str]) -> Sdk:
    env = {name.upper(): value for name, value in env.items()}
    path, hipcc = search.folders(env, "PATH"), _hipcc_in(root / "bin")
    calls_perl = hipcc == "hipcc.bat" and b"perl" in search.content(root / "bin" / hipcc).lower()
    system = Path(env.get("SYSTEMROOT", r"C:\Windows"), "System32")
    twins = ((own, system / own.name) for own in sorted((root / "bin").glob("amdhip64*.dll")))
    hip_path = env.get("HIP_PATH", "").strip('"').rstrip("\\/")
    return Sdk(
        root=root.resolve(),
        hipcc=hipcc,
        needs_perl=calls_perl and not any(os.path.isfile(folder / "perl.exe") for folder in path),
        hip_path=Path(hip_path).resolve() if hip_path else None,
        in_path=next((folder.resolve().parent for folder in path if _hipcc_in(folder)), None),
        drivers_dll=next((dll for own, dll in twins if dll.is_file() and not filecmp.cmp(own, dll)), None),
    )


def _finding(severity: Severity, message: str, fix: str) -> Finding:
    return Finding(code="windows-sdk", severity=severity, message=message, fix=fix)


def _faults(sdk: Sdk) -> Iterator[Finding]:
    binaries = sdk.root / "bin"
    if sdk.hipcc is None:
        yield _finding(
            "warning", f"{binaries} has no hipcc", "run the HIP SDK's installer, with its compiler"
        )
    if sdk.needs_perl:
        fix = "install Perl, or a HIP SDK that has hipcc.exe"
        yield _finding("error", "hipcc.bat calls perl, which is not in PATH", fix)
    elif sdk.hipcc == "hipcc.bat" and " " in str(binaries):
        message = "hipcc is a batch file in a path with spaces, which a plain call splits"
        yield _finding("info", message, f'call it as `cmd /c call "{binaries / sdk.hipcc}"`')
    roots = {"HIP_PATH": sdk.hip_path, "the hipcc in PATH": sdk.in_path}
    if others := [f"{what} is of {root}" for what, root in roots.items() if root and root != sdk.root]:
        message = f"the SDK in use is {sdk.root}, but {' and '.join(others)}"
        yield _finding("warning", message, f"set HIP_PATH to {sdk.root}, and put {binaries} first in PATH")
    elif sdk.in_path is None:
        message = "the SDK's bin folder is not in PATH, so programs will not find its DLLs"
        yield _finding("info", message, f"add {binaries} to PATH; the installer does not")
    if sdk.drivers_dll:
        message = (
            f"programs load the display driver's {sdk.drivers_dll}, not the SDK's: System32 wins over PATH"
        )
        yield _finding("info", message, f"to use the SDK's, copy it from {binaries} to beside the program")


def judge(sdk: Sdk) -> Outcome:
    return Outcome(f"{sdk.hipcc or 'no hipcc'} in {sdk.root / 'bin'}", list(_faults(sdk)))


def _check(context: Context) -> Outcome:
    assert context.toolchain
    return judge(gather(context.toolchain.root, context.env))


def _applies(context: Context) -> bool:
    return context.toolchain is not None and context.toolchain.kind == "windows"


CHECKS = [Check("windows-sdk", "environment", _check, applies=_applies)]
