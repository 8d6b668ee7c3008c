"""What a launch must keep to, given the kernel that was built for the arch."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from rocmenv.binaries.kernel import Kernel
from rocmenv.findings import wording
from rocmenv.findings.model import Severity
from rocmenv.findings.wording import Wording
from rocmenv.gpu.catalogue import Arch
from rocmenv.running.null_gpu import Launch

_MOST_THREADS, _MOST_IN_A_DIMENSION = 1024, 2**32 - 1
_ASK_THE_DEVICE = "take the wave size and the limits from hipDeviceProp_t: host code has no arch macros"


class Fault(NamedTuple):
    said: Wording
    severity: Severity = "error"


def faults(launch: Launch, kernel: Kernel, device: Arch, hollowness: Severity | None) -> Iterator[Fault]:
    """`hollowness` is given if it has no real body on this arch."""
    threads, what = math.prod(launch.block), f"{kernel.short_name} is launched with {launch.values()}"
    if hollowness:
        how = "compiled to nothing" if kernel.empty else "can only trap, assert or print"
        fix = "make the host's choice of kernel agree with the #if that leaves this body out"
        if hollowness == "warning":
            fix += f'. For a test\'s own check, set allow_empty = {{ "{kernel.bare_name}" = ["*"] }}'
        yield Fault(Wording("stub-launched", f"{what}, and it {how}", fix), hollowness)
    if threads > (most := min(kernel.most_threads or _MOST_THREADS, _MOST_THREADS)):
        limit = (
            f"a workgroup has {most} threads" if most == _MOST_THREADS else f"it is bounded to {most} threads"
        )
        yield Fault(Wording("too-many-threads", f"{what}, and {limit}", _ASK_THE_DEVICE))
    elif any(math.prod(pair) > _MOST_IN_A_DIMENSION for pair in zip(launch.grid, launch.block, strict=False)):
        message = f"{what}, and a grid has under 2^32 threads in each dimension"
        yield Fault(Wording("too-many-threads", message, "use fewer blocks, and loop in the kernel"))
    if kernel.lds_bytes + launch.lds_bytes > device.lds_kib * 1024:
        static = f", on top of its own {kernel.lds_bytes:,}" if kernel.lds_bytes else ""
        message = f"{what}{static}, and a workgroup has {device.lds_kib} KiB"
        yield Fault(Wording("lds-overflow", message, "size it by hipDeviceProp_t's sharedMemPerBlock"))
    if kernel.matrix_ops and threads % kernel.wave_size:
        # The last wave of several may do other work.
        severity: Severity = "error" if threads < kernel.wave_size else "warning"
        yield Fault(wording.partial_wave(what, kernel.wave_size), severity)
