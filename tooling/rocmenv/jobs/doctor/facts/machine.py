"""The machine's GPUs, and which of them a HIP program gets. Read once, for every check of "run"."""

import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from rocmenv.gpu import kfd, releases, visibility
from rocmenv.gpu.kfd import Access, Gpu
from rocmenv.jobs.doctor.check import Context, GpuRow
from rocmenv.jobs.doctor.facts import host, runtime_probe
from rocmenv.toolchain.model import Toolchain

NO_GPU = "there is no AMD GPU"
SECONDS = runtime_probe.SECONDS + 5
"""For every check that needs the machine: without KFD, the runtime is asked for the GPUs."""


@dataclass(frozen=True)
class Machine:
    host: host.Host
    env: Mapping[str, str]
    """Less the variables that this ROCm does not read."""
    gpus: list[Gpu]
    has_kfd: bool
    """False on WSL and Windows, where only the runtime can list the GPUs."""
    access: Mapping[str, Access]
    """Of /dev/kfd and each render node."""
    runs_family_code: bool = False
    """Whether the runtime is nixpkgs', which gives a GPU the code of another in its family."""
    on_windows: bool = False

    def reaches(self, gpu: Gpu) -> bool:
        needed = filter(None, ["/dev/kfd", gpu.render_node])
        return not self.has_kfd or (gpu.readable and all(self.access[name] == "ok" for name in needed))

    @cached_property
    def accessible(self) -> list[Gpu]:
        return [gpu for gpu in self.gpus if self.reaches(gpu)]

    @cached_property
    def masks(self) -> visibility.Visibility:
        return visibility.apply_masks(self.accessible, self.env, reorders=not self.on_windows)

    @cached_property
    def visible(self) -> list[Gpu]:
        """HIP's devices. An override that the runtime cannot read loses them all, hidden or not."""
        overrides = filter(None, (visibility.override_variable(gpu, self.env) for gpu in self.accessible))
        return self.masks.visible if all(visibility.parse_override(self.env[n]) for n in overrides) else []

    @property
    def why_none(self) -> str:
        """Why `visible` is empty."""
        if not self.gpus:
            return NO_GPU if self.has_kfd else "the runtime showed no AMD GPU"
        return "no GPU is visible" if self.accessible else "no GPU is accessible"


def reads_node_overrides(toolchain: Toolchain | None) -> bool:
    return release_of(toolchain) >= (6, 3)


def release_of(toolchain: Toolchain | None) -> tuple[int, ...]:
    """ROCm's major and minor version. One that does not say is taken for the catalogue's."""
    return toolchain.release if toolchain else releases.BASELINE


def gather(context: Context) -> Machine:
    system, env = context.once(host.gather), dict(context.env)
    on_windows = context.live and sys.platform == "win32"
    if on_windows:  # Its backend is not ROCr.
        env = {name: value for name, value in env.items() if not name.startswith(("ROCR_", "HSA_"))}
    elif not reads_node_overrides(context.toolchain):
        env = {name: value for name, value in env.items() if not name.startswith(f"{visibility.OVERRIDE}_")}
    gpus = kfd.gpus(context.sysroot)
    if on_windows or (system.wsl and not gpus):
        return Machine(system, env, _from_runtime(context), False, {}, on_windows=on_windows)
    devices = ["/dev/kfd", *(gpu.render_node for gpu in gpus if gpu.render_node)] if gpus else []
    access = {name: kfd.access(context.sysroot / name.lstrip("/")) for name in devices}
    is_patched = context.toolchain is not None and context.toolchain.is_from_nixpkgs("clr")
    return Machine(system, env, gpus, True, access, is_patched)


def _from_runtime(context: Context) -> list[Gpu]:
    if not context.live or not context.toolchain:
        return []
    swaying = (visibility.ROCR, visibility.HIP, visibility.CUDA, visibility.OVERRIDE)
    plain = {name: value for name, value in context.env.items() if not name.startswith(swaying)}
    return runtime_probe.load(context.toolchain, plain).gpus


def rows(machine: Machine) -> list[GpuRow]:
    return [
        GpuRow(
            arch=gpu.arch,
            visible=gpu in machine.visible,
            device=machine.visible.index(gpu) if gpu in machine.visible else None,
            runs_as=posed if (posed := visibility.runtime_arch(gpu, machine.env)) != gpu.arch else None,
            node=gpu.node if machine.has_kfd else None,
            pci=gpu.pci,
            compute_units=gpu.compute_units,
        )
        for gpu in machine.gpus
    ]


def describe(row: GpuRow) -> str:
    parts = [
        f"device {row.device}" if row.visible else "not visible",
        row.runs_as and f"runs as {row.runs_as}",
        row.compute_units and f"{row.compute_units} CUs",
        row.pci and f"PCI {row.pci}",
        row.node is not None and f"KFD node {row.node}",
    ]
    return f"{row.arch or 'unknown arch'}: {', '.join(str(part) for part in parts if part)}"


def tally(gpus: list[Gpu]) -> str:
    counts = Counter(gpu.arch or "unknown arch" for gpu in gpus)
    return ", ".join(f"{count} x {arch}" if count > 1 else arch for arch, count in counts.items())
