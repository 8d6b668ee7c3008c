"""The GPUs that a built program can use."""

import re
from typing import NamedTuple

from rocmenv.building.probes.probes import Probes
from rocmenv.building.running.launch import PROBE_SECONDS, launch
from rocmenv.gpu import archs as arch_names


class Devices(NamedTuple):
    archs: list[str]
    """By HIP device index."""
    why_none: str = ""

    def index_for(self, arch: str) -> int | None:
        return next((i for i, device in enumerate(self.archs) if arch_names.serves(arch, device)), None)

    def why_not(self) -> str:
        return (
            f"no visible GPU has this arch; there are {', '.join(self.archs)}"
            if self.archs
            else self.why_none
        )


def find(probes: Probes, arch: str) -> Devices:
    """Asks the HIP runtime itself, so the masks and overrides count as they will for the user's program."""
    built = probes.cell("hip", arch).tasks[0].run()
    if built.product is None:
        return Devices(
            [], "the hip probe, which asks for the GPUs, does not build: run `rocmenv smoke --probes`"
        )
    listing = launch(probes.builder, [str(built.product)], built.product.parent, PROBE_SECONDS).log
    error = re.search(r"(?m)^no-device (\w+)", listing)
    reason = f"no AMD GPU is visible ({error[1]})" if error else "the HIP runtime did not list any GPU"
    return Devices(re.findall(r"(?m)^device \d+ (\S+)", listing), reason)
