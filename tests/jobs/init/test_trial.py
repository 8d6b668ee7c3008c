"""`init` tries its guess, with the real build tools and compiler."""

import json
import pty
import shutil
import tomllib

import pytest

from rocmenv.jobs.init import make_candidates
from tests.support.overlays import fill
from tests.support.project import CHECKOUT, ROCMENV
from tests.support.sources import BARE_FLAGS, KERNEL, bare, target

FLAGS = " ".join(BARE_FLAGS)
MAKEFILE = f"""CC_GPU = absent-compiler
ifeq ($(BACKEND),rocm)
CC_GPU = hipcc {FLAGS} -DFOR_AMD
endif
k.o: k.cu
\t$(CC_GPU) -c $< -o $@
"""
FOR_AMD = "#ifndef FOR_AMD\n#include <cuda_runtime.h>\n#endif"
# No language is enabled before the right switches are set, so the wrong tries are cheap.
CMAKE = f"""cmake_minimum_required(VERSION 3.21)
project(p NONE)
macro(switch name)
  option(P_${{name}} "" OFF)
endmacro()
set(models serial hip)
if(NOT MODEL IN_LIST models)
  message(FATAL_ERROR "MODEL must be one of ${{models}}")
endif()
switch(GFX1100)
if(NOT P_GFX1100)
  message(FATAL_ERROR "choose a GPU")
endif()
option(P_USE_ABSENT "" ON)
if(P_USE_ABSENT)
  find_package(Absent REQUIRED)
endif()
if(FALSE)
  option(Q_ENABLE_HIP "" OFF)
endif()
enable_language(HIP)
add_library(p OBJECT k.hip)
target_compile_options(p PRIVATE {FLAGS})
"""


def tried(project, *options, archs="gfx1100"):
    run = project.rocmenv("init", "--arch", archs, "--json", *options).succeeded()
    return run, tomllib.loads((project.root / "rocmenv.toml").read_text())


def test_the_switch_of_a_makefile_and_the_archs_that_the_compiler_knows(shell):
    fill(shell.root, {"Makefile": MAKEFILE, "k.cu": bare(before=FOR_AMD)})
    run, config = tried(shell, archs="gfx1390,gfx1100")
    assert config["archs"] == ["gfx1100"]
    assert config["target"] == [{"name": "project", "capture": "make BACKEND=rocm"}]
    assert [each["what"] for each in run.json["tried"]] == ["make", "make BACKEND=rocm", "k.cu for gfx1100"]
    assert run.json["tried"][-1]["result"] == "passed, with 1 kernel"
    assert "will run this project's build files" in run.stderr
    assert not (shell.root / "k.o").exists()


def test_a_back_end_chosen_by_name_and_an_option_for_each_arch(shell):
    unused = "#ifdef P_USE_RCCL\n#include <rccl/rccl.h>\n#endif"
    fill(shell.root, {"CMakeLists.txt": CMAKE, "k.hip": bare(before=unused)})
    run, config = tried(shell)
    assert set(config["target"][0]["cmake_args"]) == {"-DMODEL=hip", "-DP_{ARCH}=ON", "-DP_USE_ABSENT=OFF"}
    assert (config["components"], run.json["tried"][-1]["result"]) == ([], "passed, with 1 kernel")


def test_components_are_those_that_some_arch_includes(shell):
    includes = "#ifdef __gfx942__\n#include <hipcub/hipcub.hpp>\n#endif\n"
    includes += "#ifndef FOR_AMD\n#include <rccl/rccl.h>\n#endif"
    fill(shell.root, {"Makefile": MAKEFILE, "k.cu": bare(before=includes)})
    _, config = tried(shell, "--rocm-path", shell.env["ROCM_OVERLAY"], archs="gfx1100,gfx942")
    assert config["components"] == ["hipcub"]


def test_a_fault_in_the_code_keeps_the_target(shell):
    fill(shell.root, {"Makefile": MAKEFILE, "k.cu": bare("*out = absent;")})
    run, config = tried(shell)
    assert "capture" in config["target"][0]
    assert run.finding("compile-error")["severity"] == "warning"


@pytest.mark.parametrize("has_rocm", [True, False], ids=["--no-build", "no ROCm"])
def test_build_files_are_only_read(shell, tmp_path, has_rocm):
    fill(shell.root, {"Makefile": f"$(shell touch {tmp_path}/ran)\n{MAKEFILE}", "k.hip": bare()})
    if not has_rocm:
        shell.env |= {"ROCM_OVERLAY": str(tmp_path / "gone")}
    run, config = tried(shell, *(["--no-build"] if has_rocm else []))
    assert (config["target"][0]["sources"], run.json["tried"]) == (["*.hip"], [])
    assert ("build-untried" in run.codes) != has_rocm
    assert not (tmp_path / "ran").exists()


def test_a_package_reaches_the_shell_through_nix(project, source):
    makefile = f"k.o: k.hip\n\thipcc {FLAGS} -c $<\n"
    fill(project.root, {"Makefile": makefile, "k.hip": bare(before="#include <numa.h>")})
    _, config = tried(project, "--from", source)
    assert config["packages"] == ["numactl"]
    assert project.rocmenv("smoke", "--json").succeeded().cells["project", "gfx1100"]["kernels"] == 1

    text = (project.root / "rocmenv.toml").read_text()
    project.write("rocmenv.toml", text.replace('"numactl"', ""))
    assert 'packages = ["numactl"]' in project.rocmenv("smoke", "--json").finding("compile-error")["fix"]
    project.write("rocmenv.toml", text.replace("numactl", "absent"))
    assert (
        '"absent" is not in this nixpkgs' in project.rocmenv("smoke", "--json").json["findings"][0]["message"]
    )


@pytest.mark.parametrize(("example", "kind"), [("make", "capture"), ("blas", "cmake")])
def test_the_examples_configs_are_what_it_finds(enter, example, kind):
    folder = CHECKOUT / "examples" / example
    own = tomllib.loads((folder / "rocmenv.toml").read_text())
    shell = enter(*own.get("components", []))
    shutil.copytree(
        folder, shell.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("flake.*", "*.toml")
    )
    _, config = tried(shell)
    assert config["target"] == [{"name": "project", kind: own["target"][0][kind]}]
    assert config["components"] == own.get("components", [])


def test_the_calls_that_a_makefile_suggests():
    text = (
        "all:\nrocm:\nclean-rocm:\ncuda:\nHIP := 0\nifdef USE_HIP\nifeq ($(strip $(GPU)), amd)\nifdef DEBUG\n"
    )
    words = ["", " rocm", " GPU=amd", " USE_HIP=1"]
    assert make_candidates.commands("a b", text) == [f"make -C 'a b'{each}" for each in words]
    assert make_candidates.commands(".", "F = --offload-arch=$(GFX)") == ["make GFX={arch}"]


def test_the_calls_for_another_makefile_and_the_place_of_rocm():
    assert make_candidates.commands(".", "", ["Makefile.hip"]) == [
        "make",
        "make -f Makefile.hip",
    ]
    text = "include hosts/make.$(HOST)\nFLAGS = -I$(ROCM_DIR)/include -L$(ROCM_PATH)/lib\n"
    assert make_candidates.commands(".", text, ["other.mk"]) == ["make", "make ROCM_DIR={rocm}"]


def test_a_variable_that_holds_the_usual_install_is_overridden(shell):
    makefile = f"HIP_PATH ?= /opt/rocm\nCC = /opt/rocm/hip/bin/hipcc\nk.o: k.hip\n\t$(CC) {FLAGS} -c $<\n"
    fill(shell.root, {"Makefile": makefile, "k.hip": bare()})
    _, config = tried(shell)
    assert config["target"][0]["capture"] == "make CC={rocm}/bin/hipcc"
    assert shell.rocmenv("smoke", "--json").succeeded().codes == []
    shell.configure(rest=target(capture="make"))
    assert shell.rocmenv("smoke", "--json").codes == ["not-checked", "hardcoded-rocm-path"]


def test_a_makefile_that_gave_no_target_is_named_beside_one_that_did(shell):
    rule = f"k.o: k.hip\n\thipcc {FLAGS} -c $<\n"
    stopped = rule.replace("\t", "\tabsent-tool\n\t")
    fill(shell.root, {"a/Makefile": rule, "a/k.hip": bare(), "b/Makefile": stopped, "b/k.hip": bare()})
    run = shell.rocmenv("init", "--arch", "gfx1100").succeeded()
    note, _ = [line for line in run.stdout.splitlines() if line.startswith("left out")]
    assert note.startswith("left out: the build in b,")
    assert "absent-tool" in note


def test_the_compiler_of_one_branch_is_not_forced_on_the_default():
    text = "CXX = g++\nifeq ($(GPU),amd)\nCXX = /opt/rocm/bin/hipcc\nendif\n"
    assert make_candidates.commands(".", text) == [
        "make",
        "make GPU=amd CXX={rocm}/bin/hipcc",
        "make CXX={rocm}/bin/hipcc",
    ]


@pytest.mark.parametrize(
    ("options", "answer", "is_tried"), [([], b"n\n", False), ([], b"y\n", True), (["--yes"], b"n\n", True)]
)
def test_on_a_terminal_it_asks_before_nix_makes_a_shell(project, source, options, answer, is_tried):
    project.write("k.hip", KERNEL)
    command = [*ROCMENV, "init", "--arch", "gfx1100", "--json", "--from", source, *options]
    keyboard, terminal = pty.openpty()
    with open(keyboard, "r+b", buffering=0) as user, open(terminal) as screen:
        user.write(answer * 2)  # Nix may have to compile a package, which is a second question.
        with project.start(*command, stdin=screen, stderr=screen) as child:
            try:
                output, _ = child.communicate(timeout=120)
            finally:
                child.kill()
        assert (b"Go on?" in user.read(65536)) == (not options)
    report = json.loads(output[output.index(b"{") :])
    assert bool(report["tried"]) == is_tried
    assert ("build-untried" in [finding["code"] for finding in report["findings"]]) != is_tried


@pytest.mark.parametrize("tool", ["hipify-perl", "$(shell command -v hipify-perl || echo false)"])
def test_a_build_that_hipifies_gets_the_tool_and_its_generated_source_is_proved(project, source, tool):
    makefile = f"k.o: k.cu\n\t{tool} $< > made.cpp\n\thipcc -c made.cpp\n"
    fill(project.root, {"Makefile": makefile, "k.cu": f"#include <numa.h>\n{KERNEL}"})
    run, config = tried(project, "--from", source)
    assert (config["components"], config["packages"]) == (["hipify"], ["numactl"])
    assert run.json["tried"][-1] == {
        "what": "the generated made.cpp for gfx1100",
        "result": "passed, with 1 kernel",
    }


def test_the_proof_of_relocatable_code_is_still_one_file(shell):
    makefile = f"all:\n\thipcc {FLAGS} -fgpu-rdc -c k.hip later.hip\n"
    fill(shell.root, {"Makefile": makefile, "k.hip": bare(), "later.hip": bare(before="#error not this one")})
    run, _ = tried(shell)
    assert run.json["tried"][-1] == {"what": "k.hip for gfx1100", "result": "passed"}
    assert shell.rocmenv("smoke", "k.hip").status == 1


def test_a_makefile_whose_first_goal_builds_nothing(shell):
    makefile = f"help:\n\t@true\nall-examples: k.o\nk.o: k.hip\n\thipcc {FLAGS} -c $<\n"
    fill(shell.root, {"Makefile": makefile, "k.hip": bare(), "k.cpp": bare()})
    run, config = tried(shell)
    assert run.json["tried"][0]["result"].startswith("0 HIP compiles")
    assert config["target"] == [{"name": "project", "capture": "make all-examples"}]
