"""The answer for one kernel on one arch, from each way that the project launches it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from . import compiling, guesses, isolation, launches
from .launches import Kernel, Launch
from .messages import Reply, Work
from .sites import Site

_MOST_CONFIGS = 32
# A loop that is unrolled over a guessed size can take hours.
_SECONDS_FOR_A_GUESS = 90
_HOLDS_INTEGERS = re.compile(r"(?i)len|idx|ind(ex|ic)|offs|table|cu_|pos|ids?(_|$)|loc|count|start|seed")


def answer(job: Work, modules: dict[str, Any], compiler: compiling.Compiler) -> Reply:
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
    with isolation.watched(compiler.folder / "sites.log", job.get("timeout", 0)):
        sites = [Site(file, line, column, modules.get(file)) for file, line, column, _ in job["sites"]]
        reached: list[Site | None] = [site for site in sites if site.is_reached()]
        if not reached and (job["named"] or not sites):
            reached = [None]
        trials = [Trial(job, _as_launched(kernel, site, module), site, compiler) for site in reached]
    distinct = {(*trial.launches, *filter(None, [trial.mistake])): trial for trial in trials}
    shown = [launch for each in distinct for launch in each]
    if not distinct or job["only_lists"]:
        return {"state": "unused", "launches": shown}
    results = [trial.result() for trial in distinct.values()]
    return {
        **min(results, key=_rank),
        "codes": list(dict(code for result in results for code in result.get("codes", ())).items()),
        "guessed": {key: value for result in results for key, value in result.get("guessed", {}).items()},
        "has_guesses": any(launch.guessed for trial in trials for launch, _ in trial.launches.values()),
        "launches": shown,
    }


def _attribute(module: Any, dotted: str) -> Any:
    """A kernel may be a member of a class."""
    found = module
    for name in dotted.split("."):
        found = getattr(found, name, None)
    return found


def _rank(reply: Reply) -> int:
    """A sure failure comes before a doubtful one, and that before a pass."""
    if reply["state"] == "built":
        return 3
    return (
        2 if reply["state"] == "skipped" else 0 if not reply["blamed"] else 1 if reply.get("persists") else 2
    )


def _as_launched(kernel: Kernel, site: Site | None, module: Any) -> Kernel:
    """A site may launch `tuned = autotune(...)(kernel)`, which has configs that the bare kernel lacks."""
    name = getattr(getattr(site.call.func, "value", None), "id", "") if site else ""
    try:
        wrapped = Kernel(getattr(module, name, None))
    except LookupError:
        return kernel
    return wrapped if wrapped.function is kernel.function else kernel


class Trial:
    """Of one launch site, with each autotune config."""

    def __init__(self, job: Work, kernel: Kernel, site: Site | None, compiler: compiling.Compiler) -> None:
        self._job, self._kernel, self._site, self._compiler = job, kernel, site, compiler
        made = [(launches.make(kernel, job, site, tuned), tuned) for tuned in kernel.tunings or [{}]]
        self.mistake = launches.mistake(site) if site else None
        self.launches = {str(launch): (launch, tuned) for launch, tuned in made}

    def result(self) -> Reply:
        """As the autotuner does, this passes over a config that fails a static_assert or is too large."""
        if self._site and self.mistake:
            wrong: Reply = {"state": "broken", "status": 1, "error": f"{self._job['kernel']}: {self.mistake}"}
            return {**wrong, "file": self._site.file, "line": self._site.call.lineno, "blamed": {}}
        every = list(self.launches.values())
        replies = [reply for launch, _ in every if (reply := self._refusal(launch))][:1]
        # One that does not compile with a config will seldom do so with the next, and each takes seconds.
        for launch, tuned in every[:_MOST_CONFIGS]:
            replies.append(self._of_config(launch, tuned))
            if replies[-1]["state"] != "built" and not _is_passed_over(replies[-1]):
                break
        built = [reply for reply in replies if reply["state"] == "built"]
        faults = [reply for reply in replies if reply["state"] != "built" and not _is_passed_over(reply)]
        if faults and built and self._kernel.is_pruned_at_run_time:
            error = f"a config of {self._job['kernel']} fails, which its prune function may rule out: "
            faults = [_skipped(error + faults[0].get("error", "it does not compile"))]
        elif not faults and len(every) > _MOST_CONFIGS:
            faults = [
                _skipped(
                    f"{_MOST_CONFIGS} of the {len(every)} configs of {self._job['kernel']} were compiled"
                )
            ]
        least = min(replies, key=lambda reply: reply.get("lds_bytes", float("inf")))
        reply = min(faults, key=_rank) if faults else built[0] if built else least
        also = [
            each for each in faults if each is not reply and reply["state"] == "option" and _rank(each) < 2
        ]
        return {**reply, "codes": [code for each in built for code in each["codes"]], "also": also}

    def _refusal(self, launch: Launch) -> Reply | None:
        """Whatever its value, the name of an option must be one of the back end's."""
        unknown = sorted(launch.options - self._compiler.option_names())
        if not unknown:
            return None
        reply: Reply = {"state": "option", "error": unknown[0], "blamed": {}}
        if self._site and unknown[0] in self._site.arguments([]):
            reply.update({"file": self._site.file, "line": self._site.call.lineno})
        return reply

    def _of_config(self, launch: Launch, tuned: dict[str, Any]) -> Reply:
        if launch.unset:
            for name in launch.unset:
                launch.values[name] = [*guesses.values(name, self._kernel.usage), None][0]
            error = f"{self._job['kernel']} needs a value for {', '.join(launch.unset)}"
            return {"state": "skipped", "error": error, "blamed": launch.spelt(launch.unset)}
        was_unsteady, reply = self._compiler.is_unsteady, self._compile(launch)
        for other in self._other_guesses(launch, reply):
            second = self._compile(other)
            is_further = bool(reply.get("front_end")) and second.get("error") != reply["error"]
            if is_further or second["state"] in ("built", "lds"):
                reply, launch, self._compiler.is_unsteady = second, other, was_unsteady
            if reply["state"] == "built":
                break
        if reply["state"] == "lds":  # The guesses were as small as they can be, but for those of the source.
            reply["suspects"] = [name for name in launch.guessed if name in launch.values]
        other = self._with_the_other_branches(tuned, launch)
        has_other = other != launch
        if reply["state"] == "built" and has_other and self._kernel.usage.assembly:
            second = self._compile(other)
            if _is_in_the_back_end(second):
                reply, launch = second, other
        elif _is_in_the_back_end(reply):
            reply["persists"] = not has_other or _is_in_the_back_end(self._compile(other))
        elif reply.get("not_there") and (
            not has_other or self._compile(other).get("error") == reply["error"]
        ):
            reply["suspects"] = []
        reply["guessed"] = launch.spelt(launch.guessed).get("constants", {})
        return {**reply, "blamed": launch.spelt(reply["suspects"])}

    def _other_guesses(self, launch: Launch, reply: Reply) -> Iterator[Launch]:
        """Only what was made up is changed, and never a flag, which would leave the failing code out."""
        pointers = [name for name in launch.guessed if launch.types.get(name) == "*fp32"]
        if reply.get("front_end"):
            named = [name for name in pointers if name in reply["suspects"] and _HOLDS_INTEGERS.search(name)]
            yield from [launch.typed(named, "*i32")] if named else []
        if reply["state"] == "lds" and pointers:
            yield (launch := launch.typed(pointers, "*fp16"))
        large = [name for name in self._made_up_sizes(launch) if launch.values[name] > 16]
        if large and (reply["state"] == "lds" or reply.get("timed_out")):
            yield replace(launch, values={**launch.values, **dict.fromkeys(large, 16)})

    def _made_up_sizes(self, launch: Launch) -> list[str]:
        sizes = [name for name in launch.made_up if "size" in self._kernel.usage.roles.get(name, ())]
        return [name for name in sizes if isinstance(launch.values.get(name), int)]

    def _with_the_other_branches(self, tuned: dict[str, Any], launch: Launch) -> Launch:
        """It keeps the guesses that were corrected in `launch`."""
        make = partial(launches.make, self._kernel, self._job, self._site, tuned)
        first, second = make().values, make(other_branch=True).values
        flipped = {name: value for name, value in second.items() if value != first.get(name)}
        return replace(launch, values={**launch.values, **flipped})

    def _compile(self, launch: Launch) -> Reply:
        seconds = self._job.get("timeout", 0)
        if self._made_up_sizes(launch):
            seconds = min(seconds, _SECONDS_FOR_A_GUESS)
        return self._compiler.of_launch(self._kernel, launch, seconds)


def _skipped(error: str) -> Reply:
    fix = (
        "have `smoke --launches` compile what its tests launch, or choose a config in the target's constants"
    )
    return {"state": "skipped", "error": error, "fix": fix, "blamed": {}}


def _is_passed_over(reply: Reply) -> bool:
    return reply["state"] in ("lds", "threads") or bool(reply.get("assertion"))


def _is_in_the_back_end(reply: Reply) -> bool:
    return bool(reply["state"] == "broken" and not reply.get("front_end") and not reply.get("timed_out"))
