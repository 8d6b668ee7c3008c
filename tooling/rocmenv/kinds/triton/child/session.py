"""In each Python that a target's tests start: Triton's own JIT specializes a launch, and this notes it."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import json
import os
import re
import sys
import traceback
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import front_end
from .inputs import is_installed
from .machine import AfterImport, Machine, why_not
from .messages import Event, Tests
from .tensors import CpuDevice, HollowDevice

# A test with a tensor of more elements ends before the CPU works out its reference.
_MOST_FOR_THE_CPU = 4_000_000


class NotRun(BaseException):
    """Ends a test that cannot be run here. It is no Exception, so that the test does not catch it."""


class Session:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings: Tests = json.loads((folder / "tests.json").read_bytes())
        self.executes = bool(self.settings["runtime"])
        self.test = ""
        self.launches = 0
        """Those of the current test."""
        self._counts: Counter[str] = Counter()
        self._configs: list[str] | None = None
        """While the autotuner tries its configs: the variants of those that it has launched."""
        self._tuned: Any = None
        self._is_trying = False
        self._latest: tuple[tuple[int, ...], tuple[str, int]] | None = None
        self._device: Any = None
        self._started = 0
        self.machine = Machine()

    def note(self, event: Event) -> None:
        with (self.folder / f"{os.getpid()}.events").open("a") as file:
            if self._started != os.getpid():
                self._started = os.getpid()
                file.write(json.dumps({"kind": "start"}) + "\n")
            file.write(json.dumps({"test": self.test, **event}) + "\n")

    def flush(self) -> None:
        for launch, times in (+self._counts).items():
            self.note(json.loads(launch) | {"times": times})
        self._counts.clear()

    def begin(self, test: str) -> None:
        self.flush()
        self.test, self.launches = test, 0
        if self._device:
            self._device.has_made_up_an_integer = False

    def stop(self, why: str) -> None:
        self.note({"kind": "not-run", "why": why})
        raise NotRun(why)

    def install(self) -> None:
        os.environ.update(TRITON_INTERPRET="0", TRITON_DISABLE_LINE_INFO="1", TRITON_CACHE_AUTOTUNING="0")
        os.environ["TRITON_CACHE_DIR"] = str(self.folder / "cache")
        self.machine.aim_at(self.settings["arch"], self.settings["wave_size"], self.settings["lds_bytes"])
        sys.meta_path[:0] = [AfterImport("torch", self._in_torch), AfterImport("triton", self._in_triton)]
        sys.meta_path[:0] = [] if self.executes else [AfterImport("numpy.testing", _without_comparisons)]
        atexit.register(self._end)

    def _end(self) -> None:
        self.flush()
        if self._started == os.getpid():
            self.note({"kind": "end"})

    def _in_torch(self, torch: Any) -> None:
        self._device = CpuDevice(torch, self._check_size) if self.executes else HollowDevice(torch)
        self.machine.pose_in(torch, self._device)
        make, enter = torch.autocast.__init__, torch.autocast.__enter__

        def make_autocast(
            itself: Any, device_type: str, dtype: Any = None, enabled: bool = True, *_: Any, **__: Any
        ) -> None:
            itself.is_for_the_gpu = enabled and device_type == "cuda"
            make(itself, device_type, dtype, enabled and not itself.is_for_the_gpu)

        def enter_autocast(itself: Any) -> Any:
            return self.stop("it uses autocast") if itself.is_for_the_gpu else enter(itself)

        torch.autocast.__init__, torch.autocast.__enter__ = make_autocast, enter_autocast
        if not self.executes:
            config: Any = importlib.import_module("torch.fx.experimental._config")
            config.meta_nonzero_assume_all_nonzero = True
            torch.testing.assert_close = torch.testing.assert_allclose = lambda *_, **__: None

    def _check_size(self, tensor: Any) -> None:
        if tensor.numel() > _MOST_FOR_THE_CPU:
            self.stop("its tensors are too large")

    def _in_triton(self, triton: Any) -> None:
        if problem := why_not(least=(3, 4)):
            self.note({"kind": "absent", "why": problem})
            raise ImportError(problem)
        self.machine.take_over()
        if self.executes:
            from . import emulated

            emulated.install(self, triton)
        else:
            front_end.install(self, triton)
        function, tuner = triton.runtime.JITFunction, triton.runtime.Autotuner
        launch, tune = function.run, tuner.run

        def run(kernel: Any, *args: Any, **kwargs: Any) -> Any:
            # A tuner's hook may launch another kernel.
            with contextlib.nullcontext() if kernel is self._tuned else self._tuning(None):
                try:
                    if not (self.executes or kwargs.get("warmup")):
                        self._refuse_host_tensors([*args, *kwargs.values()])
                    return launch(kernel, *args, **kwargs)
                except Exception as error:
                    self._refused(kernel, error)
                    raise

        def run_tuned(itself: Any, *args: Any, **kwargs: Any) -> Any:
            kernel = itself.fn
            while not isinstance(kernel, function):
                kernel = kernel.fn
            itself.cache.clear()
            with self._tuning(kernel):
                try:
                    if twice := set(kwargs).intersection(*(each.all_kwargs() for each in itself.configs)):
                        raise TypeError(f"the launch and the autotune config both give {min(twice)}")
                except TypeError as error:
                    self._refused(kernel, error)
                    raise
                return tune(itself, *args, **kwargs)

        def bench(itself: Any, *args: Any, **kwargs: Any) -> list[float]:
            return self._bench(itself, *args, **kwargs)

        function.run, tuner.run, tuner._bench = run, run_tuned, bench
        testing: Any = importlib.import_module("triton.testing")
        testing.do_bench = _do_bench

    @contextlib.contextmanager
    def _tuning(self, kernel: Any) -> Iterator[None]:
        """Which config a GPU would choose is not known, so a launch stands for all. None for no tuning."""
        before = self._tuned, self._configs, self._latest
        self._tuned, self._configs, self._latest = kernel, None if kernel is None else [], None
        try:
            yield
        finally:
            if self._latest:
                self._count(sorted(set(self._configs or ())), *self._latest)
            self._tuned, self._configs, self._latest = before

    def _refuse_host_tensors(self, values: list[Any]) -> None:
        if self._device and any(map(self._device.is_the_hosts, values)):
            raise ValueError("a tensor that is on the CPU is given to the kernel")

    def _bench(self, tuner: Any, *args: Any, config: Any, **given: Any) -> list[float]:
        """On the emulator, it looks for the first config that fits."""
        if self.executes and self._configs:
            return [1.0]
        if config.pre_hook:
            config.pre_hook({**tuner.nargs, **given, **config.all_kwargs()})
        self._is_trying = True
        try:
            compiled = tuner.fn.run(*args, **{**given, **config.all_kwargs(), "warmup": True})
            compiled._init_handles()
        except Exception as error:
            if self.executes and not _is_passed_over(error):
                raise
            return [float("inf")]
        finally:
            self._is_trying = False
        assert self._configs is not None
        self._configs.append(compiled.hash)
        return [0.0]

    def _refused(self, kernel: Any, error: Exception) -> None:
        """An error of Triton's own for this launch. One in the project's grid function is none."""
        frames = traceback.extract_tb(error.__traceback__)
        is_tritons = any(frame.name in ("compile", "_pack_args", "parse_options") for frame in frames)
        is_tritons = is_tritons or all(is_installed(each.filename) or "<" in each.filename for each in frames)
        if is_tritons and not (self._is_trying and _is_passed_over(error)):
            event = front_end.refusal(kernel, error)
            self.note(
                {
                    **event,
                    "site": _site(),
                    "is_sure": self._is_trying,
                    "is_made_up": self.is_made_up,
                }
            )

    @property
    def is_made_up(self) -> bool:
        return bool(getattr(self._device, "has_made_up_an_integer", False))

    def launched(self, variant: str, grid: tuple[int, ...]) -> None:
        self.launches += 1
        if self._configs is None:
            self._count([variant], grid, _site())
        else:
            self._configs.append(variant)
            self._latest = grid, _site()

    def _count(self, variants: list[str], grid: tuple[int, ...], site: tuple[str, int]) -> None:
        event: Event = {"kind": "launch", "variants": variants, "grid": list(map(int, grid)), "site": site}
        key = json.dumps({**event, "is_made_up": self.is_made_up})
        # The first is written at once, as a forked child does not live to write the rest.
        if key in self._counts:
            self._counts[key] += 1
        else:
            self.note(json.loads(key) | {"times": 1})
            self._counts[key] = 0


def _without_comparisons(testing: Any) -> None:
    for name in dir(testing):
        if re.fullmatch(r"assert_(allclose|(array_)?(almost_)?equal|array_less)", name):
            setattr(testing, name, lambda *_, **__: None)


def _is_passed_over(error: Exception) -> bool:
    return type(error).__name__ in ("CompileTimeAssertionFailure", "OutOfResources")


def _site() -> tuple[str, int]:
    frames = traceback.walk_stack(None)
    own = (
        (frame.f_code.co_filename, line)
        for frame, line in frames
        if not is_installed(frame.f_code.co_filename)
    )
    return next(own, ("", 0))


def _do_bench(function: Any, *_: Any, quantiles: Any = None, **__: Any) -> Any:
    function()
    return [1.0] * len(quantiles) if quantiles and len(quantiles) > 1 else 1.0


SESSION = Session(Path(os.environ["ROCMENV_TRITON"]))
