"""Answers, for the arch being built, what a project asks of Triton's driver and of PyTorch."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from types import SimpleNamespace
from typing import Any

from .inputs import is_installed

# They differ between the GPUs of one arch. These are a middling one's, with the least LDS of any arch.
_UNITS, _MEMORY_BYTES, _LDS_BYTES = 64, 16 << 30, 64 << 10


class Machine:
    """Stands in for Triton's driver."""

    def __init__(self) -> None:
        self.target: Any = None
        self.was_asked = False
        """Whether anything depends on the arch, such as a branch that a module took as it was imported."""

    def aim_at(self, arch: str, wave_size: int) -> None:
        from triton.backends.compiler import GPUTarget
        from triton.runtime import driver

        self.target = GPUTarget("hip", arch, wave_size)
        driver.set_active(self)

    def get_current_target(self) -> Any:
        self.was_asked = True
        return self.target

    def get_current_device(self) -> int:
        return 0

    @property
    def utils(self) -> SimpleNamespace:
        def properties(_device: object) -> dict[str, Any]:
            target = self.get_current_target()
            sizes = {"multiprocessor_count": _UNITS, "max_shared_mem": _LDS_BYTES}
            return {"arch": target.arch, "warpSize": target.warp_size, **sizes}

        return SimpleNamespace(get_device_properties=properties)

    def get_benchmarker(self) -> None:
        """Some releases fetch it as soon as `autotune` wraps a kernel."""

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").device("cuda", 0)

    def __getattr__(self, name: str) -> Any:
        from triton.runtime import driver

        return getattr(driver.default, name)

    def watch_for_torch(self) -> None:
        sys.meta_path.insert(0, _AfterImport("torch", self._pose_in))

    def _pose_in(self, torch: Any) -> None:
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
        }
        for name, answer in answers.items():
            setattr(torch.cuda, name, _for_the_project(answer, getattr(torch.cuda, name)))
        _keep_tensors_on_the_cpu(torch)

    def _properties(self) -> SimpleNamespace:
        target = self.get_current_target()
        digits = target.arch[3:]
        return SimpleNamespace(
            name=f"AMD {target.arch}",
            gcnArchName=target.arch,
            warp_size=target.warp_size,
            major=int(digits[:-2]),
            minor=int(digits[-2], 16),
            multi_processor_count=_UNITS,
            total_memory=_MEMORY_BYTES,
            shared_memory_per_block=_LDS_BYTES,
        )


class _AfterImport:
    """Calls `then` with a module as soon as it has been imported, by whoever imports it."""

    def __init__(self, name: str, then: Callable[[Any], None]) -> None:
        self._name, self._then = name, then

    def find_spec(self, name: str, path: Any, target: object = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == self._name else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_then(module: Any) -> None:
            execute(module)
            self._then(module)

        spec.loader.exec_module = execute_then
        return spec


def _keep_tensors_on_the_cpu(torch: Any) -> None:
    """A module may put a table on the GPU as it is imported."""

    def on_cpu(value: Any) -> Any:
        is_gpu = isinstance(value, (str, torch.device)) and str(value).partition(":")[0] == "cuda"
        return "cpu" if is_gpu else value

    def call(_mode: Any, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, keywords = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "cuda":
            return args[0]
        if "device" in keywords:
            keywords["device"] = on_cpu(keywords["device"])
        return function(*(map(on_cpu, args) if name == "to" else args), **keywords)

    type("OnTheCpu", (torch.overrides.TorchFunctionMode,), {"__torch_function__": call})().__enter__()


def _for_the_project(answer: Any, real: Any) -> Any:
    """PyTorch itself gets the truth, or it would try to start the device."""

    def either(*arguments: Any, **keywords: Any) -> Any:
        return real(*arguments, **keywords) if is_installed(sys._getframe(1).f_code.co_filename) else answer()

    return either
