"""The answer for one kernel on one arch, from each way that the project launches it.

Its "state" is built, broken, lds, threads, skipped, invalid, or unused if this arch never launches it.
"blamed" has the guesses that could be the cause, as rocmenv.toml would have them.
"""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import compiling, guesses, isolation, launches
from .inputs import Inputs
from .isolation import Json
from .launches import Kernel, Launch
from .sites import Site

# Triton can print one of these, exit 0 and return a code object.
LLVM_ERROR = re.compile(r"(?m)^(?:\S+: )?(?:LLVM ERROR|error): ")


def answer(job: Json, modules: dict[str, Any], target: Any, folder: Path, inputs: Inputs) -> Json:
    name, module = job["kernel"], modules[job["file"]]
    try:
        kernel = Kernel(getattr(module, name, None))
    except LookupError:
        if job["named"]:
            return {"state": "invalid", "error": f"the file has no Triton kernel named {name}"}
        if not job["nested"]:
            return {"state": "unused"}
        fix = "define it at the top of a module, or add the file to the target's exclude"
        return {"state": "skipped", "error": f"{name} is defined inside a function or a class", "fix": fix}
    trial = Trial(job, target, folder, inputs)
    with isolation.watched(folder / "sites.log", job.get("timeout", 0)):
        sites = [Site(file, line, column, modules.get(file)) for file, line, column, _ in job["sites"]]
        reached: list[Site | None] = [site for site in sites if site.is_reached()]
        if not reached and (job["named"] or not sites):
            reached = [None]
        distinct = {}
        for site in reached:
            tuned = _as_launched(kernel, site, module)
            distinct[str(launches.make(tuned, job, site, (tuned.tunings or [{}])[0]))] = tuned, site
    results = [trial.of_site(tuned, site) for tuned, site in distinct.values()]
    if not results:
        return {"state": "unused"}
    said = min(results, key=_rank)
    guessed = {key: value for result in results for key, value in result.get("guessed", {}).items()}
    shown = [result["launch"] for result in results]
    return {**said, "guessed": guessed, "launches": shown, "inputs": trial.read, "unsteady": trial.unsteady}


def _rank(said: Json) -> int:
    """A sure failure at one site comes before a doubtful one at another, and that before a pass."""
    if said["state"] == "built":
        return 3
    return 0 if not said["blamed"] else 1 if said.get("persists") else 2


def _as_launched(kernel: Kernel, site: Site | None, module: Any) -> Kernel:
    """A site may launch `tuned = autotune(...)(kernel)`, which has configs that the bare kernel lacks."""
    name = getattr(getattr(site.call.func, "value", None), "id", "") if site else ""
    try:
        wrapped = Kernel(getattr(module, name, None))
    except LookupError:
        return kernel
    return wrapped if wrapped.function is kernel.function else kernel


class Trial:
    def __init__(self, job: Json, target: Any, folder: Path, inputs: Inputs) -> None:
        self._job, self._target, self._folder, self._inputs = job, target, folder, inputs
        self.read: dict[str, list[str]] = {}
        self.unsteady = False
        """A compile crashed or hung, which may not happen again."""

    def of_site(self, kernel: Kernel, site: Site | None) -> Json:
        said, launch, tuned = self._first_that_fits(kernel, site)
        other = launches.make(kernel, self._job, site, tuned, other_branch=True)
        has_other = str(other) != str(launch)
        if said["state"] == "built" and has_other and kernel.usage.has_assembly:
            second = self._compile(kernel, other)
            if _is_in_the_back_end(second):
                said, launch = second, other
        elif _is_in_the_back_end(said):
            said["persists"] = not has_other or _is_in_the_back_end(self._compile(kernel, other))
        elif said["state"] == "lds" and said["suspects"]:
            for variant in _smaller(launch, kernel):
                if (second := self._compile(kernel, variant))["state"] == "built":
                    said, launch = second, variant
                    break
        elif said.get("not_there"):
            if not has_other or self._compile(kernel, other).get("error") == said["error"]:
                said["suspects"] = []
        elif said.get("front_end") and said["suspects"]:
            for variant in _other_types(launch, said["suspects"]):
                second = self._compile(kernel, variant)
                if not second.get("front_end"):
                    said, launch = (
                        {**second, "persists": not has_other and _is_in_the_back_end(second)},
                        variant,
                    )
                    break
        said["guessed"] = launch.spelt(launch.guessed).get("constants", {})
        return {**said, "blamed": launch.spelt(said["suspects"]), "launch": str(launch)}

    def _first_that_fits(self, kernel: Kernel, site: Site | None) -> tuple[Json, Launch, Json]:
        """As the autotuner does, pass over a config that fails a static_assert or is too large."""
        refused: dict[str, tuple[Json, Launch, Json]] = {}
        for tuned in kernel.tunings or [{}]:
            launch = launches.make(kernel, self._job, site, tuned)
            if launch.unset:
                error = f"{self._job['kernel']} needs a value for {', '.join(launch.unset)}"
                for name in launch.unset:
                    launch.values[name] = [*guesses.values(name, kernel.usage), None][0]
                return {"state": "skipped", "error": error, "suspects": launch.unset}, launch, tuned
            if str(launch) in refused:
                continue
            said = self._compile(kernel, launch)
            if said["state"] not in ("lds", "threads") and not said.get("assertion"):
                return said, launch, tuned
            refused[str(launch)] = said, launch, tuned
        return min(refused.values(), key=lambda each: each[0].get("lds_bytes", float("inf")))

    def _compile(self, kernel: Kernel, launch: Launch) -> Json:
        threads = (launch.values.get("num_warps") or 4) * self._target.warp_size
        if isinstance(threads, int) and threads > self._job["threads"]:
            suspects = [name for name in launch.guessed if name == "num_warps"]
            return {"state": "threads", "threads": threads, "suspects": suspects}
        folder = Path(tempfile.mkdtemp(dir=self._folder))

        def work() -> None:
            with isolation.watched(folder / "log", self._job.get("timeout", 0)):
                said = compiling.attempt(kernel, launch, self._job, self._target, folder)
            isolation.write(folder / "said.json", {**said, "inputs": self._inputs.so_far()})

        status = isolation.apart(work)
        if not (folder / "said.json").exists():
            said = isolation.death(status, folder / "log")
            self.unsteady |= said["timed_out"] or not LLVM_ERROR.search(said["log"])
            # A type cannot make a compile endless, as a size or a count can.
            suspects = [name for name in launch.guessed if name in launch.values or not said["timed_out"]]
            return {**said, "suspects": suspects}
        said = {**json.loads((folder / "said.json").read_bytes()), "log": isolation.text_of(folder / "log")}
        for kind, paths in said.pop("inputs").items():
            self.read[kind] = [*self.read.get(kind, ()), *paths]
        if said["state"] != "broken" and LLVM_ERROR.search(said["log"]):
            return {"state": "broken", "status": 1, "log": said["log"], "suspects": launch.guessed}
        return said


def _is_in_the_back_end(said: Json) -> bool:
    return bool(said["state"] == "broken" and not said.get("front_end") and not said.get("timed_out"))


def _other_types(launch: Launch, suspects: list[str]) -> Iterator[Launch]:
    """The next likeliest types: half precision, then integers for a dtype, or for one pointer at a time."""
    pointers = [name for name in suspects if launch.types.get(name) == "*fp32"]
    if pointers:
        yield _in_half_precision(launch)
    if dtypes := [name for name in suspects if launch.values.get(name) == "tl.float32"]:
        yield replace(launch, values={**launch.values, **dict.fromkeys(dtypes, "tl.int32")})
    for name in pointers[:4]:
        yield replace(launch, types={**launch.types, name: "*i32"})


def _in_half_precision(launch: Launch) -> Launch:
    pointers = [name for name in launch.guessed if launch.types.get(name) == "*fp32"]
    return replace(launch, types={**launch.types, **dict.fromkeys(pointers, "*fp16")})


def _smaller(launch: Launch, kernel: Kernel) -> Iterator[Launch]:
    """Guesses that need less LDS: half precision, then the least tiles that `tl.dot` takes."""
    if (half := _in_half_precision(launch)) != launch:
        yield half
    sizes = [name for name in launch.guessed if "size" in kernel.usage.roles.get(name, ())]
    if large := [
        name for name in sizes if isinstance(launch.values.get(name), int) and launch.values[name] > 16
    ]:
        yield replace(launch, values={**launch.values, **dict.fromkeys(large, 16)})
