"""What `--launches` and `--emulate` report of a `triton` target's tests."""

from collections.abc import Sequence
from pathlib import Path

from rocmenv.base.text import counted
from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.work import Outcome
from rocmenv.findings.model import Finding
from rocmenv.kinds import user_python
from rocmenv.kinds.own_tests import Harness, SeenLaunch, TestsSeen
from rocmenv.kinds.triton import test_run
from rocmenv.kinds.triton.batch import figures_of
from rocmenv.kinds.triton.launched import Launched
from rocmenv.kinds.triton.test_run import TestRun
from rocmenv.project.config import Target
from rocmenv.project.root import shown

# As a script, it would have the modules beside it on its path, where they could hide torch's imports.
_RUN_FILE = "import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')"


def seen(run: TestRun, name: str, arch: str, kernels: Sequence[Launched], others: list[str]) -> TestsSeen:
    """`kernels` are those of the target that were launched, and `others` the rest."""
    wave_size = figures_of(arch)["wave_size"]
    launches = [
        SeenLaunch(kernel.name, tuple(each["grid"]), warps * wave_size, each["times"])
        for kernel in kernels
        for each in kernel.launches
        for warps in [min(kernel.variants[variant]["num_warps"] for variant in each["variants"])]
    ]
    doubts = run.doubts(name, is_executed=False)
    if not (doubts or kernels):
        doubts = [_none_of_its_own(name)]
    notes = run.warnings(False)
    if made_up := sum(each["times"] for kernel in kernels for each in kernel.launches if each["is_made_up"]):
        message = (
            f"{made_up:,} of the launches came after an integer was read from the GPU, which was taken as 0"
        )
        fix = "other values may launch other variants: check those with --emulate or --run"
        notes.append(Finding(code="value-guessed", severity="info", message=message, fix=fix))
    outcome = Outcome([*doubts, *notes], not_run=("skipped", doubts[0].message) if doubts else None)
    outcome.tests = run.counts(is_executed=False)
    return TestsSeen(outcome, run.made.log, launches, others)


def _none_of_its_own(name: str) -> Finding:
    fix = "have the tests import the project from this folder, and not an installed copy"
    return Finding(
        code="not-checked", message=f"no test of {name} launched a kernel of its own files", fix=fix
    )


class OnTheEmulator(Harness):
    what = "Triton"

    def __init__(self, builder: Builder, target: Target, arch: str) -> None:
        self._builder, self._target, self._arch = builder, target, arch
        self.control = [
            user_python.find(builder.toolchain) or "python3",
            "-c",
            _RUN_FILE,
            str(test_run.CHILD / "control.py"),
        ]

    def variables(self, folder: Path, runtime: Path) -> dict[str, str]:
        return test_run.variables(self._builder, folder, self._arch, str(runtime))

    def has_launched(self, folder: Path) -> bool:
        return bool(TestRun(folder, ToolResult(0, "")).of["launch"])

    def conclude(self, folder: Path, made: ToolResult, failure: list[Finding]) -> Outcome:
        run = TestRun(folder, made)
        counts, failed = run.counts(is_executed=True), run.of["failed"]
        if failed and all(finding.code in ("run-failed", "compile-error") for finding in failure):
            message = (
                f"{counted(len({each['test'] for each in failed}), 'test')} of {self._target.name} failed"
            )
            file, line = failed[0]["site"]
            update = {
                "code": "run-failed",
                "message": f"{message}, the first {failed[0]['test']}",
                "excerpt": failed[0]["why"],
            }
            first = failure[0] if failure else Finding(code="run-failed", message="", fix="read its log")
            failure = [first.model_copy(update={**update, "file": shown(file), "line": line})]
        elif failure and failure[0].code == "out-of-bounds" and run.crashed_in:
            failure[0].message += f", in {run.crashed_in[0]}"
        doubts = run.doubts(self._target.name, is_executed=True)
        if not doubts and all("-packages/" in event["file"] for event in run.variants.values()):
            doubts = [_none_of_its_own(self._target.name)]
        is_stopped = run.of["absent"] or run.of["broken"] or (run.of["not-run"] and not run.of["begin"])
        if doubts and (is_stopped or not failure):
            return Outcome(
                [*doubts, *run.warnings(True)], not_run=("skipped", doubts[0].message), tests=counts
            )
        return Outcome([*failure, *run.warnings(True)], tests=counts)
