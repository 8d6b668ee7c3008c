"""Finds the variables that make a setup.py build its GPU code, among those that it reads."""

import re
from collections.abc import Iterator, Mapping

from rocmenv.jobs.init.trial import Candidate, Trial, stop_alike
from rocmenv.sources.builds import vendor

_TURNS_ON = re.compile(r"(\w+_)?(FORCE|USE|WITH|BUILD|ENABLE)_(\w+_)?(ROCM|HIP|CUDA|GPU|OPS|EXT\w*|KERNELS)")
_TURNS_OFF = re.compile(r"(\w+_)?(NO|SKIP|DISABLE)_\w+")
_ABOUT_THE_GPU = re.compile(r"(\w+_)?(ROCM|HIP|CUDA|GPU|OPS|EXT|EXTENSIONS?|KERNELS)(_\w+)?")
_OFF_TO_ON = {
    "0": "1",
    "FALSE": "TRUE",
    "False": "True",
    "false": "true",
    "OFF": "ON",
    "off": "on",
    "no": "yes",
}
_ON_TO_OFF = {on: off for off, on in _OFF_TO_ON.items()}
_SELECTS = re.compile(r"(\w+_)?(TARGET|BACKEND|DEVICE|PLATFORM)")


class TorchCandidate(Candidate):
    def __init__(self, name: str, script: str, env: dict[str, str], before: Trial | None = None) -> None:
        """`before` is the try that it is meant to improve on."""
        folder, _, file = script.rpartition("/")
        where = (folder or ".") if file == "setup.py" else script
        what = " ".join([*(f"{variable}={value}" for variable, value in env.items()), script])
        super().__init__({"name": name, "torch_extension": where, "env": env}, what)
        self._name, self._script, self._env, self._before = name, script, env, before

    def after(self, trial: Trial) -> list[Candidate]:
        listing = trial.listing
        is_no_further = self._before is not None and stop_alike(self._before.listing, listing)
        if listing.gpu or listing.skipped or is_no_further:
            return []
        unset = {name: default for name, default in listing.variables.items() if name not in self._env}
        steps = settings(unset, listing.context.builder.toolchain.version or "7.0")
        return [TorchCandidate(self._name, self._script, self._env | step, trial) for step in steps]


def first(name: str, script: str) -> list[Candidate]:
    return [TorchCandidate(name, script, {})]


def settings(defaults: Mapping[str, str], rocm_version: str) -> Iterator[dict[str, str]]:
    """Those that speak of AMD come first. A switch is spelt as its default is."""
    for name in sorted(defaults, key=lambda name: not vendor.of(name)):
        default = defaults[name]
        if name in ("ROCM_VERSION", "HIP_VERSION"):
            yield {name: ".".join(rocm_version.split(".")[:2])}
        elif _TURNS_OFF.fullmatch(name):
            if default in _ON_TO_OFF and _ABOUT_THE_GPU.fullmatch(name):
                yield {name: _ON_TO_OFF[default]}
        elif _TURNS_ON.fullmatch(name) or (default in _OFF_TO_ON and _ABOUT_THE_GPU.fullmatch(name)):
            yield {name: _OFF_TO_ON.get(default, "1")}
        elif _SELECTS.fullmatch(name):
            yield {name: "rocm"}
