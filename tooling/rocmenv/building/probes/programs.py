"""Builds a probe into a program, by one of four routes, and proves that the program starts."""

import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from rocmenv.base import process
from rocmenv.base.paths import DATA
from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.cache import identity, trace
from rocmenv.building.probes import host_files
from rocmenv.building.work import Outcome
from rocmenv.gpu import archs
from rocmenv.gpu.catalogue import COMPONENTS
from rocmenv.toolchain import cmake

PROBES = DATA / "probes"
Route = Literal["clang++", "hipcc", "cmake", "g++"]
_NAME = "probe.exe" if os.name == "nt" else "probe"


class Program(NamedTuple):
    source: str
    arch: str | None
    """None for host code."""
    flags: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    route: Route = "clang++"
    has_matrix_code: bool = False
    packages: tuple[str, ...] = ()
    """The components whose CMake packages the cmake route finds and links."""


def build(builder: Builder, program: Program) -> Outcome:
    toolchain = builder.toolchain
    names = ("amdhip64", *program.libraries)
    linked = [
        path for folder in toolchain.lib_dirs for name in names for path in sorted(folder.glob(f"*{name}.*"))
    ]
    if program.route == "cmake":
        for package in ("hip", "hip-lang", "amd_comgr", "hsa-runtime64", *_cmake_packages(program)):
            linked += toolchain.cmake_files(package)
    tools = identity.programs(toolchain.env, "g++", "ld", "cmake", "ninja", *(toolchain.hipcc or ())[-1:])
    steps = _steps(builder, program, Path("/tmp/rocmenv-probe"), [])
    key = [PROBES, steps, program, tools, identity.signatures([*linked, PROBES / "CMakeLists.txt"])]
    made = builder.cached(key, PROBES, lambda scratch: _make(builder, program, scratch))
    rerun = " && ".join(["mkdir -p /tmp/rocmenv-probe", *map(shlex.join, steps)])
    findings = builder.findings(made, rerun, PROBES)
    if made.host_files:
        # It is the cause of whatever else went wrong in the link.
        findings = [host_files.finding(made.host_files, toolchain.env), *findings]
        findings = findings[:1] if findings[0].severity == "error" else findings
    return Outcome(
        findings=findings,
        code=[(str(PROBES / program.source), made.code)],
        cached=made.cached,
        product=made.product,
        log_and_rerun=lambda: builder.log_and_rerun(made.log, rerun, PROBES),
    )


def _cmake_packages(program: Program) -> list[str]:
    return [package for name in program.packages if (package := COMPONENTS[name].cmake)]


def _steps(builder: Builder, program: Program, folder: Path, tracing: Sequence[str]) -> list[list[str]]:
    toolchain = builder.toolchain
    link_flags = list(toolchain.link_flags)
    if toolchain.kind == "nix" and program.route != "g++":
        link_flags.append(host_files.TRACE)
    if program.route == "cmake":
        configure = cmake.configure_command(PROBES, folder, program.arch or "")
        configure.append(f"-DPROBE_OPTIONS={';'.join(tracing)}")
        targets = [target for name in program.packages if (target := COMPONENTS[name].cmake_target)]
        configure.append(f"-DPROBE_PACKAGES={';'.join(_cmake_packages(program))}")
        configure.append(f"-DPROBE_TARGETS={';'.join(targets)}")
        configure.append(f"-DCMAKE_EXE_LINKER_FLAGS={cmake.command_line(link_flags)}")
        return [configure, ["ninja", "-C", str(folder)]]
    compilers = {"clang++": toolchain.clang, "hipcc": toolchain.hipcc or (), "g++": ("g++",)}
    language = (
        [f"--offload-arch={program.arch}"]
        if program.arch
        else ["-D__HIP_PLATFORM_AMD__", *toolchain.host_flags]
    )
    libraries = [word for name in (*program.libraries, "amdhip64") for word in toolchain.link_with(name)]
    inputs = [program.source, "-o", str(folder / _NAME), *link_flags, *libraries]
    return [[*compilers[program.route], "-O3", "-std=c++17", *language, *program.flags, *tracing, *inputs]]


def _make(builder: Builder, program: Program, scratch: Path) -> ToolResult:
    tracing = trace.GCC_FLAGS if program.route == "g++" else trace.clang_flags(scratch)
    made, log = ToolResult(0, ""), ""
    for step in _steps(builder, program, scratch, tracing):
        if made.ok:
            made = builder.run(step, PROBES, builder.timeout(), scratch)
            log += made.log
    if builder.toolchain.kind == "nix":
        log, made.host_files = host_files.extract(log, builder.toolchain)
    made.log, made.trace = trace.extract(log, scratch, PROBES, [program.source])
    made.product = scratch / _NAME
    proofs: list[Callable[[Builder, Program, ToolResult, Path], str | None]] = [
        _lacks_code,
        _lacks_matrix_code,
        _fails_to_start,
    ]
    for proof in proofs:
        if made.ok and (problem := proof(builder, program, made, made.product)):
            # Status 2 keeps it out of the cache.
            made.status, made.log = 2, f"{made.log}{problem}\n"
    return made


def _lacks_code(builder: Builder, program: Program, made: ToolResult, path: Path) -> str | None:
    builder.read_code(made, path, is_listed=False)
    # SPIR-V lists no kernels until the runtime has compiled it.
    has_code = any(code.kernels or code.arch == archs.SPIRV for code in made.code)
    return "error: the program holds no kernel" if program.arch and not has_code else None


def _lacks_matrix_code(_builder: Builder, program: Program, made: ToolResult, _path: Path) -> str | None:
    found = any(kernel.matrix_ops for code in made.code for kernel in code.kernels)
    return (
        "error: the kernel has no v_wmma or v_mfma instruction"
        if program.has_matrix_code and not found
        else None
    )


def _fails_to_start(builder: Builder, _program: Program, _made: ToolResult, path: Path) -> str | None:
    # A rocm-shell promises that programs start with no variable set.
    env = {} if builder.toolchain.kind == "nix" else builder.toolchain.env
    result = process.run([path, "--start"], env=env, timeout=120)
    return None if result.ok else f"{result.output}error: the program was built, but does not start"
