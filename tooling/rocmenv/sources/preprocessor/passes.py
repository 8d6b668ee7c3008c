"""The passes of a HIP compile, one per arch and one for the host, and what each defines by itself."""

import re
from collections.abc import Callable
from typing import NamedTuple

from rocmenv.gpu.archs import generation, processor
from rocmenv.gpu.releases import BASELINE, Release
from rocmenv.sources.builds import vendor
from rocmenv.sources.faults import builtins
from rocmenv.sources.preprocessor.expression import Value, flag

State = tuple[Value, ...]
"""A macro's value in each pass."""


class Live(NamedTuple):
    """The passes that surely compile some code, and those that may: one bit each."""

    sure: int = 0
    may: int = 0

    def both(self, other: "Live") -> "Live":
        return Live(self.sure & other.sure, self.may & other.may)

    def either(self, other: "Live") -> "Live":
        return Live(self.sure | other.sure, self.may | other.may)

    def unless(self, other: "Live") -> "Live":
        return Live(self.sure & ~other.may, self.may & ~other.sure)


# As in ROCm 7.2 and later.
_EVERY_PASS: dict[str, Value] = {
    **dict.fromkeys(("__HIP__", "__HIPCC__", "__HIP_PLATFORM_AMD__", "__clang__"), "1"),
    **dict.fromkeys(("__cplusplus", "__GNUC__", "__has_include", "__has_builtin"), True),
    **dict.fromkeys(("__HIPCC_RTC__", "__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"), False),
}
_DEVICE = ("__HIP_DEVICE_COMPILE__", "__AMDGCN__", "__AMDGPU__", "__AMD__")
_ARCH_MACRO = re.compile(r"__(gfx\d+[0-9a-f]?|gfx[\d_]+generic|GFX\d+)__")
_OTHER_VENDORS = re.compile(
    r"__CUDA(_ARCH|CC)\w*|__CUDA__|__NVCC\w*|__NVPTX__|_*NVCOMPILER\w*|_NVHPC_CUDA|CUDA(RT)?_VERSION"
    r"|__HIP_PLATFORM_(NVIDIA|NVCC)__|__MUSA\w+|__SYCL_DEVICE_ONLY__|SYCL_LANGUAGE_VERSION|__OPENCL\w+"
    r"|__METAL_VERSION__"
)


class Passes:
    def __init__(
        self, archs: list[str], release: Release | None = None, compiler: Release = BASELINE
    ) -> None:
        """`release` is that of the ROCm in use, if any. The version macros are those of `compiler`."""
        self.archs, self.release = archs, release
        self._versions = _version_macros(*max(release or compiler, compiler))
        self.asked_version = False
        self.count = len(archs) + 1
        self.host = 1 << len(archs)
        self.devices = self.host - 1
        self.everywhere = Live(self.host | self.devices, self.host | self.devices)
        self.perhaps = Live(0, self.everywhere.may)

    def named(self, bits: int) -> list[str]:
        return [arch for index, arch in enumerate(self.archs) if bits >> index & 1]

    def where(self, test: Callable[[str], bool] | None) -> int:
        """The device passes whose arch passes `test`; with none, all of them."""
        if test is None:
            return self.devices
        return sum(1 << index for index, arch in enumerate(self.archs) if test(arch))

    def same(self, value: Value) -> State:
        return (value,) * self.count

    def predefined(self, name: str) -> State:
        if name in self._versions:
            self.asked_version = True
            return self.same(self._versions[name])
        if name in _EVERY_PASS:
            return self.same(_EVERY_PASS[name])
        if name in _DEVICE or _ARCH_MACRO.fullmatch(name):
            on_devices = [flag(name in _DEVICE or name in _arch_macros(arch)) for arch in self.archs]
            return (*on_devices, False)
        if name.startswith("__has_builtin(__builtin_amdgcn_"):
            builtin = name.removeprefix("__has_builtin(")[:-1]
            on_devices = [flag(builtins.available(builtin, arch)) for arch in self.archs]
            return (*on_devices, None)
        if _OTHER_VENDORS.fullmatch(name) or vendor.names_nvidia_gpu(name):
            return self.same(False)
        return self.same(flag(vendor.switch(name)))


def _version_macros(major: int, minor: int) -> dict[str, Value]:
    return {
        **dict.fromkeys(("HIP_VERSION_MAJOR", "ROCM_VERSION_MAJOR"), str(major)),
        **dict.fromkeys(("HIP_VERSION_MINOR", "ROCM_VERSION_MINOR"), str(minor)),
        "HIP_VERSION": str(major * 10_000_000 + minor * 100_000),
        "ROCM_VERSION": str(major * 10_000 + minor * 100),
    }


def _arch_macros(arch: str) -> tuple[str, str]:
    name = processor(arch)
    return f"__{name.replace('-', '_')}__", f"__GFX{generation(arch)}__"
