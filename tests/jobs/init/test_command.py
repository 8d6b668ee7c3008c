"""`rocmenv init -- COMMAND`, and `init` in a project that has a config."""

import codecs
import tomllib

import pytest

from tests.jobs.init.test_cmake_search import BUILD, START
from tests.jobs.init.test_left_out import RULE
from tests.jobs.init.test_trial import FLAGS, tried
from tests.support.overlays import fill
from tests.support.sources import bare, target

NUMBERED = f"{START}if(NOT P_KIND EQUAL 2)\n  return()\nendif()\n{BUILD}"
SAMPLE = "test -e make.inc || cp hip.inc make.inc; make"


@pytest.mark.parametrize(
    ("files", "words", "written"),
    [
        ({"build.sh": f"hipcc {FLAGS} -c k.hip"}, ["sh", "build.sh"], {"capture": "sh build.sh"}),
        (
            {"Makefile": RULE.replace("hipcc", "$(CC) --offload-arch=$(GPU)")},
            ["make", "CC=hipcc", "GPU=gfx90a"],
            {"capture": "make CC=hipcc GPU={arch}"},
        ),
        ({"Makefile": "include make.inc\n", "hip.inc": RULE}, [SAMPLE], {"capture": SAMPLE}),
        (
            {"CMakeLists.txt": NUMBERED},
            ["cmake", "-S", ".", "-B", "build", "-G", "Unix Makefiles", "-D", "P_KIND=2"],
            {"cmake": ".", "cmake_args": ["-DP_KIND=2"]},
        ),
    ],
    ids=["a script", "make with an arch", "a line for the shell", "a CMake line"],
)
def test_the_users_command_becomes_the_target(shell, files, words, written):
    fill(shell.root, files | {"k.hip": bare()})
    _, config = tried(shell, "--", *words)
    assert config["target"] == [{"name": "project", **written}]
    assert shell.rocmenv("smoke", "--json").succeeded().cells["project", "gfx1100"]["kernels"] == 1
    assert tried(shell, "--", *words)[1] == config
    assert {path.name for path in shell.root.iterdir()} == {
        *files,
        "k.hip",
        "rocmenv.toml",
        "flake.nix",
        ".envrc",
    }


def test_a_command_that_compiles_nothing_is_an_error(shell):
    shell.write("k.hip", bare())
    run = shell.rocmenv("init", "--arch", "gfx1100", "--json", "--", "true")
    assert (run.status, "rocmenv init --" in run.finding("no-gpu-code")["fix"]) == (1, True)


def test_what_was_left_out_comes_back_with_the_command_that_builds_it(shell):
    script = f"hipcc {FLAGS} -DN=1 -c b/k.hip"
    fill(
        shell.root,
        {"a/Makefile": RULE, "a/k.hip": bare(), "b/build.sh": script, "b/k.hip": bare("*out = N;")},
    )
    run, config = tried(shell)
    assert (config["exclude"], "rocmenv init --" in run.finding("not-checked")["fix"]) == (["b/k.hip"], True)
    _, config = tried(shell, "--", "sh", "b/build.sh")
    assert (config["exclude"], len(config["target"])) == ([], 2)
    assert shell.rocmenv("smoke", "--json").succeeded().json["coverage"]["built"] == 2


@pytest.mark.parametrize("is_from_windows", [False, True])
def test_a_second_run_adds_what_is_missing_and_keeps_the_users_words(shell, is_from_windows):
    mine = '# Ours.\narchs = ["gfx1100"]  # the lab\nexclude = ["old"]  # kept\n\n'
    mine += target("first", capture="make -C a", timeout=99) + "# The end.\n"
    fill(
        shell.root,
        {
            f"{name}/{file}": text
            for name in ("a", "b", "old")
            for file, text in (("Makefile", RULE), ("k.hip", bare()))
        },
    )
    saved = codecs.BOM_UTF8 + mine.replace("\n", "\r\n").encode() if is_from_windows else mine.encode()
    path = shell.write("rocmenv.toml", saved)
    assert shell.rocmenv("smoke", "--json").finding("not-checked")["file"] == "b/k.hip"
    assert shell.rocmenv("init", "--json").succeeded().json["updated"] == ["rocmenv.toml"]
    assert path.read_bytes().startswith(saved)
    targets = tomllib.loads(path.read_text("utf-8-sig"))["target"]
    assert [each["capture"] for each in targets] == ["make -C a", "make -C b"]
    shell.rocmenv("smoke").succeeded()
    assert shell.rocmenv("init", "--json").succeeded().json["updated"] == []


def test_a_library_that_an_error_names_in_prose_is_added_and_the_build_tried_again(project, source):
    asks = "find_path(BLAS hipblas/hipblas.h HINTS $ENV{ROCM_PATH}/include NO_CMAKE_SYSTEM_PATH)\n"
    asks += 'if(NOT BLAS)\n  message(FATAL_ERROR "This needs hipBLAS.")\nendif()\n'
    fill(project.root, {"CMakeLists.txt": START + asks + BUILD, "k.hip": bare()})
    run, config = tried(project, "--from", source)
    assert (config["components"], config["target"][0]["cmake"]) == (["hipblas"], ".")
    assert [each["what"] for each in run.json["tried"]] == ["cmake .", "k.hip for gfx1100"]


def test_a_script_named_like_setup_py_is_captured_and_an_edited_target_is_not_added_again(shell):
    fill(shell.root, {"setup_kernels.py": f"import os\nos.system('hipcc {FLAGS} -c k.hip')", "k.hip": bare()})
    tried(shell, "--", "python3", "setup_kernels.py")
    with open(shell.root / "rocmenv.toml", "a") as config:
        config.write("timeout = 99\n")
    _, config = tried(shell, "--", "python3", "setup_kernels.py")
    assert config["target"] == [{"name": "project", "capture": "python3 setup_kernels.py", "timeout": 99}]


def test_an_entry_of_the_users_in_a_line_of_inits_stays(shell):
    fill(shell.root, {"Makefile": RULE, "k.hip": bare()})
    shell.configure(rest='exclude = [\n  "docs", "gone.hip", # init: not meant for AMD\n]\n')
    assert tried(shell)[1]["exclude"] == ["docs"]


def test_an_inner_build_is_kept_though_its_source_misses_a_header(shell):
    fill(shell.root, {"Makefile": RULE, "k.hip": bare(), "in/Makefile": RULE})
    shell.write("in/k.hip", bare(before='#include "absent.h"'))
    assert "exclude" not in tried(shell)[1]
    assert shell.rocmenv("smoke", "--json").finding("compile-error")["file"] == "in/k.hip"
