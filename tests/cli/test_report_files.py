"""An option that names a report never costs the user a file."""

import os

import pytest

from tests.support.sources import bare, bare_target

OPTIONS = [("smoke", "--junit"), ("scan", "--write-baseline"), ("doctor", "--report"), ("diff", "--markdown")]


@pytest.mark.parametrize("option", OPTIONS, ids=lambda option: option[1])
def test_a_source_is_never_overwritten(project, option):
    source = project.write("k.hip", bare())
    (project.root / "link").symlink_to("k.hip")
    for name in ("k.hip", "link"):
        run = project.rocmenv(*option, name)
        assert (run.status, "file-exists" in run.stderr) == (2, True)
    assert source.read_text() == bare()


def test_a_report_an_empty_file_a_pipe_and_the_step_summary_are_usable(shell):
    shell.write("a.hip", bare())
    shell.configure(rest=bare_target())
    report = shell.write("report.xml", "")
    for _ in range(2):
        shell.rocmenv("smoke", "--junit", report).succeeded()
        assert report.read_text().count("<testsuites") == 1
    assert "<testsuites" in shell.rocmenv("smoke", "--junit", "/dev/stdout").succeeded().stdout
    summary = shell.write("summary", "An earlier step.\n")
    shell.rocmenv("smoke", "--junit", summary, env={"GITHUB_STEP_SUMMARY": summary}).succeeded()
    assert summary.read_text().startswith("An earlier step.\n<")

    assert shell.rocmenv("smoke", "--junit", report, "--arch", "gxf1").status == 2
    assert not os.path.exists(report)
