"""The kernels that a target's tests launch: what to compile of them, and what that says of each launch."""

from collections import defaultdict
from pathlib import Path

from rocmenv.building.builder import ToolResult
from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.kinds.listing import Listing
from rocmenv.kinds.triton import verdict
from rocmenv.kinds.triton.batch import Answer
from rocmenv.kinds.triton.child.messages import Event
from rocmenv.kinds.triton.kernels import Kernel
from rocmenv.kinds.triton.test_run import TestRun
from rocmenv.project.root import shown
from rocmenv.project.sandbox.view import original

Name = tuple[str, str]
"""A kernel's file in the project, and its name."""


class Launched:
    """One kernel, on one arch."""

    def __init__(self, first: Event) -> None:
        self.file, self.name, self.line = first["file"], first["kernel"], first["line"]
        self.variants: dict[str, Event] = {}
        self.launches: list[Event] = []
        self.refusals: list[Event] = []

    def fingerprint(self) -> list[object]:
        return [sorted(self.variants), sorted({str(event["reply"].get("error")) for event in self.refusals})]


def by_kernel(run: TestRun) -> dict[Name, Launched]:
    """An error counts unless the test has caught it and passed."""
    found: dict[Name, Launched] = {}

    def of(event: Event) -> Launched:
        return found.setdefault((event["file"], event["kernel"]), Launched(event))

    for launch in run.of["launch"]:
        for event in (run.variants[name] for name in launch["variants"]):
            of(event).variants[event["variant"]] = event
        of(run.variants[launch["variants"][0]]).launches.append(launch)
    passed = {event["test"] for event in run.of["passed"]} | ({""} if run.made.ok else set())
    for event in run.of["refused"]:
        if event["is_sure"] or event["test"] not in passed:
            of(event).refusals.append(event)
    return found


def outcomes(listing: Listing, launched: Launched, answers: dict[str, Answer]) -> list[Outcome]:
    """`answers` are by variant. A config that is too large is no fault while another of its launch fits."""
    kernel = Kernel(listing.view.place(Path(launched.file)), launched.name, launched.line)
    faults: dict[object, list[tuple[Answer, Event, Event]]] = defaultdict(list)
    for launch in launched.launches:
        tried = [(answers[name], launched.variants[name]) for name in launch["variants"]]
        too_large = [each for each in tried if each[0].reply["state"] in ("lds", "threads")]
        broken = [each for each in tried if not each[0].made.ok or each[0].reply["state"] == "broken"]
        least = sorted(too_large, key=lambda each: each[0].reply.get("lds_bytes", 1 << 30))[:1]
        for answer, variant in broken or (least if len(too_large) == len(tried) else []):
            faults[answer.reply["state"], _is_doubtful(launch, variant)].append((answer, launch, variant))
    for event in launched.refusals:
        made = ToolResult(1, event["reply"].get("log", ""))
        rerun = f"rocmenv smoke --launches --arch {listing.arch}"
        answer = Answer(kernel, event["reply"], made, rerun)
        faults[event["reply"]["error"], _is_doubtful(event, event)].append((answer, event, event))
    built = [answer for answer in answers.values() if answer.reply["state"] == "built" and answer.made.ok]
    found = [verdict.built(kernel, built)]
    for group in faults.values():
        answer, launch, variant = min(group, key=lambda each: each[2].get("label", ""))
        answer = answer._replace(kernel=kernel, reply={**answer.reply, "assembly": variant.get("assembly")})
        outcome = Outcome(file=launched.file, cached=answer.made.cached)
        outcome.findings = [_at_launch(f, launch, variant) for f in verdict.failures(listing, answer)]
        found.append(outcome)
    return found


def _is_doubtful(launch: Event, variant: Event) -> bool:
    is_an_option = variant.get("reply", {}).get("state") == "option"
    return launch["is_made_up"] and variant.get("has_tiny_size", not is_an_option)


def _at_launch(finding: Finding, launch: Event, variant: Event) -> Finding:
    file, line = launch["site"]
    is_of_the_launch = finding.code in ("lds-overflow", "too-many-threads", "option-unknown")
    if is_of_the_launch and file:
        finding.file, finding.line = shown(original(file)), line
    elif file:
        finding.also = [f"{shown(original(file))}:{line}"]
    if "label" in variant and finding.code != "ptx-asm":
        finding.message += f", with {variant['label']}"
    if _is_doubtful(launch, variant) and finding.code != "ptx-asm":
        finding.code, finding.message = (
            "not-checked",
            f"perhaps for a size that no kernel has computed, {finding.message}",
        )
        finding.fix = "leave that test out of `run`, and check it with --emulate or --run"
    return finding
