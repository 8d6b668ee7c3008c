"""Answers, for the arch being built, what a project asks of Triton's driver and of PyTorch."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import re
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from .inputs import is_installed
from .tensors import CpuDevice

# They differ between the GPUs of one arch. These are a middling one's.
_UNITS, _MEMORY_BYTES = 64, 16 << 30
_DO_NOTHING = ("synchronize", "empty_cache", "set_device", "reset_peak_memory_stats", "init")


def why_not(least: tuple[int, int] = (3, 2)) -> str | None:
    if "triton" not in sys.modules and importlib.util.find_spec("triton") is None:
        return f"Triton is not installed for {sys.executable}"
    version = importlib.import_module("triton").__version__
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < least:
        return f"{sys.executable} has Triton {version}, and this needs {least[0]}.{least[1]} or later"
    return None


class Machine:
    """Stands in for Triton's driver."""

    def __init__(self) -> None:
        self.arch, self.wave_size, self.lds_bytes = "", 0, 0
        self.more_utils: dict[str, Any] = {}
        self.launcher_cls: Any = None
        self.was_asked = False
        """Whether anything depends on the arch, such as a branch that a module took as it was imported."""

    def aim_at(self, arch: str, wave_size: int, lds_bytes: int | None) -> None:
        self.arch, self.wave_size, self.lds_bytes = arch, wave_size, lds_bytes or 64 << 10

    def take_over(self) -> None:
        importlib.import_module("triton.runtime").driver.set_active(self)

    @property
    def target(self) -> Any:
        return importlib.import_module("triton.backends.compiler").GPUTarget("hip", self.arch, self.wave_size)

    def get_current_target(self) -> Any:
        self.was_asked = True
        return self.target

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, _device: object = None) -> int:
        return 0

    @property
    def utils(self) -> SimpleNamespace:
        def properties(_device: object) -> dict[str, Any]:
            target = self.get_current_target()
            sizes = {"multiprocessor_count": _UNITS, "max_shared_mem": self.lds_bytes}
            return {"arch": target.arch, "warpSize": target.warp_size, **sizes}

        return SimpleNamespace(get_device_properties=properties, **self.more_utils)

    def get_benchmarker(self) -> None:
        """Some releases fetch it as soon as `autotune` wraps a kernel."""

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").device("cuda", 0)

    def __getattr__(self, name: str) -> Any:
        from triton.runtime import driver

        return getattr(driver.default, name)

    def watch_for_torch(self) -> None:
        sys.meta_path.insert(0, AfterImport("torch", lambda torch: self.pose_in(torch, CpuDevice(torch))))

    def pose_in(self, torch: Any, device: CpuDevice) -> None:
        """Projects test `torch.version.hip`, and would take their NVIDIA branch under any other build."""
        torch.version.hip, torch.version.cuda = torch.version.hip or "7.2.0", None
        answers = {
            "is_available": lambda: True,
            "current_device": lambda: 0,
            "device_count": lambda: 1,
            "get_device_name": lambda: self._properties().name,
            "get_device_capability": lambda: (self._properties().major, self._properties().minor),
            "get_device_properties": self._properties,
            "is_bf16_supported": lambda: True,
            "mem_get_info": lambda: (_MEMORY_BYTES, _MEMORY_BYTES),
            "is_current_stream_capturing": lambda: False,
            "current_stream": _Stream,
            "stream": contextlib.nullcontext,
            **dict.fromkeys(_DO_NOTHING, lambda: None),
        }
        for name, answer in answers.items():
            setattr(torch.cuda, name, _for_the_project(answer, getattr(torch.cuda, name)))
        torch.cuda.device.__enter__ = torch.cuda.device.__exit__ = lambda *_: None
        torch.cuda.device.__init__ = lambda *_: None
        device.install()

    def _properties(self) -> SimpleNamespace:
        self.was_asked, digits = True, self.arch[3:]
        return SimpleNamespace(
            name=f"AMD {self.arch}",
            gcnArchName=self.arch,
            warp_size=self.wave_size,
            major=int(digits[:-2]),
            minor=int(digits[-2], 16),
            multi_processor_count=_UNITS,
            total_memory=_MEMORY_BYTES,
            shared_memory_per_block=self.lds_bytes,
        )


class _Stream:
    cuda_stream = 0

    def synchronize(self) -> None:
        """All work is done at once."""


class AfterImport:
    """Calls `then` with a module as soon as it has been imported, by whoever imports it."""

    def __init__(self, name: str, then: Callable[[Any], None]) -> None:
        self._name, self._then = name, then

    def find_spec(self, name: str, path: Any, target: object = None) -> Any:
        # An editable install has a finder of its own.
        finders = (each for each in sys.meta_path if name == self._name and not isinstance(each, AfterImport))
        spec: Any = next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_then(module: Any) -> None:
            execute(module)
            self._then(module)

        spec.loader.exec_module = execute_then
        return spec


def _for_the_project(answer: Any, real: Any) -> Any:
    """PyTorch itself gets the truth, or it would try to start the device."""

    def either(*arguments: Any, **keywords: Any) -> Any:
        return real(*arguments, **keywords) if is_installed(sys._getframe(1).f_code.co_filename) else answer()

    return either
