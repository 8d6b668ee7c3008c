"""What a long run shows while it goes, the order in which it builds, and what Ctrl-C leaves."""

import json
import signal

import pytest

from rocmenv.building.order import History
from rocmenv.building.progress import Progress
from rocmenv.building.work import Outcome, Task
from rocmenv.cli.render.progress import status
from tests.support.project import ROCMENV
from tests.support.sources import bare, bare_target

ENDLESS = "constexpr int spin() { for (;;); return 0; }\nconstexpr int never = spin();\n"


def task(file, size=0, reads=()):
    return Task(Outcome, name=str(file), size=size, file=str(file), reads=lambda: reads)


def test_the_status_counts_files_and_names_what_is_compiling(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    tasks = [task("/p/a.hip"), task("/p/a.hip"), task("/p/b.hip"), task("/p/c.hip")]
    progress = Progress()
    progress.planned([], dict.fromkeys(tasks, 1.0))
    progress.started(tasks[0])
    assert status(progress.state()) == "0 of 3 files; compiling a.hip"
    progress.started(tasks[1])
    now[0] = 120
    for each in tasks[:2]:
        progress.ended(each, was_cached=False, has_failed=False)
    assert status(progress.state()) == "1 of 3 files; about 2 min left"


def test_what_failed_or_was_edited_comes_first_and_then_the_longest(project):
    for name in ("small.hip", "large.hip", "failed.hip", "edited.hip", "near.hip", "common.h"):
        project.write(name, "")
    project.commit()
    project.write("edited.hip", "int x;")
    project.write("common.h", "int x;")
    sizes = {"small": 1, "large": 90_000, "failed": 5, "edited": 2, "near": 3}
    tasks = {
        name: task(project.root / f"{name}.hip", size, [str(project.root / "common.h")] * (name == "near"))
        for name, size in sizes.items()
    }
    history = History(None)
    history.note(tasks["failed"], Outcome(), has_failed=True)
    order = History(history.stored()).ordered(list(tasks.values()), project.root)
    assert order == [tasks[name] for name in ("edited", "failed", "near", "large", "small")]
    assert History(None).ordered(list(tasks.values()), None)[0] is tasks["large"]


@pytest.mark.parametrize("command", ["smoke", "diff"])
def test_an_error_is_printed_as_it_comes_and_ctrl_c_reports_what_is_known(shell, command):
    shell.write("endless.hip", bare(name="endless", before='#include "spin.h"\n' + "// Large.\n" * 9000))
    shell.write("spin.h", "")
    shell.write("tiny.hip", bare())
    shell.configure(rest=bare_target(flags=["-fconstexpr-steps=2000000000"]))
    shell.commit()
    shell.write("spin.h", ENDLESS)
    shell.write("tiny.hip", bare("undeclared();"))
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with shell.start(*ROCMENV, command, "--json", "-j1", preexec_fn=restore) as child:
        lines = iter(lambda: child.stderr.readline().decode(), "")
        assert "error[compile-error]" in next(line for line in lines if "undeclared" in line)
        assert next(line for line in lines if " files" in line).startswith("1 of 2 files; about ")
        child.send_signal(signal.SIGINT)
        report = json.loads(child.communicate(timeout=30)[0])
    assert (child.returncode, report["ok"], report["interrupted"]) == (130, False, True)
    assert [finding["code"] for finding in report["findings"]] == ["compile-error", "not-checked"]
    if command == "diff":
        assert (report["identical"], report["archs"][0]["verdict"]) == ([], "unchecked")
    else:
        coverage = report["coverage"]
        assert (coverage["failed"], coverage["not_checked"]) == (["tiny.hip"], ["endless.hip"])


def test_warnings_are_counted_and_details_wait_for_verbose(shell):
    shell.write("a.hip", bare("", before="#warning careful"))
    shell.configure(rest=bare_target())
    brief, whole = (shell.rocmenv("smoke", *more).stdout for more in ([], ["-v"]))
    assert "1 compiler warning" in brief
    assert "the kernel fill compiled to nothing" in brief
    for detail in ("careful", "rerun:", "fill(int*)"):
        assert (detail in brief, detail in whole) == (False, True), detail
    assert shell.rocmenv("smoke", "--json").finding("empty-kernel")["kernel"] == "fill(int*)"
