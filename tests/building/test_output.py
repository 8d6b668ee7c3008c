import os
import re
import signal
import time
from pathlib import Path
from xml.etree import ElementTree

import pexpect
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.base.text import printable
from rocmenv.building.cell import Cell
from rocmenv.cli.render import grid, junit
from rocmenv.cli.render.annotations import annotation
from rocmenv.findings.model import Finding
from rocmenv.jobs.smoke.report import SmokeReport
from tests.support.project import ROCMENV
from tests.support.sources import bare, bare_target, target
from tests.support.waiting import soon

NASTY = st.text() | st.sampled_from(["<a>&]]>", "\x1b[2J", "a\n::error::b", "%0A,:", "\udcff\0"])


@given(NASTY)
def test_junit_keeps_text_as_text(text):
    finding = Finding.model_construct(
        code="compile-error", severity="error", message=text, fix=text, file=text
    )
    cells = [Cell.model_construct(target=text, arch="gfx1100", status="failed", findings=[finding])]
    failure = ElementTree.fromstring(junit.render(SmokeReport(rocm="", cells=cells))).find("*/*/failure")
    assert failure.get("message") == printable(text)


@given(NASTY)
def test_an_annotation_is_one_line_whose_fields_cannot_be_broken(text):
    line = annotation(
        Finding.model_construct(
            code="x", severity="error", message=text, file=f"a{text}".replace("\0", ""), line=3
        )
    )
    assert re.fullmatch(r"::error file=[^,:]+,line=3,title=x::[^\x00-\x08\x0a-\x1f]*", line)


def test_a_wide_matrix_is_split_to_fit():
    lines = grid.lines({("attention", f"gfx{number}"): None for number in range(1100, 1116)}, 80)
    assert max(map(len, lines)) <= 80
    assert " ".join(lines).count("...") == 16


def two_cells(shell, more=""):
    shell.write("src/a.hip", bare(before="#ifdef __gfx1200__\n#error [bold]no[/] 100%\n#endif"))
    shell.configure(["gfx1100", "gfx1200"], rest=bare_target("[red]code", sources=["src/a.hip"]) + more)


def test_junit_and_annotations(shell):
    two_cells(shell)
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": shell.root}
    run = shell.rocmenv("smoke", "--junit", "out/junit.xml", env=env, cwd="src")
    assert "::error file=src/a.hip,line=2,title=compile-error (gfx1200)::" in run.stdout
    assert "\x1b" not in run.stdout + run.stderr
    top = ElementTree.parse(shell.root / "src/out/junit.xml").getroot()
    assert (top.get("tests"), top.get("failures")) == ("2", "1")
    assert top.find("*/testcase[failure]").get("name") == "gfx1200"
    assert not shell.rocmenv("smoke", "--json", env=env).json["ok"]
    assert "::error" not in shell.rocmenv("smoke").stdout


def test_a_terminal_gets_a_live_matrix_and_colour_unless_no_color(shell):
    two_cells(shell, target("slow", command="sleep 0.5", artifacts="x"))

    def screen(**variables):
        env = shell.environment({"TERM": "xterm", **variables})
        return (
            pexpect.spawn(ROCMENV[0], [*ROCMENV[1:], "smoke"], cwd=shell.root, env=env, timeout=60)
            .read()
            .decode()
        )

    coloured = screen()
    assert re.search(r"\[red\]code +\.\.\. +\.\.\.", coloured)
    assert "\x1b[31mFAILED" in coloured
    assert "[bold]no[/] 100%" in coloured
    assert not re.search(r"\x1b\[[\d;]*3\dm", screen(NO_COLOR="1"))


def processes_naming(text):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] * (os.fsencode(text) in path.read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGQUIT])
def test_a_signal_stops_every_child_and_sets_the_status(shell, number):
    shell.write(
        "a.hip", bare(before="constexpr int spin() { for (;;); return 0; }\nconstexpr int never = spin();")
    )
    stubborn = target(
        "stubborn", command=f"trap '' TERM INT; sh -c 'sleep 600; : {shell.root}' & wait", artifacts="x"
    )
    shell.configure(rest=bare_target(flags=["-fconstexpr-steps=2000000000"]) + stubborn)
    for name in ("code", "stubborn"):
        with shell.start(
            *ROCMENV,
            "smoke",
            "--target",
            name,
            "--no-shortcuts",
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
        ) as child:
            while not processes_naming(shell.root):
                assert child.poll() is None
                time.sleep(0.05)
            child.send_signal(number)
            assert child.wait(timeout=30) == 128 + number
        assert soon(lambda: not processes_naming(shell.root))
        assert not list(shell.cache.glob("*/.staging-*"))
