"""Each side of `diff` has its own generated files, its own rules and its own archs."""

import pytest

from tests.jobs.test_account import HIPCC, committed, diff, edit, smoke, verdicts
from tests.support.sources import BARE_FLAGS, bare, bare_target, target
from tests.support.triton_sources import HEAD, kernel, launch

COMMAND = {"command": f"{HIPCC} --offload-arch={{arch}} -c a.hip b.hip", "artifacts": ["a.o"]}
USES_N = bare("*out = N + LOCAL;", before='#include "n.h"\n#include "local.h"')
IGNORED = {".gitignore": "n.h\nlocal.h\ngen\n*.o\n", "local.h": "#define LOCAL 1\n"}


def fails_everywhere(shell):
    return [run.status for run in (smoke(shell), smoke(shell, "--changed"), diff(shell))] == [1] * 3


def test_a_source_that_only_today_generates_is_new(shell):
    prepare = 'mkdir -p gen; for n in $(cat sizes); do sed "s/NN/$n/g" k.in > gen/$n.hip; done'
    files = {"sizes": "1\n", "k.in": bare("*out = NN;", name="kNN")}
    committed(shell, IGNORED | files, bare_target(sources=["gen/*.hip"], prepare=prepare))
    shell.write("sizes", "1 2\n")
    smoke(shell).succeeded()
    assert [change["status"] for change in diff(shell).succeeded().json["changes"]] == ["added"]
    shell.write("sizes", "1 2 absent\n")
    assert fails_everywhere(shell)


@pytest.mark.parametrize("needs", ["", "local.h"], ids=["unnamed", "named by make"])
def test_a_revision_makes_its_own_header_and_keeps_the_users(shell, needs):
    rules = f'a.o: a.hip n.h {needs}\n\t{HIPCC} -c a.hip\nn.h: a.hip\n\techo "#define N 1" > $@\n'
    committed(shell, IGNORED | {"Makefile": rules, "a.hip": USES_N}, target(capture="make"))
    shell.run("make").succeeded()
    assert verdicts(diff(shell)) == {"gfx942": "identical"}
    edit(shell, "Makefile", "N 1", "N 2")
    shell.run("make", "-B").succeeded()
    assert verdicts(diff(shell)) == {"gfx942": "changed"}


def test_a_target_sees_what_an_earlier_ones_prepare_made(shell):
    first = bare_target("first", sources=["a.hip"], prepare="echo '#define N 1' > n.h")
    committed(shell, IGNORED | {"a.hip": USES_N, "b.hip": USES_N}, first + bare_target(sources=["b.hip"]))
    edit(shell, "b.hip", "N + LOCAL", "absent")
    assert diff(shell).finding("compile-error")["message"] == "use of undeclared identifier 'absent'"


def test_a_generated_file_does_not_stand_for_another_with_its_kernels_name(shell):
    files = {"k.in": bare(), "old/k.hip": bare("*out = absent;"), ".gitignore": "made.hip\n"}
    committed(shell, files, bare_target(prepare="cp k.in made.hip"))
    assert smoke(shell).finding("not-checked")["file"] == "old/k.hip"


def test_a_source_in_no_artifact_is_not_identical_and_a_new_expectation_is_judged(shell):
    committed(shell, {"a.hip": bare(), "b.hip": bare(name="b"), ".gitignore": "*.o\n"}, target(**COMMAND))
    edit(shell, "b.hip", "= 1", "= 2")
    assert (diff(shell).status, verdicts(diff(shell))) == (1, {"gfx942": "unchecked"})
    edit(shell, "b.hip", "= 2", "= 1")
    shell.configure(["gfx942"], rest=target(**COMMAND, expect={"fill": {"matrix": ["gfx942"]}}))
    assert fails_everywhere(shell)


def test_a_new_header_with_a_guard_that_is_taken_fails(shell):
    guarded = "#ifndef A_H\n#define A_H\nint a();\n#endif\n"
    committed(shell, {"a.h": guarded}, target(headers=["*.h"], flags=BARE_FLAGS))
    shell.write("b.h", guarded.replace("int a", "int b"))
    assert fails_everywhere(shell)


def test_a_target_that_drops_an_arch_loses_its_kernels_there(shell):
    archs, other = ["gfx1100", "gfx942"], bare_target("other")
    committed(shell, {"a.hip": bare()}, other + bare_target(), archs)
    shell.configure(archs, rest=other + bare_target(archs=["gfx942"]))
    assert verdicts(diff(shell)) == {"gfx1100": "changed", "gfx942": "identical"}


def test_host_code_is_named_whatever_changed_it(shell):
    files = {
        "a.hip": bare() + "int a() { return N; }",
        "b.hip": bare(name="b") + 'auto b_ = "m_0123456789ab";',
    }
    committed(shell, files, bare_target(defines=["N=1"]))
    edit(shell, "rocmenv.toml", "N=1", "N=2")
    edit(shell, "b.hip", "0123", "3210")
    assert diff(shell).json["host_changed"] == ["a.hip", "b.hip"]


@pytest.mark.parametrize(("name", "old", "new"), [("tune.json", "64", "100"), ("util.py", "helper", "other")])
def test_a_triton_kernel_changes_with_its_data_and_its_package(shell, name, old, new):
    shell.env["VIRTUAL_ENV"] = "/opt/triton"
    reads = 'import json\nSIZE = json.load(open(__file__.replace("k.py", "tune.json")))\n'
    files = {"k.py": HEAD + reads + kernel("k") + launch("k", "SIZE"), "tune.json": "64"}
    files |= {"__init__.py": "from .util import helper\n", "util.py": "helper = 1\n"}
    committed(shell, {f"ops/{key}": text for key, text in files.items()}, target(triton="ops/*.py"))
    diff(shell).succeeded()
    edit(shell, f"ops/{name}", old, new)
    assert fails_everywhere(shell)
