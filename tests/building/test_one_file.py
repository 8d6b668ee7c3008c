"""`smoke FILE` and `smoke --changed`."""

import json

import pytest

from tests.support.overlays import fill
from tests.support.sources import CMAKE_LISTS, KINDS, bare, bare_target, target_of_kind


def smoke(project, *arguments):
    return project.rocmenv("smoke", "--json", *arguments)


def kernels(run):
    return sum(cell["kernels"] for cell in run.succeeded().cells.values())


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_a_header_and_a_change_build_only_what_they_reach(shell, kind):
    shell.write("value.h", "#define VALUE 1")
    shell.write("a.hip", bare("*out = VALUE;", "a", before='#include "value.h"'))
    shell.write("b.hip", bare(before="#error b is broken"))
    shell.configure(rest=target_of_kind(shell, kind, ["a.hip", "b.hip"]))
    shell.commit()
    assert [kernels(smoke(shell, name)) for name in ("a.hip", "value.h")] == [1, 1]
    assert smoke(shell, "b.hip").finding("compile-error")["file"] == "b.hip"
    assert kernels(smoke(shell, "--changed")) == 0
    shell.write("value.h", "#define VALUE 3")
    if kind == "command":  # It cannot build less than everything.
        assert smoke(shell, "--changed").status == 1
    else:
        assert kernels(smoke(shell, "--changed")) == 1


def test_a_file_is_built_as_each_of_its_targets_builds_it(shell):
    shell.write("a.hip", bare(before="#ifdef FP8\n#error broken\n#endif"))
    shell.configure(rest=bare_target("fp16") + bare_target("fp8", defines=["FP8"]))
    assert list(smoke(shell, "a.hip").statuses.values()) == ["passed", "failed"]


HOST_BUILDS = {
    "cmake": {
        "CMakeLists.txt": CMAKE_LISTS + "enable_language(CXX)\nadd_library(host OBJECT main.cpp)\n"
        "target_include_directories(host PRIVATE inc ${CMAKE_BINARY_DIR})\n"
        "target_compile_options(host PRIVATE -fno-gnu-unique -include made.h)\n"
        "add_custom_command(OUTPUT made.h COMMAND touch made.h)\ntarget_sources(host PRIVATE made.h)\n"
    },
    "capture": {"Makefile": "all:\n\thipcc -c a.hip\n\tg++ -x c++ -fno-gnu-unique -I inc -c main.cpp\n"},
    "compile_commands": {},
}


@pytest.mark.parametrize("kind", HOST_BUILDS)
def test_cxx_that_a_target_builds_for_the_host_gets_its_own_flags(shell, kind):
    shell.configure(rest=target_of_kind(shell, kind, prepare="echo ran >>../prepared"))
    main = '#include "value.h"\nint main() { return VALUE; }\n'
    files = {"a.hip": bare(), "inc/value.h": "#define VALUE 1", "main.cpp": main, "stray.cpp": main}
    fill(shell.root, files | HOST_BUILDS[kind])
    if kind == "compile_commands":
        entries = json.loads((shell.root / "compile_commands.json").read_text())
        entries.append(
            {
                "directory": str(shell.root),
                "file": "main.cpp",
                "command": "g++ -fno-gnu-unique -Iinc -c main.cpp",
            }
        )
        shell.write("compile_commands.json", json.dumps(entries))
    assert smoke(shell, "main.cpp").statuses == {("main.cpp", "gfx1100"): "passed"}
    assert (shell.root.parent / "prepared").read_text() == "ran\n"
    shell.write("inc/value.h", "#define VALUE absent")
    run = smoke(shell, "main.cpp", "stray.cpp")
    assert sorted(finding["message"] for finding in run.json["findings"]) == [
        "'value.h' file not found",
        "no target compiles stray.cpp for this arch, so it has default flags",
        "use of undeclared identifier 'absent'",
    ]
    shell.write("rocmenv.toml", (shell.root / "rocmenv.toml").read_text() + 'exclude = ["main.cpp"]\n')
    assert "default-flags" in smoke(shell, "main.cpp").codes


def test_a_changed_setting_reaches_every_file_and_a_file_that_is_no_source_is_refused(shell):
    shell.write("a.hip", bare(before="#ifdef FP8\n#error broken\n#endif"))
    shell.configure(rest=bare_target())
    shell.commit()
    shell.configure(rest=bare_target(defines=["FP8"]))
    assert smoke(shell, "--changed", "HEAD").codes == ["compile-error"]
    run = smoke(shell, "rocmenv.toml")
    assert (run.status, run.codes) == (2, ["usage"])
    assert smoke(shell, "--changed", "nowhere").codes == ["revision-unknown"]
