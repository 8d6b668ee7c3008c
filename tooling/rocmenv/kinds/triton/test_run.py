"""A run of a target's tests with child/session.py in each of their Pythons, and what that has noted."""

import json
import os
import shutil
from collections import Counter, defaultdict
from pathlib import Path

from rocmenv.base.text import counted
from rocmenv.building import commands, confined
from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.cell import TestCounts
from rocmenv.findings.model import Finding
from rocmenv.kinds import user_python
from rocmenv.kinds.listing import Listing
from rocmenv.kinds.triton.batch import figures_of
from rocmenv.kinds.triton.child.messages import Event, Tests

CHILD = Path(__file__).parent / "child"
_MOST_NAMED = 3


def variables(builder: Builder, folder: Path, arch: str, runtime: str = "") -> dict[str, str]:
    """Readies the empty `folder` for a run. With the HIP library `runtime`, launches are executed."""
    settings: Tests = {**figures_of(arch), "runtime": runtime}
    (folder / "tests.json").write_text(json.dumps(settings))
    (folder / "start").mkdir()
    shutil.copy(CHILD / "startup.py", folder / "start/sitecustomize.py")
    env, python = builder.toolchain.env, user_python.find(builder.toolchain) or "python3"
    before = {"PYTHONPATH": str(folder / "start"), "PATH": os.path.dirname(python)}
    return {
        **user_python.variables(python, builder.toolchain),
        **{name: os.pathsep.join(filter(None, [value, env.get(name)])) for name, value in before.items()},
        "PYTEST_PLUGINS": ",".join(filter(None, ["_rocmenv_child.plugin", env.get("PYTEST_PLUGINS")])),
        "PYTHONDONTWRITEBYTECODE": "1",
        "ROCMENV_CHILD": str(CHILD),
        "ROCMENV_TRITON": str(folder),
        **commands.arch_variables(arch),
    }


class TestRun:
    def __init__(self, folder: Path, made: ToolResult, paths: tuple[str, str] = ("", "")) -> None:
        """`paths` are a folder as the run saw it, and as it is here."""
        self.folder, self.made = folder, made
        self.of: dict[str, list[Event]] = defaultdict(list)
        self.crashed_in: list[str] = []
        """For each process that did not exit, the test that it had come to."""
        there, here = (json.dumps(path)[1:-1] for path in paths)
        for file in sorted(folder.glob("*.events")):
            lines = file.read_text().replace(f'"{there}/', f'"{here}/').split("\n")[:-1]
            events: list[Event] = list(map(json.loads, lines))
            for event in events:
                self.of[event["kind"]].append(event)
            # A forked child ends with no word, and runs no test of its own.
            if events[-1]["kind"] != "end" and any(event["kind"] == "begin" for event in events):
                self.crashed_in.append(events[-1]["test"])
        self.variants = {event["variant"]: event for event in self.of["variant"]}

    def not_run(self, is_executed: bool) -> dict[str, str]:
        """The tests that were not run to their end, with the reason."""
        stopped = [*self.of["not-run"], *([] if is_executed else self.of["failed"])]
        found = {event["test"] or "the run command": event["why"] for event in stopped}
        idle = [event["test"] for event in self.of["passed"] if is_executed and not event["times"]]
        return dict.fromkeys(idle, "it launched nothing") | found

    def counts(self, is_executed: bool) -> TestCounts | None:
        if not self.of["begin"]:
            return None
        not_run = self.not_run(is_executed)
        passed, failed = ({event["test"] for event in self.of[kind]} for kind in ("passed", "failed"))
        failed = failed if is_executed else set()
        return TestCounts(passed=len(passed - failed - not_run.keys()), failed=len(failed), not_run=not_run)

    def doubts(self, name: str, is_executed: bool) -> list[Finding]:
        """Why the run says less than it should, the likeliest cause first."""
        what, status = f"the run command of {name}", self.made.status
        last = self.made.log.strip().rpartition("\n")[2][:200]
        reasons = [(event["why"], "use a later Triton") for event in self.of["absent"]]
        fix = "install what it needs for this Python, or leave it out of `run`"
        reasons += [(f"pytest cannot import {event['why']}", fix) for event in self.of["broken"]]
        reasons += [(f"{what} ran past its time limit", "raise the target's timeout")] * self.made.timed_out
        reasons += [(f"Python crashed in {test}", "read the log") for test in self.crashed_in]
        # Without pytest, only its exit status says whether it came to its end.
        if not self.of["begin"] and self.of["not-run"]:
            reasons.append(
                (f"{what} was stopped, as {self.of['not-run'][0]['why']}", "give it smaller tests")
            )
        elif status not in ((0, 1) if self.of["begin"] else (0,)):
            reasons.append((f"{what} {commands.ending(status)}: {last}", "read the log"))
        counts = self.counts(is_executed)
        if not self.of["launch"] or (is_executed and counts and not (counts.passed or counts.failed)):
            fix = "give `run` tests that launch the target's kernels" + ", with small tensors" * is_executed
            reasons.append(
                (
                    f"no test of {name} {'ran a kernel to its end' if is_executed else 'launched a kernel'}",
                    fix,
                )
            )
        return [Finding(code="not-checked", message=why, fix=fix, subject=why) for why, fix in reasons[:1]]

    def warnings(self, is_executed: bool) -> list[Finding]:
        not_run = self.not_run(is_executed) if self.of["begin"] else {}
        if not not_run:
            return []
        reasons = Counter(not_run.values()).most_common(_MOST_NAMED)
        how = "did not run" if is_executed else "did not run to the end"
        message = f"{counted(len(not_run), 'test')} {how}: " + "; ".join(f"{why} ({n})" for why, n in reasons)
        fix = "-v lists them. " + (
            "The emulator takes tensors of up to 150,000 elements"
            if is_executed
            else "What they would have launched next is not checked"
        )
        return [Finding(code="test-not-run", severity="warning", message=message, fix=fix)]


def record(listing: Listing) -> TestRun:
    """With tensors that hold no data, in a sandbox."""
    context, target, builder = listing.context, listing.target, listing.context.builder
    work = builder.store.work
    folder = work.hold(work.task_folder())
    argv = commands.argv_of(target.run or "", commands.placeholders(builder, listing.arch))
    with context.sandbox("triton tests", target.name, listing.arch) as sandbox:
        settings, words = variables(builder, folder, listing.arch), list(map(sandbox.inside, argv))
        made = confined.run(
            builder, sandbox, words, context.root, context.timeout(target), settings, [folder]
        )
        return TestRun(folder, made, (sandbox.inside(context.tree.top), str(context.tree.top)))
