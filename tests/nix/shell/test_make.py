"""A Makefile's own defaults beat the shell's variables, and a Makefile with none gets the shell's."""

import shutil

import pytest

from tests.support.project import CASES
from tests.support.sources import PROGRAM

SHOW = "all:\n\t@echo '$(HIPCXX)|$(HIPFLAGS)|$(CXX)|$(SIZE)'\n"


def shown(shell, *arguments, **options):
    output = shell.run("make", "-s", *arguments, **options).succeeded().stdout
    for name, word in (("HIPFLAGS", "OURS"), ("HIPCXX", "CLANG")):
        output = output.replace(shell.env[name], word)
    return output.strip()


def built_archs(shell, file):
    return [entry["arch"] for entry in shell.rocmenv("inspect", file, "--json").json["code_objects"]]


@pytest.mark.parametrize("case", ["make-hipflags-clobbered", "make-hipcxx-clobbered"])
def test_a_makefile_builds_for_the_arch_that_it_names(shell, case):
    shutil.copytree(CASES / "projects" / case, shell.root, dirs_exist_ok=True)
    shell.run("make").succeeded()
    assert built_archs(shell, "k.o") == ["gfx942"]

    real_make = shell.run("/usr/bin/make", "-B")
    assert real_make.status != 0 or built_archs(shell, "k.o") == ["gfx906"]


def test_a_makefile_with_no_default_builds_with_the_shells_values(shell):
    shell.write("a.hip", PROGRAM)
    shell.write(
        "Makefile", "CXX := $(HIPCXX)\na: a.hip\n\t$(CXX) $(HIPFLAGS) --offload-arch=gfx942 $< -o $@\n"
    )
    shell.run("make").succeeded()
    assert shell.run("env", "-i", "./a").stdout == "hipErrorNoDevice\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "CLANG|OURS|g++|size"),
        ("HIPFLAGS ?= -O1\nHIPFLAGS += -g", "CLANG|-O1 -g|g++|size"),
        ("HIPFLAGS += -g\ninclude empty.mk", "CLANG|OURS -g|g++|size"),
        ("HIPCXX := ccache $(HIPCXX)\ninclude empty.mk", "ccache CLANG|OURS|g++|size"),
        ("ifndef HIPCXX\nHIPCXX = hipcc\nendif", "hipcc|OURS|g++|size"),
        ("ifeq ($(HIPFLAGS),)\nHIPFLAGS := -O1\nendif", "CLANG|-O1|g++|size"),
        ("ifeq (a,b)\nHIPFLAGS ?= -O1\nendif", "CLANG|OURS|g++|size"),
        ("TOP := $(shell pwd)\ninclude $(TOP)/defaults.mk", "CLANG|-O2|g++|size"),
        ("HIPCXX ?= /opt/absent/bin/clang++", "CLANG|OURS|g++|size"),
        ("ifndef HIPCXX\n$(error set it)\nendif\nHIPFLAGS ?= -O1", "CLANG|-O1|g++|size"),
        ("ifeq ($(origin CXX),default)\nCXX = hipcc\nendif", "CLANG|OURS|hipcc|size"),
        ("SIZE ?= 1024", "CLANG|OURS|g++|1024"),
    ],
)
def test_each_way_to_write_a_default(shell, text, expected):
    shell.write("empty.mk", "")
    shell.write("defaults.mk", "HIPFLAGS ?= -O2\n")
    shell.write("Makefile", f"{text}\n{SHOW}")
    assert shown(shell) == expected


@pytest.mark.parametrize(
    "arguments", [["-C", "my dir", "-f", "x.mk"], ["-sCmy dir", "--file=x.mk"], ["-f", "my dir/x.mk", "-j2"]]
)
def test_the_makefile_is_found_as_make_finds_it(shell, arguments):
    shell.write("my dir/x.mk", f"HIPFLAGS ?= -O1\n{SHOW}")
    assert shown(shell, *arguments) == "CLANG|-O1|g++|size"


def test_the_users_own_values_still_beat_the_makefiles(shell):
    shell.write("Makefile", f"HIPFLAGS ?= -O1\nHIPCXX ?= hipcc\n{SHOW}")
    assert shown(shell, env={"HIPFLAGS": "-DMINE", "HIPCXX": "mine"}) == "mine|-DMINE|g++|size"
    assert shown(shell, env={"HIPFLAGS": shell.env["HIPFLAGS"] + " -DMINE"}) == "hipcc|OURS -DMINE|g++|size"
    assert shown(shell, "HIPFLAGS=-DMINE") == "hipcc|-DMINE|g++|size"


def test_a_sub_make_is_judged_by_its_own_makefile(shell):
    shell.write("Makefile", "HIPCXX ?= hipcc\nall:\n\t@$(MAKE) -C sub\n")
    shell.write("sub/Makefile", f"HIPFLAGS ?= -O1\n{SHOW}")
    assert shown(shell) == "CLANG|-O1|g++|size"


def test_asking_make_runs_no_recipe_and_an_unrelated_makefile_is_read_once(shell):
    remade = "include made.mk\nmade.mk:\n\t@echo once >> count; touch $@\n"
    shell.write("Makefile", f"HIPFLAGS ?= -O1\nall:\n\t+@echo ran >> count\n{remade}")
    shell.run("make").succeeded()
    assert (shell.root / "count").read_text() == "once\nran\n"
    shell.write("Makefile", "X := $(shell echo read >> reads)\n-include $(DEPS)\nall:;\n")
    shell.run("make").succeeded()
    assert (shell.root / "reads").read_text() == "read\n"
