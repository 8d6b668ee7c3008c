"""The compilers that the user's own builds would pick, and what their CMake folders remember."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from rocmenv.base.text import counted
from rocmenv.findings.model import Finding
from rocmenv.gpu.archs import serves
from rocmenv.jobs.doctor.check import Check, Context, Outcome
from rocmenv.jobs.doctor.facts import search
from rocmenv.jobs.doctor.facts.host import read_text
from rocmenv.project import build_folders
from rocmenv.project.root import shown, working_directory

_BARE_HIPCC = re.compile(r"/[0-9a-z]{32}-hipcc-[^/]*/bin/[^/]+$")
_HIP_COMPILER = re.compile(r"(?m)^(?:-D)?CMAKE_HIP_COMPILER(?::\w+)?=([^\r\n]*)")


def judge_hipcc(real_path: str) -> Iterator[Finding]:
    if _BARE_HIPCC.search(real_path):
        yield Finding(
            code="bare-hipcc",
            message=f"hipcc is nixpkgs' bare one, which cannot find ROCm and falls back on nvcc: {real_path}",
            fix="use rocmPackages.clr in place of rocmPackages.hipcc; a rocm-shell has clr's already",
        )


def judge_cmake_compiler(
    setting: str, compiler: str, clang: str, file: str | None = None, then: str = ""
) -> Iterator[Finding]:
    """CMake refuses a HIP compiler with "hipcc" anywhere in its path."""
    if "hipcc" not in compiler:
        return
    if "hipcc" in re.split(r"[/\\]", compiler)[-1]:
        message = f"{setting} is the hipcc wrapper, and CMake wants clang itself"
        fix = f"set it to {clang}{then}"
    else:
        message = f'{setting} is {compiler}, and CMake refuses any path with "hipcc" in it'
        fix = f"rename that folder{then}"
    yield Finding(code="cmake-hipcc", message=message, fix=fix, file=file)


def _clang(context: Context) -> str:
    return context.toolchain.clang[0] if context.toolchain else "ROCm's clang++"


def _check_compilers(context: Context) -> Outcome:
    hipcc, hipcxx = search.program(context.env, "hipcc"), context.env.get("HIPCXX", "")
    findings = [
        *judge_hipcc(os.path.realpath(hipcc) if hipcc else ""),
        *judge_cmake_compiler("HIPCXX", hipcxx, _clang(context)),
    ]
    if config := context.config:
        for target in config.targets:
            setting = f'CMAKE_HIP_COMPILER in the target "{target.name}"'
            for compiler in _HIP_COMPILER.findall("\n".join(target.cmake_args)):
                findings += judge_cmake_compiler(setting, compiler, _clang(context), shown(config.path))
    details = [f"hipcc: {hipcc or 'not in PATH'}", f"HIPCXX: {hipcxx or 'not set'}"]
    summary = "a build would pick the wrong one" if findings else "no bare hipcc, and none given to CMake"
    return Outcome(summary, findings, details=details)


def _project_folder(context: Context) -> Path:
    return context.config.root if context.config else context.flake or working_directory()


def _other_archs(folder: Path, wanted: list[str]) -> Iterator[Finding]:
    others = [built for built in build_folders.archs(folder) if not any(serves(built, a) for a in wanted)]
    if wanted and others:
        yield Finding(
            code="wrong-arch",
            severity="warning",
            message=f"{shown(folder)} builds for {', '.join(others)}, which the project does not name",
            fix=f'configure it again, with `cmake --fresh -DCMAKE_HIP_ARCHITECTURES="{";".join(wanted)}"`',
            file=shown(folder / build_folders.CACHE),
        )


def _check_build_folders(context: Context) -> Outcome:
    toolchain, findings = context.toolchain, list[Finding]()
    overlay = toolchain.root if toolchain and toolchain.kind == "nix" else None
    folders = build_folders.find(_project_folder(context))
    for folder in folders:
        findings += filter(None, [build_folders.staleness(folder, overlay)])
        findings += _other_archs(folder, context.config.archs if context.config else context.archs)
        cache = folder / build_folders.CACHE
        for compiler in _HIP_COMPILER.findall(read_text(cache)):
            found = judge_cmake_compiler(
                "CMAKE_HIP_COMPILER",
                compiler,
                _clang(context),
                shown(cache),
                ", with `cmake --fresh`",
            )
            findings += (finding.model_copy(update={"severity": "warning"}) for finding in found)
    summary = f"{counted(len(folders), 'CMake build folder')}, {len(findings) or 'none'} in doubt"
    return Outcome(
        summary if folders else "none found", findings, details=[shown(folder) for folder in folders]
    )


CHECKS = [
    Check("compiler-choice", "environment", _check_compilers),
    Check("build-folders", "environment", _check_build_folders),
]
