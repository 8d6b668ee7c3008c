"""What `init` does with a build in the folder of another."""

import pytest

from tests.jobs.init.test_left_out import RULE, left_out
from tests.jobs.init.test_trial import FLAGS, tried
from tests.support import installs
from tests.support.overlays import fill
from tests.support.sources import KERNEL, bare


def test_a_build_inside_another_that_knows_nothing_of_it_gets_a_target(shell):
    files = {"Makefile": RULE, "k.hip": bare(), "answer/Makefile": RULE}
    fill(shell.root, files | {"answer/k.hip": bare() + "int longer = absent;\n"})
    _, config = tried(shell)
    assert [each["capture"] for each in config["target"]] == ["make", "make -C answer"]
    assert shell.rocmenv("smoke", "--json").finding("compile-error")["file"] == "answer/k.hip"


@pytest.mark.parametrize(
    ("outer", "text"),
    [
        (RULE + "check:\n\t$(MAKE) -C inner CPPFLAGS=-DSIZE=4\n", KERNEL + "int size = SIZE;\n"),
        (RULE + "check:\n\tfor d in */; do $(MAKE) -C $$d; done\n", KERNEL + "int size = SIZE;\n"),
        (RULE, f"#include <installed/outer.h>\n{KERNEL}"),
    ],
    ids=["a part of the outer build", "reached by a wildcard", "for the installed project"],
)
def test_a_build_that_leans_on_the_outer_one_is_named_and_not_blamed(shell, outer, text):
    inner = {"inner/Makefile": RULE.replace("$<", "$< small.hip"), "inner/small.hip": bare()}
    fill(shell.root, {"Makefile": outer, "k.hip": bare(), "inner/k.hip": text + "// more\n" * 99, **inner})
    assert left_out(shell)[-1].startswith("inner/k.hip and 1 more GPU source (")
    assert shell.rocmenv("smoke", "--json").succeeded().json["coverage"]["built"] == 1


def test_an_inner_build_that_cannot_be_tried_leaves_the_outer_one_its_target(shell, tmp_path_factory):
    installed = installs.opt_rocm(tmp_path_factory.mktemp("amd"))
    fill(shell.root, {"Makefile": RULE, "k.hip": bare(), "inner/k.hip": bare()})
    cmake = "project(p NONE)\nfind_package(rocblas REQUIRED)\nenable_language(HIP)\n"
    shell.write("inner/CMakeLists.txt", f"cmake_minimum_required(VERSION 3.21)\n{cmake}")
    run = shell.rocmenv("init", "--arch", "gfx1100", "--rocm-path", installed).succeeded()
    assert 'capture = "make"' in (shell.root / "rocmenv.toml").read_text()
    assert "left out: the build in inner, which gave: rocblas" in run.stdout


def test_builds_with_no_gpu_source_are_not_tried_once_every_source_has_a_target(shell):
    host = {f"host{number}/Makefile": "GPU = hipcc\nall:\n" for number in range(9)}
    fill(shell.root, host | {"z/Makefile": f"k.o: k.hip\n\thipcc {FLAGS} -c $<\n", "z/k.hip": bare()})
    run = shell.rocmenv("init", "--arch", "gfx1100").succeeded()
    assert run.stdout.startswith("tried make -C z: 1 HIP compile")
    assert "host" not in run.stdout


def test_a_build_below_an_extension_is_left_to_its_setup_py(shell):
    setup = "from torch.utils.cpp_extension import CUDAExtension\n"
    fill(shell.root, {"setup.py": setup, "csrc/Makefile": RULE, "csrc/k.hip": bare()})
    run, config = tried(shell)
    assert [each.get("torch_extension") for each in config["target"]] == ["."]
    assert [each["what"] for each in run.json["tried"]] == ["setup.py"]


def test_an_example_that_needs_a_build_which_failed_gets_no_target(shell):
    stops = """cmake_minimum_required(VERSION 3.21)
project(p NONE)
set(USES hip)
message(FATAL_ERROR "it stops here")
"""
    files = {"CMakeLists.txt": stops, "cmake/check.hip": KERNEL, "free/Makefile": RULE, "free/k.hip": bare()}
    fill(shell.root, files | {"example/Makefile": RULE, "example/k.hip": "#include <p/made.h>\n" + bare()})
    notes = left_out(shell)
    assert notes[0] == "the build in the top folder, which gave: it stops here"
    assert notes[1].startswith("the build in example, which gave: 'p/made.h' file not found")
    assert shell.rocmenv("smoke", "--json").succeeded().statuses == {("free", "gfx1100"): "passed"}


def test_in_a_collection_only_the_first_builds_are_proved_and_those_that_miss_a_header(shell):
    for name in "abcdefgh":
        fill(shell.root, {f"{name}/Makefile": RULE, f"{name}/k.hip": bare()})
    shell.write("h/k.hip", '#include "absent.h"\n' + bare())
    run, config = tried(shell)
    proved = [each["what"][0] for each in run.json["tried"] if each["what"].endswith("for gfx1100")]
    assert (set(proved), len(config["target"])) == (set("abcdefh"), 8)
