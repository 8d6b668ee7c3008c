"""`capture` targets."""

import pytest

from tests.support.sources import BARE_FLAGS, bare, target

FLAGS = " ".join(BARE_FLAGS)
MAKEFILE = f"""PLATFORM ?= cuda
ifeq ($(PLATFORM),amd)
DEFINES = -DFOR_AMD
endif
app: build/a.o host.o
\thipcc build/a.o host.o -o app
build/size.h: size.txt
\tmkdir -p build && echo "#define SIZE $$(cat $<)" > $@
build/a.o: src/a.hip build/size.h
\tcd build && hipcc {FLAGS} --offload-arch=gfx906 $(DEFINES) -I. -c ../src/a.hip
host.o: host.c
\tcc -c host.c
"""
SOURCE = """#include <size.h>
#ifndef FOR_AMD
#error not for AMD
#endif
#if SIZE > 4 && defined(__gfx942__)
#error too large
#endif"""


def snapshot(root):
    return {path: path.stat().st_mtime_ns for path in root.rglob("*")}


def test_a_makefile_is_recorded_in_the_sandbox_and_its_compiles_are_cached(shell):
    files = {"Makefile": MAKEFILE, "size.txt": "4", "host.c": "int main() {}"}
    for name, text in (files | {"src/a.hip": bare(before=SOURCE)}).items():
        shell.write(name, text)
    shell.configure(["gfx1100", "gfx942"], rest=target(capture="make PLATFORM=amd"))
    before = snapshot(shell.root)
    run = shell.rocmenv("smoke", "--json", "--strict").succeeded()
    assert [cell["kernels"] for cell in run.cells.values()] == [1, 1]
    assert snapshot(shell.root) == before

    shell.write("src/a.hip", bare("*out = SIZE;", before=SOURCE))
    runs = [shell.rocmenv("smoke", "--json").succeeded() for _ in range(2)]
    assert [run.cells["code", "gfx942"]["cached"] for run in runs] == [False, True]
    shell.write("size.txt", "8")
    finding = shell.rocmenv("smoke", "--json").finding("compile-error")
    assert (finding["file"], finding["line"], finding["archs"]) == ("src/a.hip", 6, ["gfx942"])
    shell.write("Makefile", MAKEFILE.replace("-DFOR_AMD", ""))
    assert "not for AMD" in shell.rocmenv("smoke", "--json").json["findings"][0]["message"]


def test_a_script_that_names_the_compiler_by_its_path_is_recorded(shell):
    shell.write("a.cpp", bare("*out = N;"))
    shell.write("build.sh", f'"$ROCM_PATH/bin/hipcc" {FLAGS} -DN=1 a.cpp -o app && test -e app')
    shell.configure(rest=target(capture="sh build.sh"))
    assert shell.rocmenv("smoke", "--json", "--strict").succeeded().cells["code", "gfx1100"]["kernels"] == 1


MESON = f"""project('p', 'cpp')
flags = {[*BARE_FLAGS, "-DSIZE=4"]}
command = [find_program('hipcc'), flags, '-c', '@INPUT@', '-o', '@OUTPUT@']
own_rule = custom_target('a', input: 'a.hip', output: 'a.o', command: command)
static_library('p', 'b.cpp', own_rule, cpp_args: ['-x', 'hip', flags])
"""


def test_meson_is_recorded_with_its_own_rules_and_its_cxx(shell):
    shell.write("meson.build", MESON)
    shell.write("a.hip", bare("*out = SIZE;", "a"))
    shell.write("b.cpp", bare("*out = SIZE;", "b", before="#ifdef __gfx942__\n#error not this arch\n#endif"))
    shell.configure(
        ["gfx1100", "gfx942"], rest=target(capture="CXX=amdclang++ meson setup out && ninja -C out")
    )
    run = shell.rocmenv("smoke", "--json")
    assert run.statuses == {("code", "gfx1100"): "passed", ("code", "gfx942"): "failed"}
    assert (run.cells["code", "gfx1100"]["kernels"], run.finding("compile-error")["file"]) == (2, "b.cpp")
    assert not (shell.root / "out").exists()


def test_a_command_that_compiles_no_hip_or_fails_does_not_pass(shell):
    shell.write("host.c", "int main() {}")
    shell.configure(rest=target("host", capture="cc -c host.c") + target("broken", capture="exit 3"))
    run = shell.rocmenv("smoke", "--json")
    assert (run.codes, set(run.statuses.values())) == (["no-gpu-code", "command-failed"], {"failed"})


def test_a_compiler_of_another_machine_is_read_from_what_make_prints(shell):
    shell.write("a.cc", bare())
    shell.write("Makefile", f"a.o:\n\t/cluster/bin/mpicxx {FLAGS} -O2 $(MODE) -c a.cc -o a.o\n")
    shell.configure(rest=target(capture="make 'MODE=-x hip'") + target("host", capture="make"))
    run = shell.rocmenv("smoke", "--json")
    assert (run.cells["code", "gfx1100"]["kernels"], run.statuses["host", "gfx1100"]) == (1, "failed")
    failures = [each for each in run.json["findings"] if each["code"] == "command-failed"]
    assert ["/cluster/bin/mpicxx by its path" in each["fix"] for each in failures] == [True, True]
    assert "stopped part way" in run.finding("not-checked")["message"]


def test_a_program_that_the_build_lacks_is_named_with_its_package(shell):
    shell.write("Makefile", "a.o:\n\tmpicxx -c a.cc\n")
    shell.configure(rest=target(capture="make"))
    assert 'packages = ["openmpi"]' in shell.rocmenv("smoke", "--json").finding("command-failed")["fix"]


def test_the_flag_after_an_output_is_kept_and_linker_inputs_are_not(shell):
    shell.write("a.hip", bare("*out = A + B;"))
    shell.configure(rest=target(capture=f"hipcc {FLAGS} -o a.o -DA=1 -MD -MT a.o -DB=2 -L lib b.o -lm a.hip"))
    assert shell.rocmenv("smoke", "--json", "--strict").succeeded().cells["code", "gfx1100"]["kernels"] == 1


def test_a_goal_may_end_by_running_its_gpu_program_but_not_a_host_program_that_fails(shell):
    shell.write("a.hip", bare())
    shell.write("check.c", "int main() { return 1; }")
    shell.write("Makefile", f"run:\n\thipcc {FLAGS} a.hip -o app\n\t./app\nchecked: run check\n\t./check\n")
    shell.configure(rest=target("run", capture="make") + target("checked", capture="make checked"))
    assert shell.rocmenv("smoke", "--json", "--target", "run").succeeded().codes == []
    assert shell.rocmenv("smoke", "--json", "--target", "checked").codes == ["not-checked", "command-failed"]


def test_a_header_that_cmake_writes_in_its_build_folder_is_found(shell):
    lists = f"""cmake_minimum_required(VERSION 3.21)
project(p NONE)
file(WRITE ${{CMAKE_BINARY_DIR}}/include/size.h "#define SIZE 4")
separate_arguments(flags UNIX_COMMAND "{FLAGS} -I${{CMAKE_BINARY_DIR}}/include")
add_custom_target(a ALL hipcc ${{flags}} -c ${{CMAKE_SOURCE_DIR}}/a.hip)
"""
    shell.write("CMakeLists.txt", lists)
    shell.write("a.hip", bare("*out = SIZE;", before="#include <size.h>"))
    shell.configure(rest=target(capture="cmake -B out -G Ninja && cmake --build out"))
    assert shell.rocmenv("smoke", "--json", "--strict").succeeded().cells["code", "gfx1100"]["kernels"] == 1


def test_a_source_whose_dependencies_cannot_be_listed_is_still_compiled_and_fails(shell):
    shell.write("good.hip", bare())
    shell.write("bad.hip", bare(before="#error too old"))
    recipe = f"hipcc {FLAGS} -M $< -o $*.d && hipcc {FLAGS} -c $<"
    shell.write("Makefile", f"all: good.o bad.o\n%.o: %.hip\n\t{recipe}\n")
    shell.configure(rest=target(capture="make"))
    run = shell.rocmenv("smoke", "--json")
    assert (run.status, run.codes, run.finding("compile-error")["file"]) == (1, ["compile-error"], "bad.hip")


def test_a_generated_source_that_make_deletes_is_still_built(shell):
    chain = f"all: k.o\n%.o: %.hip\n\thipcc {FLAGS} -c $<\n%.hip: %.cu\n\tcp $< $@\n"
    shell.write("Makefile", chain)
    shell.write("k.cu", bare())
    shell.configure(["gfx942"], rest=target(capture="make"))
    assert shell.rocmenv("smoke", "--json").succeeded().cells["code", "gfx942"]["kernels"] == 1
    shell.write("k.cu", bare("absent();"))
    assert shell.rocmenv("smoke", "--json").codes == ["compile-error"]


@pytest.mark.parametrize("after", ["rm tmp.hip", "true"])
def test_each_source_that_is_generated_under_one_name_is_built(shell, after):
    rule = f"%.o: %.cu\n\tcp $< tmp.hip; hipcc {FLAGS} -c tmp.hip -o $@; {after}\n"
    shell.write("Makefile", "all: a.o b.o c.o\n" + rule)
    for name in "abc":
        shell.write(f"{name}.cu", bare(before=f"#error in {name}"))
    shell.configure(["gfx942"], rest=target(capture="make"))
    findings = shell.rocmenv("smoke", "--json").json["findings"]
    assert sorted(finding["message"][:4] for finding in findings) == ["in a", "in b", "in c"]


def test_an_edit_to_make_inc_is_seen(shell):
    shell.write("Makefile", f"include make.inc\nk.o: k.hip\n\thipcc {FLAGS} $(MORE) -c $<\n")
    shell.write("make.inc", "MORE =\n")
    shell.write("k.hip", bare(before="#ifdef BAD\n#error bad\n#endif"))
    shell.configure(["gfx942"], rest=target(capture="make"))
    shell.rocmenv("smoke").succeeded()
    shell.write("make.inc", "MORE = -DBAD\n")
    assert shell.rocmenv("smoke", "--json").codes == ["compile-error"]


def test_a_generator_that_hipcc_builds_is_really_run(shell):
    rules = f"k.o: k.hip size.h\n\thipcc {FLAGS} -c $<\nsize.h: gen.cpp\n\thipcc $< -o gen\n\t./gen >$@\n"
    shell.write("Makefile", rules)
    shell.write("gen.cpp", '#include <stdio.h>\nint main() { puts("#define SIZE 4"); }\n')
    shell.write("k.hip", bare("*out = SIZE;", before='#include "size.h"'))
    shell.configure(["gfx942"], rest=target(capture="make"))
    assert shell.rocmenv("smoke", "--json").succeeded().codes == []


def test_a_build_may_ask_git_and_the_index_of_a_hook_is_left_alone(shell):
    shell.write("a.hip", bare())
    command = f"git describe --always && hipcc {FLAGS} -c $(git ls-files '*.hip') && git reset -q"
    shell.configure(["gfx942"], rest=target(capture=command))
    assert shell.rocmenv("smoke", "--json").statuses == {("code", "gfx942"): "failed"}
    shell.commit()
    shell.write("b.hip", bare(name="b"))
    assert shell.rocmenv("smoke", "--json").finding("not-checked")["file"] == "b.hip"
    shell.run("git", "add", "b.hip").succeeded()
    index = shell.root / ".git/index"
    before = index.read_bytes()
    run = shell.rocmenv("smoke", "--json", env={"GIT_INDEX_FILE": str(index)}).succeeded()
    assert (run.cells["code", "gfx942"]["kernels"], index.read_bytes()) == (2, before)


def test_a_compile_has_the_flags_of_its_environment(shell):
    shell.write("inc/n.h", "#ifdef FAST\n#error not ported\n#endif\n")
    shell.write("a.hip", bare(before="#include <n.h>"))
    shell.write("Makefile", f"export CPATH := $(CURDIR)/inc\nall:\n\thipcc {FLAGS} -c a.hip\n")
    shell.configure(rest=target(capture="make"))
    shell.rocmenv("smoke").succeeded()
    run = shell.rocmenv("smoke", "--json", env={"HIPCC_COMPILE_FLAGS_APPEND": "-DFAST"})
    assert run.finding("compile-error")["message"] == "not ported"


def test_a_revision_generates_its_own_header_though_todays_is_up_to_date(shell):
    makefile = f"a.o: a.hip n.h\n\thipcc {FLAGS} -c a.hip\nn.h: one.in\n\tcp $< $@\n"
    files = {"Makefile": makefile, "one.in": "#define N 1", "two.in": "#define N absent"}
    for name, text in (files | {".gitignore": "n.h\n*.o\n"}).items():
        shell.write(name, text)
    shell.write("a.hip", bare("*out = N;", before='#include "n.h"'))
    shell.configure(rest=target(capture="make"))
    shell.commit()
    shell.write("Makefile", makefile.replace("one.in", "two.in"))
    assert shell.run("make").status != 0
    assert [shell.rocmenv(*words).status for words in (["diff"], ["smoke", "--changed"])] == [1, 1]
