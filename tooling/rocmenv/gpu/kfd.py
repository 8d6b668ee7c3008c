"""The GPUs in the kernel's KFD topology. Unlike rocminfo, it is not swayed by HSA_OVERRIDE_GFX_VERSION."""

import errno
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

NODES = "sys/class/kfd/kfd/topology/nodes"
_PROPERTY = re.compile(r"(\w+)[ \t]+([0-9]{1,20})", re.ASCII)
_MOST_BYTES = 1 << 16

Access = Literal["ok", "missing", "denied", "blocked", "failed"]
"""denied: by the file's mode or ACL. blocked: by the device cgroup, which no group or ACL lifts."""


@dataclass(frozen=True)
class Gpu:
    node: int
    arch: str | None
    """None on a kernel too old to report one, and where the node cannot be read."""
    render_minor: int | None = None
    unique_id: int = 0
    pci: str | None = None
    compute_units: int | None = None
    readable: bool = True
    runtime_node: int | None = None
    """The runtime's number for the node, in which CPUs count and withheld GPUs do not. None for those."""

    @property
    def uuid(self) -> str | None:
        return f"GPU-{self.unique_id:016x}" if self.unique_id else None

    @property
    def render_node(self) -> str | None:
        return f"/dev/dri/renderD{self.render_minor}" if self.render_minor else None


def arch_name(major: int, minor: int, stepping: int) -> str:
    return f"gfx{major}{minor}{stepping:x}"


def parse_properties(text: str) -> dict[str, int]:
    pairs = (_PROPERTY.fullmatch(line.strip()) for line in text.splitlines())
    return {pair[1]: int(pair[2]) for pair in pairs if pair}


def gpu_of(node: int, properties: dict[str, int]) -> Gpu | None:
    """The GPU that a node's properties describe; None for a CPU. Old APUs are both."""
    simds, per_unit = properties.get("simd_count"), properties.get("simd_per_cu")
    if not simds:
        return None
    version, at = properties.get("gfx_target_version"), properties.get("location_id")
    return Gpu(
        node,
        arch_name(version // 10000, version // 100 % 100, version % 100) if version else None,
        render_minor=properties.get("drm_render_minor"),
        unique_id=properties.get("unique_id", 0),
        pci=f"{properties.get('domain', 0):04x}:{at >> 8:02x}:{at >> 3 & 31:02x}.{at & 7}" if at else None,
        compute_units=simds // per_unit if per_unit else None,
    )


def gpus(sysroot: Path = Path("/")) -> list[Gpu]:
    """Every GPU node, in KFD's order."""
    try:
        names = [name for name in os.listdir(sysroot / NODES) if name.isascii() and name.isdigit()]
    except OSError:
        return []
    found = (_read_node(int(name), sysroot / NODES / name) for name in sorted(names, key=int))
    numbered, withheld = [], 0
    for gpu in filter(None, found):
        if _is_withheld(gpu, sysroot):
            withheld += 1
            numbered.append(gpu)
        else:
            numbered.append(replace(gpu, runtime_node=gpu.node - withheld))
    return numbered


def _is_withheld(gpu: Gpu, sysroot: Path) -> bool:
    """As by a container that was given other GPUs, or by Slurm's device cgroup."""
    if not gpu.readable:
        return True
    return gpu.render_node is not None and not os.path.exists(sysroot / gpu.render_node.lstrip("/"))


def _read_node(node: int, folder: Path) -> Gpu | None:
    try:
        with open(folder / "properties", "rb") as file:
            return gpu_of(node, parse_properties(file.read(_MOST_BYTES).decode("ascii", "replace")))
    except PermissionError:  # The device cgroup hides this GPU. It never hides a CPU.
        return Gpu(node, None, readable=False)
    except OSError:
        return None


def access(device: Path) -> Access:
    """Opens a device as the runtime does: its mode says nothing of ACLs or cgroups."""
    try:
        os.close(os.open(device, os.O_RDWR | getattr(os, "O_NONBLOCK", 0)))
    except OSError as error:
        known: dict[int | None, Access] = {
            errno.ENOENT: "missing",
            errno.ENOTDIR: "missing",
            errno.EACCES: "denied",
            errno.EPERM: "blocked",
        }
        if error.errno == errno.EROFS and os.path.isfile(device):  # A capture on a read-only mount.
            return "ok"
        return known.get(error.errno, "failed")
    return "ok"
