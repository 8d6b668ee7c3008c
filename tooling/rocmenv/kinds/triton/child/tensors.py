"""A "cuda" device for any build of PyTorch. Its tensors are the CPU's, or they hold no data."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .inputs import is_installed

_SAYS_WHERE = ("device", "is_cuda", "is_cpu", "is_meta", "get_device")
_ASKS_FOR_DATA = {"item", "tolist", "numpy"} | {
    f"__{name}__" for name in ("array", "bool", "int", "index", "float", "format")
}
# A GPU sums these in float32, and the CPU does not.
_NORMS = ("layer_norm", "group_norm", "rms_norm")


class CpuDevice:
    """It tells the project's code which tensors are on the GPU. Installed packages get the truth."""

    backing = "cpu"

    def __init__(self, torch: Any, on_tensor: Callable[[Any], None] = lambda _: None) -> None:
        """`on_tensor` sees each that an operation puts on the GPU."""
        self._torch, self._on_tensor, self._is_default = torch, on_tensor, False

    def install(self) -> None:
        torch = self._torch

        def call(_mode: Any, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
            is_own = not is_installed(sys._getframe(1).f_code.co_filename)
            return self._call(function, list(args), dict(kwargs or {}), is_own)

        mode = type("OnTheGpu", (torch.overrides.TorchFunctionMode,), {"__torch_function__": call})
        mode().__enter__()
        engine, context = (
            torch.autograd._engine_run_backward,
            importlib.import_module("torch.utils._device").DeviceContext,
        )
        start_context, make_generator = context.__init__, torch.Generator

        def backward(*args: Any, **kwargs: Any) -> Any:
            with mode():  # A mode is off inside the call that it handles, and so in every backward pass.
                return engine(*args, **kwargs)

        def default_device(itself: Any, device: Any) -> None:
            self._is_default = self._is_gpu(device)
            start_context(itself, self.backing if self._is_default else device)

        torch.autograd._engine_run_backward, context.__init__ = backward, default_device
        on_the_cpu = {"__new__": lambda kind, device="cpu": make_generator.__new__(kind)}
        torch.Generator = type("Generator", (make_generator,), on_the_cpu)

    def _is_gpu(self, value: Any) -> bool:
        return isinstance(value, (str, self._torch.device)) and str(value).partition(":")[0] == "cuda"

    def _tensors(self, value: Any) -> Iterator[Any]:
        if isinstance(value, self._torch.Tensor):
            yield value
        elif isinstance(value, (list, tuple)):
            for each in value:
                yield from self._tensors(each)

    def _holds(self, tensor: Any) -> bool:
        """Those of the host are marked, as autograd makes tensors that no mode sees."""
        with contextlib.suppress(RuntimeError):
            return not getattr(tensor.untyped_storage(), "is_on_the_host", False)
        return True

    def _was_put_there(self, tensor: Any) -> bool:
        with contextlib.suppress(RuntimeError):
            return hasattr(tensor.untyped_storage(), "is_on_the_gpu")
        return True

    def _call(self, function: Any, args: list[Any], kwargs: dict[str, Any], is_own: bool) -> Any:
        name = getattr(function, "__name__", "")
        name = getattr(function.__self__, "__name__", "") if name == "__get__" else name
        if name in _SAYS_WHERE and args and isinstance(args[0], self._torch.Tensor):
            if not (is_own and self._holds(args[0])):
                return function(*args, **kwargs)
            return {"device": self._torch.device("cuda", 0), "is_cuda": True, "get_device": 0}.get(
                name, False
            )
        if name in ("cuda", "cpu"):
            function, name, args, kwargs = self._torch.Tensor.to, "to", [args[0], name], {}
        given = [kwargs.get("device"), *(args[1:2] if name == "to" else ())]
        places = [each for each in given if isinstance(each, (str, int, self._torch.device))]
        wanted = None
        if places and (self._is_gpu(places[0]) or isinstance(places[0], int)):
            wanted = True
            if kwargs.get("device") is None:
                args[1] = self.backing
            else:
                kwargs["device"] = self.backing
        elif places and is_own and str(places[0]) == "cpu":
            wanted = False
        return self._perform(function, name, args, kwargs, wanted)

    def _perform(
        self, function: Any, name: str, args: list[Any], kwargs: dict[str, Any], wanted: bool | None
    ) -> Any:
        """`wanted`: whether the caller asks for the GPU, if it says."""
        inputs = list(self._tensors([args, list(kwargs.values())]))
        if name in _NORMS and inputs[0].is_floating_point() and inputs[0].element_size() == 2:
            wide = self._torch.utils._pytree.tree_map_only(
                self._torch.Tensor, lambda t: t.float(), (args, kwargs)
            )
            result = function(*wide[0], **wide[1]).to(inputs[0].dtype)
        else:
            result = function(*args, **kwargs)
        is_a_move = bool(inputs) and name in ("to", "type_as", "as_tensor")
        # What numpy or a file has given was seen by no mode, and must be copied all the same.
        is_there = wanted or any(map(self._was_put_there, inputs))
        if is_a_move and is_there and result is inputs[0] and not self._was_put_there(result):
            result = result.clone()
        if wanted is None and inputs:
            wanted = self._holds(inputs[-1]) if is_a_move else any(map(self._holds, inputs))
        elif wanted is None:  # A package that names a device has taken it from a tensor.
            wanted = self._is_default or kwargs.get("device") is not None
        if is_a_move and result is inputs[0] and wanted != self._holds(result):
            result = result.clone()
        for tensor in self._tensors(result):
            if wanted:
                self._on_tensor(tensor)
                if is_there and tensor.layout == self._torch.strided:
                    tensor.untyped_storage().is_on_the_gpu = True
            elif tensor.layout == self._torch.strided:
                tensor.untyped_storage().is_on_the_host = True
        return result


class HollowDevice(CpuDevice):
    """Its tensors are the meta device's. What the host asks of one gets an answer that lets a test go on."""

    backing = "meta"
    has_made_up_an_integer = False

    def _holds(self, tensor: Any) -> bool:
        return bool(tensor.is_meta)

    def is_the_hosts(self, value: Any) -> bool:
        with self._torch._C.DisableTorchFunction():
            return isinstance(value, self._torch.Tensor) and value.is_cpu and value.numel() > 0

    def _perform(
        self, function: Any, name: str, args: list[Any], kwargs: dict[str, Any], wanted: bool | None
    ) -> Any:
        torch, inputs = self._torch, list(self._tensors([args, list(kwargs.values())]))
        if not any(each.is_meta for each in inputs):
            return function(*args, **kwargs)
        first = inputs[0]
        if name in ("allclose", "equal"):
            return True
        if name in _ASKS_FOR_DATA:
            self.has_made_up_an_integer |= not (first.is_floating_point() or first.dtype == torch.bool)
            is_true = (first.dtype == torch.bool or name == "__bool__") and not hasattr(first, "is_of_any")
            return function(
                torch.full(first.shape, is_true, dtype=first.dtype, device="cpu"), *args[1:], **kwargs
            )
        if name == "to" and wanted is False:  # There is nothing to bring to the host.
            kinds = [each for each in (*args, *kwargs.values()) if isinstance(each, torch.dtype)]
            return first.to([*kinds, first.dtype][0], copy=True)
        if name == "masked_select":
            return first.flatten().clone()
        try:
            result = function(*args, **kwargs)
        except (RuntimeError, NotImplementedError):
            if all(each.is_meta for each in inputs):
                raise
            args, kwargs = torch.utils._pytree.tree_map_only(
                torch.Tensor, lambda t: t.to("meta"), (args, kwargs)
            )
            result = function(*args, **kwargs)
        if name in ("any", "isnan", "isinf"):  # These ask whether something is wrong.
            result.is_of_any = True
        return result
