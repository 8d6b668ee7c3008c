import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.sources.builds import cmake_syntax
from rocmenv.sources.preprocessor import jinja

CMAKE = "CMakeLists.txt"


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        (CMAKE, "project(a)\nset(ROCM_PATH /opt/rocm)", 2),
        (CMAKE, 'target_include_directories(a PRIVATE\n  "/opt/rocm-6.2.0/include")', 2),
        (CMAKE, "if(USE_HIP)\nlink_directories(/opt/rocm/lib)\nendif()", 2),
        (CMAKE, 'set(ROCM_PATH /opt/rocm CACHE PATH "")', None),
        (CMAKE, "if(NOT DEFINED ENV{ROCM_PATH})\nset(ROOT /opt/rocm)\nendif()", None),
        (CMAKE, "if(SDK)\nelse()\nset(SDK /opt/rocm)\nendif()", None),
        (CMAKE, "set(SDK /opt/rocm)\nif(DEFINED ENV{SDK})\nset(SDK $ENV{SDK})\nendif()", None),
        (CMAKE, "find_package(hip PATHS /opt/rocm)\nlist(APPEND CMAKE_PREFIX_PATH /opt/rocm)", None),
        (CMAKE, "# set(A /opt/rocm)\n#[[\nset(A /opt/rocm)\n]]\nset(A ${SYSROOT}/opt/rocm)", None),
        (CMAKE, 'my_flag(SDK\n"Where the SDK is, for example `/opt/rocm`" "")', None),
        (CMAKE, 'my_flag(SDK "e.g. /opt/rocm" "")', None),
        (CMAKE, 'my_flag(SDK "Where /opt/rocm has moved to"\n/opt/rocm)', 2),
        (CMAKE, 'set(FLAGS "-x hip -isystem /opt/rocm/include")', 1),
        (CMAKE, 'add_custom_target(a COMMAND sh -c "exec nice /opt/rocm/bin/hipcc")', 1),
        ("Makefile", "all:\n\t/opt/rocm/bin/hipcc a.hip", 2),
        ("Makefile", "ROCM_PATH := /opt/rocm", 1),
        ("Makefile", "ROCM_PATH ?= /opt/rocm\nSDK_DIR := /opt/rocm", None),
        ("Makefile", "ifndef ROCM_PATH\nROCM_PATH = /opt/rocm\nendif", None),
        ("setup.py", 'flags = ["-O3",\n "-I/opt/rocm/include"]', 2),
        ("setup.py", 'root = os.environ.get("ROCM_PATH", "/opt/rocm")', None),
        (
            "setup.py",
            'def root():\n  if "R" in os.environ:\n    return os.environ["R"]\n  return "/opt/rocm"',
            None,
        ),
        ("setup.py", 'print("is it in /opt/rocm?")', None),
        ("a.hip", '#include "/opt/rocm/include/hip/hip_runtime.h"', 1),
    ],
)
def test_fixed_rocm_paths(found, name, text, line):
    assert found({name: text}) == ([f"warning hardcoded-rocm-path {name}:{line}"] if line else [])


@given(st.lists(st.text("ab /#()\n;", max_size=8), max_size=5), st.sampled_from(['"{}"', "[=[{}]=]"]))
def test_cmake_arguments_come_back_as_written(arguments, quoting):
    text = "# first(\nSET (" + " # why)\n".join(map(quoting.format, arguments)) + ")\nend()"
    command, end = cmake_syntax.commands(text)
    assert (command.name, command.arguments, end.name) == ("set", arguments, "end")
    assert all(text.startswith(word, start) for word, start in zip(arguments, command.starts, strict=True))


@given(
    st.lists(st.sampled_from(["{%", "%}", "{{", "}}", "{#", "#}", "\n", " if a", "endif", "x"])).map("".join)
)
def test_a_template_keeps_its_lines(text):
    assert list(map(len, jinja.source("t", text).text.split("\n"))) == list(map(len, text.split("\n")))
