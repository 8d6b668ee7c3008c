"""Judges what Triton said of each kernel. What only a guess of ours breaks is skipped, and never failed."""

import json
import os
import re
from collections import Counter
from typing import Any

from rocmenv.building.builder import ToolResult
from rocmenv.building.judge import judge
from rocmenv.building.work import Outcome, PlannedCell
from rocmenv.findings.model import Finding
from rocmenv.kinds.listing import Listing
from rocmenv.kinds.triton.batch import MOST_THREADS, Answer
from rocmenv.kinds.triton.child.messages import Reply
from rocmenv.kinds.triton.kernels import Kernel
from rocmenv.project.root import shown
from rocmenv.project.sandbox.view import original

_REFUSED = re.compile(r"(?m)\berror: unsupported target: '\S+'$")
_FOREIGN = ("ptx-asm", "builtin-arch")
_HOLLOW = ("empty-kernel", "stub-kernel")
_MOST_SHOWN = 6


def obstacle(answers: list[Answer]) -> Outcome | None:
    """Why no kernel can be built for their arch."""
    cached = all(answer.made.cached for answer in answers)
    for answer in answers:
        if answer.reply["state"] == "absent":
            return Outcome(not_run=("skipped", answer.reply["error"]), cached=cached)
        if not answer.made.ok and _REFUSED.search(answer.made.log):
            reason = f"Triton {answer.reply.get('version', '')} refuses this arch"
            return Outcome(not_run=("unsupported", reason), cached=cached)
    return None


def outcomes(listing: Listing, answers: list[Answer], has_launched: bool) -> list[Outcome]:
    """For kernels that were built from their source alone. `has_launched`: tests have launched others."""
    cached = all(answer.made.cached for answer in answers)
    answers = [answer for answer in answers if answer.reply["state"] != "unused"]
    if not (answers or has_launched):
        return [Outcome(not_run=("skipped", "none of its kernels is launched on this arch"), cached=cached)]
    errors = Counter(map(_fault, answers))
    found = [_outcome(listing, answer, errors[_fault(answer)]) for answer in answers]
    skipped = [outcome for outcome in found if outcome.not_run]
    for outcome in skipped:
        outcome.not_run = "skipped", f"{len(skipped)} of {len(found)} kernels could not be checked"
    made = [answer for answer, outcome in zip(answers, found, strict=True) if outcome.code]
    guessed = [answer.kernel.name for answer in made if answer.reply["has_guesses"]]
    return [*found, Outcome([*_guesses(listing, made), *_stubs(made)], cached=cached, guessed=guessed)]


def built(kernel: Kernel, answers: list[Answer]) -> Outcome:
    """`answers` are for variants of the one kernel."""
    return Outcome(
        code=[(str(kernel.file), [code for answer in answers for code in answer.made.code])],
        is_one_kernel=True,
        cached=all(answer.made.cached for answer in answers),
        file=original(str(kernel.file)),
        seconds=sum(answer.reply.get("seconds", 0) for answer in answers if not answer.made.cached),
    )


def _fault(answer: Answer) -> tuple[object, ...]:
    return tuple(answer.reply.get(key) for key in ("error", "file", "line"))


def _outcome(listing: Listing, answer: Answer, alike: int) -> Outcome:
    """`alike` counts the kernels with the same error, as when their package cannot be imported."""
    kernel, reply, made, rerun = answer
    outcome = built(kernel, [answer])
    outcome.log_and_rerun = lambda: listing.context.builder.log_and_rerun(
        made.log, rerun, listing.context.root
    )
    blamed, fix = reply.get("blamed"), reply.get("fix")
    if reply["state"] == "built" and made.ok:
        planned = PlannedCell(listing.target.name, listing.arch, [], listing.target.allow_empty)
        if not blamed or not any(f.code in _HOLLOW for f in judge(planned, [outcome]).findings):
            return outcome
        message = f"{kernel.name} does nothing with the values that were guessed"
    elif reply["state"] == "skipped":
        message = reply["error"] if alike == 1 else f"{alike} kernels: {reply['error']}"
    else:
        found = failures(listing, answer)
        # No type or size makes PTX of other code, though a flag can choose the branch that has it.
        is_foreign = found[0].code in _FOREIGN and reply.get("persists")
        if is_foreign or not blamed:
            more = [answer._replace(reply=each, made=_made(each)) for each in reply.get("also", ())]
            outcome.code, outcome.findings = (
                [],
                [*found, *(f for each in more for f in failures(listing, each))],
            )
            return outcome
        message = f"{kernel.name} does not build with what was guessed: {found[0].message[:200]}"
    if blamed:
        fix = f"in the target, set this, with the real values: {_lines(listing, kernel.name, blamed)}"
        fix += "; or have `smoke --launches` compile it as its tests launch it"
    outcome.code = []
    log = outcome.log_and_rerun()["log"] if made.log.strip() else None
    outcome.findings = [
        Finding(
            code="kernel-skipped",
            severity="info",
            message=message,
            fix=fix,
            log=log,
            subject=f"{original(str(kernel.file))}:{kernel.name}",
            **_place(answer),
        )
    ]
    outcome.not_run = "skipped", message
    return outcome


def _made(reply: Reply) -> ToolResult:
    return ToolResult(reply.get("status", 1), reply.get("log", ""), reply.get("timed_out", False))


def _place(answer: Answer) -> dict[str, Any]:
    kernel, reply = answer.kernel, answer.reply
    return {"file": shown(reply.get("file", kernel.file)), "line": reply.get("line", kernel.line)}


def failures(listing: Listing, answer: Answer) -> list[Finding]:
    found = _causes(listing, answer)
    for finding in found:
        if finding.code == "ptx-asm" and (assembly := answer.reply.get("assembly")):
            finding.file, finding.line, finding.excerpt = shown(assembly[0]), assembly[1], None
        elif not (finding.line and os.path.exists(finding.file or "")):
            finding.file, finding.line = _place(answer).values()
    return found


def _causes(listing: Listing, answer: Answer) -> list[Finding]:
    name, reply = answer.kernel.name, answer.reply
    if reply["state"] == "option":
        message = f"{name} is launched with {reply['error']}, an option that Triton's AMD back end lacks"
        fix = "give it only where torch.version.hip is None, in the launch and in every autotune config"
        return [Finding(code="option-unknown", message=message, fix=fix)]
    if reply["state"] == "invalid":
        return [Finding(code="target-invalid", message=reply["error"], fix="correct triton in the target")]
    if reply["state"] == "threads":
        message = f"{name} is launched with {reply['threads']} threads, and a workgroup has {MOST_THREADS}"
        fix = "lower num_warps: a warp has 64 threads on gfx9"
        return [Finding(code="too-many-threads", message=message, fix=fix)]
    if reply["state"] == "lds":
        message = (
            f"{name} needs {reply['lds_bytes']} bytes of LDS, and a workgroup has {reply['limit'] >> 10} KiB"
        )
        return [Finding(code="lds-overflow", message=message, fix="use smaller blocks or fewer stages")]
    found = listing.context.builder.findings(answer.made, answer.rerun, listing.context.root)
    if found[0].code == "compile-error" and "error" in reply:
        fix = reply.get("fix", "correct the kernel")
        if reply.get("is_removed"):
            fix += ", or run rocmenv with the older Triton that it was written for"
        update = {"message": reply["error"], "fix": fix, "line": None, "excerpt": None}
        return [found[0].model_copy(update=update)]
    return found


def _toml(value: object) -> str:
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def _lines(listing: Listing, kernel: str, blamed: dict[str, dict[str, Any]]) -> str:
    """Whole lines for rocmenv.toml. They keep what the target has, since a key can be given only once."""
    lines = []
    for key, values in blamed.items():
        table = getattr(listing.target, key) | {f"{kernel}.{name}": value for name, value in values.items()}
        entries = ", ".join(f"{_toml(name)} = {_toml(value)}" for name, value in table.items())
        lines.append(f"`{key} = {{ {entries} }}`")
    return " and ".join(lines)


def _guesses(listing: Listing, built: list[Answer]) -> list[Finding]:
    """One finding for the cell, with the commonest guesses. Its log has every kernel's values."""
    guessing = [answer for answer in built if answer.reply["guessed"]]
    if not guessing:
        return []
    counts = Counter(
        f"{name} = {_toml(value)}" for a in guessing for name, value in a.reply["guessed"].items()
    )
    values = ", ".join(text for text, _ in counts.most_common(_MOST_SHOWN))
    if len(counts) > _MOST_SHOWN:
        values += f" and {len(counts) - _MOST_SHOWN} more"
    who = guessing[0].kernel.name if len(guessing) == 1 else f"{len(guessing)} kernels"
    launches = "".join(
        f"{shown(a.kernel.file)}:{a.kernel.name}: {launch}\n" for a in built for launch in a.reply["launches"]
    )
    return [
        Finding(
            code="value-guessed",
            severity="info",
            message=f"{who} built with guesses for what is known only at run time: {values}",
            fix="`smoke --launches` compiles what the tests launch. Or give values in the target's constants",
            log=listing.context.builder.store.work.write_log(launches),
        )
    ]


def _stubs(built: list[Answer]) -> list[Finding]:
    using = [answer for answer in built if answer.reply.get("stubs")]
    if not using:
        return []
    names = ", ".join(sorted({name for answer in using for name in answer.reply["stubs"]}))
    who = using[0].kernel.name if len(using) == 1 else f"{len(using)} kernels"
    message = f"{who} built with a stub for what this Python lacks: {names}"
    fix = "install that, to check the import too"
    return [Finding(code="package-blank", severity="info", message=message, fix=fix)]
