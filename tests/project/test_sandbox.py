"""No build that rocmenv starts for its own ends changes a file of the user's, under either sandbox."""

import os
import signal

import pytest

from tests.support.machines import rocmenv_with
from tests.support.overlays import fill
from tests.support.project import ROCMENV
from tests.support.sources import BARE_FLAGS, CMAKE_LISTS, bare, target
from tests.support.waiting import soon

HIPCC = " ".join(["hipcc", *BARE_FLAGS])
ARCHS = ["gfx1100", "gfx942"]


@pytest.fixture(params=["overlay", "landlock"])
def rocmenv(shell, request):
    shell.env["HOME"] = str(fill(shell.root.parent / "home", {"bin/sim": "mine"}))
    return rocmenv_with(shell, request.param)


def contents(project):
    """Of the project and of all beside it, but the cache."""
    paths = (path for path in project.root.parent.rglob("*") if project.cache.parent not in path.parents)
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths if path.is_file()}


HARMS = {
    "an ignored file": ": > results.csv",
    "a source": "echo >> k.hip",
    "a removal": "rm -rf data notes.txt",
    "the home folder": "echo new > $$HOME/bin/sim",
    "a linked folder": "echo new > linked/program",
    "a folder beside it": "echo new > ../beside/program",
    "git": "git rm -q --cached notes.txt && git config user.name build",
}


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_a_build_changes_nothing_outside_the_cache(shell, rocmenv, harm):
    makefile = f"all:\n\t{HIPCC} -c k.hip\n\t{harm}\n"
    fill(shell.root, {"Makefile": makefile, "k.hip": bare(), "notes.txt": "mine", "data/rows": "1"})
    fill(
        shell.root,
        {".gitignore": "*.csv\ndata\n", "results.csv": "1,2\n" * 20_000, "../beside/program": "mine"},
    )
    (shell.root / "linked").symlink_to(shell.root.parent / "beside")
    shell.configure(rest=target(capture="make"))
    shell.commit()
    before = contents(shell)
    for words in (["smoke"], ["smoke", "k.hip"]):
        assert [cell["kernels"] for cell in rocmenv(*words, "--json").cells.values()] == [1]
    rocmenv("diff")
    assert contents(shell) == before
    shell.run("make").succeeded()
    assert {path: was for path, was in contents(shell).items() if path in before} != before


def test_init_tries_a_build_that_rewrites_its_neighbour_and_its_results(shell, rocmenv):
    step = 'execute_process(COMMAND sh -c "echo > ../common.h; : > results.csv"'
    step += " WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})\n"
    fill(shell.root, {"app/CMakeLists.txt": CMAKE_LISTS + step, "app/k.hip": bare(), "common.h": "mine"})
    shell.write("app/results.csv", "1,2")
    shell.commit()
    assert rocmenv("init", "--arch", "gfx1100", "--json", cwd="app").succeeded().json["tried"]
    assert [(shell.root / name).read_text() for name in ("common.h", "app/results.csv")] == ["mine", "1,2"]


def test_a_build_sees_git_a_venv_and_ignored_files(shell, rocmenv):
    shell.write(".venv/pyvenv.cfg", "")
    shell.write(".venv/bin/write", "#!/bin/sh\ncat data/size.txt").chmod(0o755)
    command = f"git describe --always && .venv/bin/write > size.h && {HIPCC} -c k.hip"
    fill(shell.root, {".gitignore": ".venv\ndata\n", "k.hip": bare("*out = N;", before='#include "size.h"')})
    shell.configure(rest=target(capture=command))
    shell.commit()
    for text, codes in (("#define N 4", []), ("#define N absent", ["compile-error"])):
        shell.write("data/size.txt", text)
        assert rocmenv("smoke", "--json").codes == codes


def test_each_arch_has_its_own_view_of_a_header_that_cmake_writes_among_the_sources(shell, rocmenv):
    step = "configure_file(config.h.in ${CMAKE_SOURCE_DIR}/config.h)\n"
    source = bare(before='#include "config.h"\n#ifdef FOR_gfx942\n#error not ported\n#endif')
    fill(shell.root, {"CMakeLists.txt": CMAKE_LISTS + step, "k.hip": source, "config.h": "// mine"})
    shell.write("config.h.in", "#define FOR_@CMAKE_HIP_ARCHITECTURES@\n")
    shell.configure(ARCHS, rest=target(cmake="."))
    for words in ([], [], ["k.hip"]):
        run = rocmenv("smoke", "--json", *words)
        assert (list(run.statuses.values()), run.finding("compile-error")["file"]) == (
            ["passed", "failed"],
            "k.hip",
        )
    assert (shell.root / "config.h").read_text() == "// mine"


def test_a_refused_write_is_named(shell, rocmenv):
    elsewhere = f"/var/tmp/rocmenv-{os.getpid()}"
    shell.write("k.hip", bare())
    shell.configure(rest=target(capture=f"touch {elsewhere} && {HIPCC} -c k.hip"))
    run = rocmenv("smoke", "--json")
    assert (run.status, os.path.exists(elsewhere)) == (1, False)
    assert elsewhere in run.finding("write-refused")["message"]


def test_ignored_data_is_not_copied(shell, rocmenv):
    fill(shell.root, {".gitignore": "data\n*.bin\n", "k.hip": bare()})
    for name in ("data/rows", "weights.bin"):
        shell.write(name, b"x" * (8 << 20))
    measure = f"test $(find {shell.cache}/work -type f -size +4M | wc -l) = 0"
    measure += " && test -s data/rows -a -s weights.bin"
    shell.configure(rest=target(capture=f"{measure} && {HIPCC} -c k.hip"))
    shell.commit()
    rocmenv("smoke").succeeded()


def test_a_stopped_run_leaves_no_copy(shell):
    shell.write("k.hip", bare())
    shell.configure(rest=target(capture="touch started && sleep 600"))
    with shell.start(*ROCMENV, "smoke") as child:
        assert soon(lambda: list(shell.cache.glob("work/**/started")), seconds=60)
        child.send_signal(signal.SIGINT)
        child.communicate(timeout=60)
    assert not list(shell.cache.glob("work/*"))


def test_the_users_own_commands_run_in_the_project(shell, rocmenv):
    shell.write("k.hip", bare())
    shell.configure(rest=target(prepare="touch prepared", sources=["k.hip"], flags=BARE_FLAGS))
    rocmenv("smoke").succeeded()
    assert (shell.root / "prepared").exists()


@pytest.mark.parametrize(
    ("sandbox", "summary"), [("overlay", "bubblewrap"), ("landlock", "Landlock"), ("neither", "none")]
)
def test_doctor_names_the_sandbox(shell, sandbox, summary):
    shell.configure()
    run = rocmenv_with(shell, sandbox)("doctor", "--json")
    (check,) = [each for each in run.json["checks"] if each["id"] == "sandbox"]
    assert (summary in check["summary"], "no-sandbox" in run.codes) == (True, sandbox == "neither")


def test_with_neither_nothing_runs_until_the_user_says_so(shell, tmp_path):
    shell.write("k.hip", bare())
    shell.configure(rest=target(capture=f"touch {tmp_path}/ran && {HIPCC} -c k.hip"))
    rocmenv = rocmenv_with(shell, "neither")
    for words in (["smoke"], ["init"]):
        run = rocmenv(*words, "--json")
        assert (run.status, "--no-sandbox" in run.finding("no-sandbox")["fix"]) == (2, True)
    assert not (tmp_path / "ran").exists()
    rocmenv("smoke", "--no-sandbox").succeeded()
    assert ((tmp_path / "ran").exists(), (shell.root / "k.o").exists()) == (True, False)


@pytest.mark.parametrize("flag", ["-ftime-trace=", "-foptimization-record-file=", "-fproc-stat-report="])
def test_a_compile_writes_none_of_the_files_that_its_flags_name(shell, rocmenv, flag):
    fill(shell.root, {"k.hip": bare(), "mine.json": "mine"})
    shell.configure(rest=target(capture=f"{HIPCC} {flag}mine.json -c k.hip"))
    rocmenv("smoke").succeeded()
    assert (shell.root / "mine.json").read_text() == "mine"


BUILT_TREES = {
    "a stamp": ("out/k.o: k.hip\n\techo flags > .stamp\n", "mkdir out"),
    "a linked folder": ("out/k.o: k.hip\n", "mkdir ../far && ln -s ../far out"),
    "one further in": ("src/out/k.o: k.hip\n", "mkdir ../far src && ln -s $PWD/../far src/out"),
    "a tracked script in a build folder": (
        "out/k.o: k.hip\n\tsh out/step.sh\n",
        "mkdir out && touch out/step.sh out/CMakeCache.txt && git add -f out/step.sh",
    ),
    "a configured dependency": (
        "out/k.o: k.hip extern/d/out/d.h\n",
        "mkdir -p out extern/d/out && touch extern/d/out/d.h extern/d/out/CMakeCache.txt",
    ),
}


@pytest.mark.parametrize(("rule", "set_up"), BUILT_TREES.values(), ids=BUILT_TREES)
def test_a_tree_that_the_user_has_built_is_listed_all_the_same(shell, rocmenv, rule, set_up):
    makefile = f"{rule}\t{HIPCC} -c k.hip -o $@\n"
    fill(shell.root, {"Makefile": makefile, "k.hip": bare(), ".gitignore": "out\n.stamp\n"})
    shell.configure(rest=target(capture="make"))
    shell.commit()
    shell.run("sh", "-c", f"{set_up} && make").succeeded()
    assert rocmenv("smoke", "--json").succeeded().cells["code", "gfx1100"]["kernels"] == 1


@pytest.mark.parametrize(("first", "codes"), [("2", []), ("absent", ["compile-error"])])
@pytest.mark.parametrize("then", ["echo '#define N 4' > n.h", "rm n.h"], ids=["rewritten", "deleted"])
def test_a_compile_sees_a_generated_header_as_it_was_at_that_moment(shell, rocmenv, then, first, codes):
    shell.write("k.hip", bare("*out = N;", before='#include "n.h"'))
    shell.configure(rest=target(capture=f"echo '#define N {first}' > n.h; {HIPCC} -c k.hip; {then}"))
    assert rocmenv("smoke", "--json").codes == codes
