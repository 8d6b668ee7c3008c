"""`diff A..B`, `diff A...B` and `diff -- PATH`."""

import pytest

from tests.jobs.diff.test_revisions import changes, diff, git_files, on_gfx942, source
from tests.support.sources import KINDS, bare_target, target_of_kind

ARCHS = ["gfx1100", "gfx942"]


def commit(project, tag):
    project.commit()
    project.run("git", "tag", tag).succeeded()


@pytest.mark.parametrize("kind", KINDS)
def test_a_range_compares_two_commits_whatever_the_working_tree_holds(shell, kind):
    shell.write("a.hip", source(body=on_gfx942("*out = 2;")))
    shell.configure(ARCHS, rest=target_of_kind(shell, kind))
    commit(shell, "one")
    shell.write("a.hip", "\n\n" + source(body=on_gfx942("__builtin_trap();")))
    commit(shell, "two")
    shell.write("a.hip", "#error not committed\n")
    shell.write("stray.hip", "#error not committed\n")
    untouched = git_files(shell)
    run = diff(shell, "one..two")
    assert (run.status, run.json["identical"], run.codes) == (1, ["gfx1100"], ["stub-kernel"])
    assert (changes(run), run.json["tip"]) == ([("gfx942", "k(int*)", "changed")], "two")
    if kind != "command":  # Its kernels are known by their object file alone.
        assert (run.json["findings"][0]["file"], run.json["findings"][0]["line"]) == ("a.hip", 10)
    assert diff(shell, "two..two").succeeded().json["identical"] == ARCHS
    assert git_files(shell) == untouched


def test_three_dots_start_where_the_branch_left_and_each_side_has_its_own_config(shell):
    shell.write("a.hip", source())
    shell.configure(rest=bare_target(sources="a.hip"))
    commit(shell, "fork")
    shell.write("b.hip", source("b"))
    shell.write("unlisted.hip", source("unlisted"))
    shell.configure(rest=bare_target(sources=["a.hip", "b.hip"]))
    commit(shell, "feature")
    shell.run("git", "checkout", "-q", "fork").succeeded()
    shell.write("a.hip", source(body="*out = 2;"))
    commit(shell, "trunk")
    run = diff(shell, "trunk...feature")
    assert changes(run) == [("gfx1100", "b(int*)", "added")]
    assert (run.status, run.finding("not-checked")["file"]) == (1, "unlisted.hip")
    assert len(changes(diff(shell, "trunk..feature"))) == 2
    assert diff(shell, "trunk..nothing").finding("revision-unknown")
    assert shell.rocmenv("smoke", "--changed", "trunk..feature").status == 2


@pytest.mark.parametrize("kind", ["sources", "command"])
def test_paths_leave_other_sources_out_and_the_report_says_so(shell, kind):
    files = ("a.hip", "b.hip")
    shell.write("a.hip", source("a", before='#include "inc/a.h"', body="*out = VALUE;"))
    shell.write("inc/a.h", "#define VALUE 1\n")
    shell.write("b.hip", source("b"))
    shell.configure(rest=target_of_kind(shell, kind, files))
    shell.commit()
    shell.write("b.hip", source("b", "*out = 2;"))
    assert "partial" in shell.rocmenv("diff", "--", "a.hip").succeeded().stdout
    shell.write("inc/a.h", "#define VALUE 2\n")
    for path in ("a.hip", "inc/a.h", "inc"):
        run = diff(shell, "HEAD", "--", path).succeeded()
        assert (changes(run), run.json["paths"]) == ([("gfx1100", "a(int*)", "changed")], [path])
    assert len(changes(diff(shell))) == 2
    for wrong in ("absent.hip", "rocmenv.toml"):
        run = diff(shell, "--", "a.hip", wrong)
        assert (run.status, run.json["identical"], run.codes) == (1, [], ["not-checked"])
    assert diff(shell, "--").status == 2


def test_a_source_that_reads_the_path_on_one_side_only_is_built_on_both(shell):
    shell.write("a.hip", source(before='#include "old.h"', body="*out = VALUE;"))
    shell.write("old.h", "#define VALUE 1\n")
    shell.configure(rest=bare_target())
    shell.commit()
    shell.write("a.hip", source(before='#include "new.h"', body="*out = VALUE;"))
    shell.write("new.h", "#define VALUE 2\n")
    for path in ("old.h", "new.h"):
        assert changes(diff(shell, "--", path)) == [("gfx1100", "k(int*)", "changed")]


def test_a_source_that_another_includes_stands_for_both(shell):
    shell.write("a.hip", source())
    shell.write("b.hip", '#define BIG\n#include "a.hip"\n')
    shell.configure(rest=bare_target())
    shell.commit()
    shell.write("a.hip", source() + "#ifdef BIG\nbroken\n#endif\n")
    assert diff(shell, "--", "a.hip").codes == ["compile-error"]


def test_a_changed_submodule_that_is_not_checked_out_is_not_identical(shell):
    shell.write("a.hip", source())
    shell.configure(rest=bare_target())
    (shell.root / "lib").mkdir()
    for tag in "12":
        shell.run("git", "init", "-q").succeeded()
        shell.run("git", "update-index", "--add", "--cacheinfo", f"160000,{tag * 40},lib").succeeded()
        commit(shell, f"v{tag}")
    for revisions in ("v1..v2", "v1"):
        assert "submodule lib has changed" in diff(shell, revisions).finding("not-checked")["message"]
    assert diff(shell).succeeded().json["identical"] == ["gfx1100"]
