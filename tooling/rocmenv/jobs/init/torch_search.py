"""Finds the variables that make a setup.py build its GPU code, among those that it reads."""

import re
from collections.abc import Iterator, Mapping

from rocmenv.base.text import counted
from rocmenv.building.targets import torch_extension
from rocmenv.jobs.init.bench import Bench, Found
from rocmenv.jobs.init.settings import Values
from rocmenv.sources.builds import vendor

_MOST_TRIES = 8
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


def find(bench: Bench, name: str, script: str) -> Found | None:
    folder, _, file = script.rpartition("/")
    where = (folder or ".") if file == "setup.py" else script
    # Each with the obstacle that it is meant to remove.
    pending: list[tuple[dict[str, str], str]] = [({}, "")]
    seen: list[dict[str, str]] = []
    while pending and len(seen) < _MOST_TRIES:
        env, reason_before = pending.pop(0)
        if env in seen:
            continue
        seen.append(env)
        what = " ".join([*(f"{variable}={value}" for variable, value in env.items()), script])
        bench.tell(f"trying {what}")
        values: Values = {"name": name, "torch_extension": where, "env": env}
        sources = torch_extension.sources(bench.order(values))
        if isinstance(sources, list):
            bench.note(what, counted(len(sources), "HIP compile"))
            return Found(values, sources)
        bench.note(what, sources.reason)
        if sources.is_skip:
            # With no torch here, `smoke` skips it and says so, and builds it where there is one.
            return Found(values, [])
        if sources.reason != reason_before:
            version = bench.matrix.builder.toolchain.version or "7.0"
            unset = {key: default for key, default in sources.variables.items() if key not in env}
            pending[:0] = [(env | step, sources.reason) for step in settings(unset, version)]
    return None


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
