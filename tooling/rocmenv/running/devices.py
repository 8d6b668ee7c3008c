"""The GPUs that a program finds, in the words of the HIP runtime itself."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from rocmenv.gpu import archs as arch_names
from rocmenv.gpu import visibility

_END = re.compile(r"(?m)^end-of-devices\r?\n")


class Devices(NamedTuple):
    archs: list[str]
    """By HIP device index."""
    variables: Mapping[str, str]
    """The masks and LD_PRELOAD, as they were where the list was made."""
    error: str | None = None

    def serving(self, arch: str) -> list[int]:
        return [index for index, device in enumerate(self.archs) if arch_names.loads_on(arch, device)]

    def mask(self, device: int) -> dict[str, str]:
        return visibility.only_device(device, self.variables, reorders=os.name != "nt")

    def __str__(self) -> str:
        if self.archs:
            return ", ".join(dict.fromkeys(self.archs))
        return f"no AMD GPU ({self.error})" if self.error else "no AMD GPU"


def split(log: str) -> tuple[Devices | None, str]:
    """The list that a probe printed at the start of `log`, if it finished one, and the rest."""
    end = _END.search(log)
    if end is None:
        return None, log
    listing = log[: end.start()]
    error = re.search(r"(?m)^no-device (\w+)", listing)
    devices = Devices(
        archs=re.findall(r"(?m)^device \d+ (\S+)", listing),
        variables=dict(re.findall(r"(?m)^variable (\w+)=([^\r\n]*)", listing)),
        error=error[1] if error else None,
    )
    return devices, log[end.end() :]
