"""The built-in probes: small real programs that prove the compiler and each component for each arch."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from rocmenv.building import schedule
from rocmenv.building.builder import Builder
from rocmenv.building.cache import store
from rocmenv.building.compiling import Compiler
from rocmenv.building.probes import programs
from rocmenv.building.probes.programs import Program, Route
from rocmenv.building.unit import Unit
from rocmenv.building.work import Outcome, PlannedCell, Task, settled
from rocmenv.findings import wording
from rocmenv.findings.model import Finding
from rocmenv.gpu import archs as arch_names
from rocmenv.gpu import catalogue, support
from rocmenv.gpu.catalogue import Component
from rocmenv.nix.overlay import sentinel
from rocmenv.project.config import Config
from rocmenv.toolchain import cmake, kernels
from rocmenv.toolchain.model import Toolchain

ROUTES: tuple[Route, ...] = ("hipcc", "clang++", "cmake", "g++")
# Proved even where no config asks for them, if the install has them.
_USUAL = ("rocwmma", "hipblas", "hipblaslt", "rocblas")


def components_of(toolchain: Toolchain, config: Config | None) -> list[str]:
    """The components to prove: those that the config asks for, and those that the shell has."""
    names = [*config.components, *config.overrides] if config else []
    if toolchain.kind == "nix" and (record := sentinel.read(toolchain.root)):
        names += record.components
    elif not names:
        names = [name for name in _USUAL if toolchain.header(catalogue.COMPONENTS[name].header)]
    return [name for name in catalogue.with_needs(names) if name not in (*catalogue.BASE, "hipblas-common")]


class Probes:
    def __init__(self, builder: Builder, components: list[str]) -> None:
        self.builder = builder
        self.names = ["hip", "matrix", *components]
        self._tasks: dict[Program, Task] = {}

    def cells(self, archs: list[str]) -> list[PlannedCell]:
        rows = [self.cell(name, arch) for name in self.names for arch in archs]
        return rows + [self.route(route, archs[0]) for route in ROUTES]

    def cell(self, name: str, arch: str) -> PlannedCell:
        if name == "hip":
            return PlannedCell(name, arch, [self._task(Program("hip.hip", arch))])
        if name == "matrix":
            return PlannedCell(name, arch, [self._matrix(arch)])
        if name not in catalogue.COMPONENTS:
            return PlannedCell(
                name, arch, [settled(Outcome(not_run=("skipped", f"there is no probe for {name}")))]
            )
        component = catalogue.COMPONENTS[name]
        program, conclude = _program_of(component, arch), self._concluder(component, arch)
        return PlannedCell(name, arch, [self._task(program)], conclude=conclude, host_only=not program.arch)

    def lister(self) -> Task:
        """Builds a program that lists the GPUs. It has no GPU code, so it loads whichever they are."""
        return self._task(Program("host.cpp", None))

    def sanitizer(self, arch: str) -> Task:
        """Builds the controls for the emulator's checks."""
        return self._task(Program("sanitizer.hip", arch))

    def route(self, route: Route, arch: str) -> PlannedCell:
        toolchain = self.builder.toolchain
        absent = {
            "hipcc": None if toolchain.hipcc else "hipcc",
            "cmake": cmake.missing_tool(toolchain),
            "g++": None if shutil.which("g++", path=toolchain.env.get("PATH")) else "g++",
        }.get(route)
        if absent:
            return PlannedCell(
                route, arch, [settled(Outcome(not_run=("skipped", f"{absent} is not installed")))]
            )
        source = Program("host.cpp", None) if route == "g++" else Program("hip.hip", arch)
        if route == "cmake":
            source = source._replace(packages=self._with_cmake_packages())
        return PlannedCell(route, arch, [self._task(source._replace(route=route))], host_only=not source.arch)

    def _with_cmake_packages(self) -> tuple[str, ...]:
        """A component that is absent fails its own probe, and an override may be headers alone."""
        components = [catalogue.COMPONENTS[name] for name in self.names if name in catalogue.COMPONENTS]
        return tuple(c.name for c in components if c.cmake and self.builder.toolchain.cmake_files(c.cmake))

    def _task(self, program: Program) -> Task:
        if self.builder.toolchain.lacks_devel:
            return settled(Outcome([Finding.worded(wording.WHEEL_LACKS_DEVEL)]))
        return self._tasks.setdefault(
            program, Task(lambda: programs.build(self.builder, program), label="building the probes")
        )

    def _matrix(self, arch: str) -> Task:
        facts = arch_names.facts(arch)
        if facts is None:
            return settled(Outcome(not_run=("skipped", "rocmenv does not know this arch's matrix unit")))
        if facts.matrix is None:
            return settled(Outcome(not_run=("unsupported", "this arch has no matrix unit")))
        define = f"-DMATRIX_{facts.matrix.upper().replace('-', '_')}"
        return self._task(Program("matrix.hip", arch, (define,), has_matrix_code=True))

    def _concluder(self, component: Component, arch: str) -> Callable[[list[Outcome]], list[Outcome]]:
        def conclude(outcomes: list[Outcome]) -> list[Outcome]:
            (built,) = outcomes
            if why := self._unsupported(component, arch, built):
                fix = f"keep {component.name} out of this arch's code path, or take the arch out of archs"
                if remedy := self._remedy(component, arch):
                    fix = f"{remedy}; or {fix}"
                finding = Finding(code="component-arch", severity="info", message=why, fix=fix, subject=why)
                return [
                    Outcome(
                        [finding], not_run=("unsupported", why), cached=built.cached, seconds=built.seconds
                    )
                ]
            built.findings = [self._blamed(component, finding) for finding in built.findings]
            return [built]

        return conclude

    def _remedy(self, component: Component, arch: str) -> str | None:
        if component.libraries:
            return self.builder.advice.add_kernels(component.name, arch)
        return self.builder.advice.later_release(component.name, arch)

    def _unsupported(self, component: Component, arch: str, built: Outcome) -> str | None:
        """The installed library's answer comes first, and the catalogue's only where it gives none."""
        toolchain = self.builder.toolchain
        library = support.kernel_library(component.name)
        if library:
            shipped: list[str] | None = kernels.served_archs(toolchain, library)
        else:
            shipped = kernels.packed_archs(toolchain, component.name)
        if shipped is not None:
            answer = support.of_kernels(shipped, arch)
            if built.failed or answer == "yes" or arch == arch_names.SPIRV:
                return None
            which = "some GPUs of this generic target" if answer == "partly" else "this arch"
            return f"{library or component.name} ships no kernels for {which}"
        codes = {finding.code for finding in built.findings}
        unlisted = support.of(component.name, arch, toolchain.release) == "no"
        refused = "component-arch" in codes or (
            built.failed and unlisted and codes.isdisjoint({"component-missing", "rocm-incomplete"})
        )
        return f"{component.name} does not support this arch" if refused else None

    def _blamed(self, component: Component, finding: Finding) -> Finding:
        """A probe's own source is sound, so what it cannot compile is the component's fault."""
        if finding.code == "compile-error":
            message = f"{component.name} is installed but does not work: {finding.message}"
            fix = self.builder.advice.replace_component(component.name)
            finding = finding.model_copy(update={"code": "component-broken", "message": message, "fix": fix})
        # Nor is a line of the probe anything that the user can edit.
        if finding.file and Path(finding.file).resolve().parent == programs.PROBES.resolve():
            finding = finding.model_copy(update={"file": None, "line": None, "excerpt": None})
        return finding


def _program_of(component: Component, arch: str) -> Program:
    name, libraries = component.name, tuple(component.libraries[:1])
    if (programs.PROBES / f"{name}.cpp").exists():
        return Program(f"{name}.cpp", None, libraries=libraries)
    if (programs.PROBES / f"{name}.hip").exists():
        return Program(f"{name}.hip", arch, has_matrix_code=name == "rocwmma")
    return Program("library.hip", arch, (f"-DPROBE_HEADER=<{component.header}>",), libraries)


def check_source(toolchain: Toolchain, source: Path, arch: str, flags: Sequence[str]) -> list[Finding]:
    """What is wrong with the device pass of `source`. Cached."""
    with store.opened(True, toolchain.env) as results:
        compiler = Compiler(Builder(toolchain, results, jobs=1), shortcuts=False)
        task = compiler.task(Unit(source, tuple(flags), source.parent, arch, timeout=600))
        cell = schedule.run([PlannedCell(source.name, arch, [task])], jobs=1)[0]
    return [finding for finding in cell.findings if finding.severity == "error"]
