"""The answer for one kernel on one arch, from each way that the project launches it."""

from __future__ import annotations

import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from . import compiling, guesses, isolation, launches, variants
from .absent import MissingModuleStub
from .inputs import Inputs
from .launches import Kernel, Launch
from .messages import Reply, Work
from .sites import Site

# Triton can print one of these, exit 0 and return a code object.
LLVM_ERROR = re.compile(r"(?m)^(?:\S+: )?(?:LLVM ERROR|error): ")
_MOST_VARIANTS = 40
# A loop that is unrolled over a guessed size can take hours.
_SECONDS_FOR_A_GUESS = 90


def answer(job: Work, modules: dict[str, Any], target: Any, folder: Path, inputs: Inputs) -> Reply:
    name, module = job["kernel"], modules[job["file"]]
    try:
        kernel = Kernel(_attribute(module, name))
    except LookupError:
        if job["named"]:
            return {"state": "invalid", "error": f"the file has no Triton kernel named {name}"}
        if not job["nested"]:
            return {"state": "unused"}
        fix = "define it at the top of a module, or add the file to the target's exclude"
        return {"state": "skipped", "error": f"{name} is defined inside a function", "fix": fix}
    if not (job["sites"] or job["named"]) and kernel.usage.only_prints():
        return {"state": "unused"}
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
    reply = min(results, key=_rank)
    guessed = {key: value for result in results for key, value in result.get("guessed", {}).items()}
    shown = [result["launch"] for result in results]
    return {**reply, "guessed": guessed, "launches": shown, "inputs": trial.read, "unsteady": trial.unsteady}


def _attribute(module: Any, dotted: str) -> Any:
    """A kernel may be a member of a class."""
    found = module
    for name in dotted.split("."):
        found = getattr(found, name, None)
    return found


def _rank(reply: Reply) -> int:
    """A sure failure at one site comes before a doubtful one at another, and that before a pass."""
    if reply["state"] == "built":
        return 3
    return 0 if not reply["blamed"] else 1 if reply.get("persists") else 2


def _as_launched(kernel: Kernel, site: Site | None, module: Any) -> Kernel:
    """A site may launch `tuned = autotune(...)(kernel)`, which has configs that the bare kernel lacks."""
    name = getattr(getattr(site.call.func, "value", None), "id", "") if site else ""
    try:
        wrapped = Kernel(getattr(module, name, None))
    except LookupError:
        return kernel
    return wrapped if wrapped.function is kernel.function else kernel


class Trial:
    def __init__(self, job: Work, target: Any, folder: Path, inputs: Inputs) -> None:
        self._job, self._target, self._folder, self._inputs = job, target, folder, inputs
        self.read: dict[str, list[str]] = {}
        self.unsteady = False
        """A compile crashed or hung, which may not happen again."""

    def of_site(self, kernel: Kernel, site: Site | None) -> Reply:
        was_unsteady = self.unsteady
        reply, launch, tuned = self._first_that_fits(kernel, site)
        if _is_doubtful(reply):
            reply, launch = self._past_the_front_end(kernel, reply, launch, set()) or (reply, launch)
        other = self._with_the_other_branches(kernel, site, tuned, launch)
        has_other = other != launch
        if reply["state"] == "built" and has_other and kernel.usage.has_assembly:
            second = self._compile(kernel, other)
            if _is_in_the_back_end(second):
                reply, launch = second, other
        elif _is_in_the_back_end(reply):
            reply["persists"] = not has_other or _is_in_the_back_end(self._compile(kernel, other))
        elif (reply["state"] == "lds" or reply.get("timed_out")) and reply["suspects"]:
            for variant in variants.smaller(launch, kernel, only_tiles=reply["state"] != "lds"):
                if (second := self._compile(kernel, variant))["state"] == "built":
                    reply, launch, self.unsteady = second, variant, was_unsteady
                    break
        elif reply.get("not_there"):
            if not has_other or self._compile(kernel, other).get("error") == reply["error"]:
                reply["suspects"] = []
        reply["guessed"] = launch.spelt(launch.guessed).get("constants", {})
        return {**reply, "blamed": launch.spelt(reply["suspects"]), "launch": str(launch)}

    def _with_the_other_branches(
        self, kernel: Kernel, site: Site | None, tuned: dict[str, Any], launch: Launch
    ) -> Launch:
        """It keeps the guesses that were corrected in `launch`."""
        first = launches.make(kernel, self._job, site, tuned).values
        second = launches.make(kernel, self._job, site, tuned, other_branch=True).values
        flipped = {name: value for name, value in second.items() if value != first.get(name)}
        return replace(launch, values={**launch.values, **flipped})

    def _past_the_front_end(
        self, kernel: Kernel, reply: Reply, launch: Launch, tried: set[str]
    ) -> tuple[Reply, Launch] | None:
        """Change one guess after another, and keep each change that moves the error further on."""
        tried.add(str(launch))
        for variant in variants.for_error(launch, kernel, reply):
            if str(variant) in tried or len(tried) > _MOST_VARIANTS:
                continue
            tried.add(str(variant))
            second = self._compile(kernel, variant)
            if not second.get("front_end"):
                return second, variant
            if second["reached"] <= reply["reached"]:
                continue
            if not _is_doubtful(second):
                return second, variant
            if found := self._past_the_front_end(kernel, second, variant, tried):
                return found
        return None

    def _first_that_fits(self, kernel: Kernel, site: Site | None) -> tuple[Reply, Launch, dict[str, Any]]:
        """As the autotuner does, pass over a config that fails a static_assert or is too large."""
        refused: dict[str, tuple[Reply, Launch, dict[str, Any]]] = {}
        for tuned in kernel.tunings or [{}]:
            launch = launches.make(kernel, self._job, site, tuned)
            if launch.unset:
                error = f"{self._job['kernel']} needs a value for {', '.join(launch.unset)}"
                for name in launch.unset:
                    launch.values[name] = [*guesses.values(name, kernel.usage), None][0]
                return {"state": "skipped", "error": error, "suspects": launch.unset}, launch, tuned
            if str(launch) in refused:
                continue
            reply = self._compile(kernel, launch)
            if reply["state"] not in ("lds", "threads") and not reply.get("assertion"):
                return reply, launch, tuned
            refused[str(launch)] = reply, launch, tuned
        return min(refused.values(), key=lambda each: each[0].get("lds_bytes", float("inf")))

    def _compile(self, kernel: Kernel, launch: Launch) -> Reply:
        threads = (launch.values.get("num_warps") or 4) * self._target.warp_size
        if isinstance(threads, int) and threads > self._job["threads"]:
            suspects = [name for name in launch.guessed if name == "num_warps"]
            return {"state": "threads", "threads": threads, "suspects": suspects}
        folder = Path(tempfile.mkdtemp(dir=self._folder))

        seconds = self._job.get("timeout", 0)
        if variants.guessed_sizes(launch, kernel):
            seconds = min(seconds, _SECONDS_FOR_A_GUESS)

        def work() -> None:
            MissingModuleStub.is_compiling = True
            with isolation.watched(folder / "log", seconds):
                reply = compiling.attempt(kernel, launch, self._job, self._target, folder)
            isolation.write(folder / "reply.json", {**reply, "inputs": self._inputs.so_far()})

        status = isolation.apart(work)
        if not (folder / "reply.json").exists():
            reply = isolation.death(status, folder / "log")
            self.unsteady |= reply["timed_out"] or not LLVM_ERROR.search(reply["log"])
            # A type cannot make a compile endless, as a size or a count can.
            suspects = [name for name in launch.guessed if name in launch.values or not reply["timed_out"]]
            return {**reply, "suspects": suspects}
        reply = cast(Reply, json.loads((folder / "reply.json").read_bytes()))
        reply["log"] = isolation.text_of(folder / "log")
        for kind, paths in reply.pop("inputs").items():
            self.read[kind] = [*self.read.get(kind, ()), *paths]
        if reply["state"] != "broken" and LLVM_ERROR.search(reply["log"]):
            return {"state": "broken", "status": 1, "log": reply["log"], "suspects": launch.guessed}
        return reply


def _is_in_the_back_end(reply: Reply) -> bool:
    return bool(reply["state"] == "broken" and not reply.get("front_end") and not reply.get("timed_out"))


def _is_doubtful(reply: Reply) -> bool:
    """Whether another guess could take the front end past its error."""
    return bool(reply.get("front_end") and reply["suspects"] and not reply["not_there"])
