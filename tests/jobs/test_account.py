"""Exit 0 needs every GPU source checked or excluded, and "identical" needs all of it compared."""

import json

import pytest

from tests.support.overlays import fill
from tests.support.sources import BARE_FLAGS, CMAKE_LISTS, MINI_HIP, bare, bare_target, target

HIPCC = " ".join(["hipcc", *BARE_FLAGS])
MATRIX = """typedef float V __attribute__((ext_vector_type(4)));
__global__ void product(V* out) { *out = __builtin_amdgcn_mfma_f32_16x16x4f32(1, 2, *out, 0, 0, 0); }
"""
PLAIN = "__global__ void plain(int* out) { *out = 1; }\n"


def smoke(project, *words):
    return project.rocmenv("smoke", "--json", *words)


def diff(project):
    return project.rocmenv("diff", "--json")


def verdicts(run):
    return {each["arch"]: each["verdict"] for each in run.json["archs"]}


def committed(shell, files, rest=None, archs=("gfx942",)):
    fill(shell.root, files)
    shell.configure(archs, rest=rest or bare_target())
    shell.commit()


def edit(project, name, old, new):
    text = (project.root / name).read_text()
    assert old in text
    project.write(name, text.replace(old, new))


@pytest.mark.parametrize(
    ("name", "is_counted"),
    [
        ("more/k.hip", True),
        ("more/k.cu", True),
        ("more/k.cpp", True),
        ("third_party/k.hip", False),
        ("ignored/k.hip", False),
    ],
)
def test_a_source_in_no_target_fails_until_it_is_excluded(shell, name, is_counted):
    committed(shell, {"a.hip": bare(), ".gitignore": "ignored\n", "host.cpp": "int main() {}"})
    shell.write(name, PLAIN)
    runs = [smoke(shell), smoke(shell, "--changed", "HEAD"), diff(shell)]
    assert [run.status for run in runs] == [int(is_counted)] * 3
    if is_counted:
        assert runs[0].finding("not-checked")["file"] == name
        assert verdicts(runs[2]) == {"gfx942": "unchecked"}
        for asked in (["a.hip"], ["--target", "code"]):
            smoke(shell, *asked).succeeded()
        line = runs[0].finding("not-checked")["fix"].rpartition(": ")[2]
        shell.configure(["gfx942"], rest=f"{line}\n{bare_target()}")
        last = shell.rocmenv("smoke").succeeded().stdout.splitlines()[-1]
        assert "Built 1 of 2 files (1 kernel) for 1 arch; rocmenv.toml excludes 1" in last


def test_an_included_source_counts_only_where_it_is_really_included(shell):
    fill(shell.root, {"a.hip": bare(before='#ifdef PART\n#include "parts/b.hip"\n#endif'), "parts/b.hip": ""})
    for flags, codes in ((["-DPART"], []), ([], ["not-checked"])):
        shell.configure(rest=bare_target(flags=flags))
        assert smoke(shell).codes == codes


def test_the_probes_do_not_stand_in_for_the_project(shell):
    shell.configure()
    smoke(shell).succeeded()
    shell.write("a.hip", bare())
    assert (smoke(shell).status, smoke(shell, "--probes").status) == (1, 0)


def test_a_project_with_nothing_left_to_build_does_not_pass(shell):
    shell.write("a.hip", bare())
    shell.configure(rest='exclude = ["a.hip"]\n')
    assert smoke(shell).finding("not-checked")["file"] == "a.hip"


def test_a_build_that_stops_part_way_does_not_pass(shell):
    fill(shell.root, {"a.hip": bare(), "Makefile": f"all: a.o b.o\n%.o: %.hip\n\t{HIPCC} -c $<\n"})
    shell.configure(rest=target(capture="make"))
    assert "stopped part way" in smoke(shell).finding("not-checked")["message"]
    shell.write("b.hip", bare(name="b"))
    smoke(shell).succeeded()


def test_each_arch_is_judged_with_its_own_flags(shell):
    rule = "ifeq ($(GPU),gfx942)\nMORE = -DWIDE\nendif\n"
    rule += f"all:\n\t{HIPCC} --offload-arch=$(GPU) $(MORE) -c a.hip\n"
    fill(shell.root, {"Makefile": rule, "a.hip": bare(before="#ifdef WIDE\n#error wide\n#endif")})
    shell.rocmenv("init", "--arch", "gfx1100,gfx942").succeeded()
    assert list(smoke(shell).statuses.values()) == ["passed", "failed"]


@pytest.mark.parametrize("is_used", [True, False])
def test_an_arch_option_with_no_effect_is_reported(shell, is_used):
    option = 'set(P_ARCHS "" CACHE STRING "")\n'
    use = "set_property(TARGET code PROPERTY HIP_ARCHITECTURES ${P_ARCHS})\n" if is_used else ""
    fill(shell.root, {"CMakeLists.txt": CMAKE_LISTS + option + use, "a.hip": bare()})
    shell.configure(rest=target(cmake=".", cmake_args=["-DP_ARCHS={arch}"]))
    assert smoke(shell).codes == ([] if is_used else ["wrong-arch"])


def test_a_new_arch_is_built_and_is_not_identical(shell):
    committed(shell, {"a.hip": MINI_HIP + MATRIX})
    for arch, verdict in (("gfx90a", "changed"), ("gfx1100", "regressed")):
        shell.configure(["gfx942", arch], rest=bare_target())
        run = diff(shell)
        assert verdicts(run) == {"gfx942": "identical", arch: verdict}
        assert run.status == smoke(shell, "--changed", "HEAD").status == int(verdict == "regressed")


def test_a_lost_or_tightened_expectation_fails_the_change(shell):
    committed(shell, {"a.hip": bare()}, bare_target(expect={"fill": {"max_vgprs": 64}}))
    for name, old, new in (("a.hip", "void fill", "void renamed"), ("rocmenv.toml", "= 64", "= 1")):
        edit(shell, name, old, new)
        assert [run.status for run in (smoke(shell), smoke(shell, "--changed", "HEAD"), diff(shell))] == [
            1
        ] * 3
        edit(shell, name, new, old)
        diff(shell).succeeded()


def test_a_link_error_fails_the_change(shell):
    lists = (
        CMAKE_LISTS.replace("HIP)", "CXX HIP)")
        + "add_executable(app main.cpp)\ntarget_link_libraries(app code)\n"
    )
    files = {"CMakeLists.txt": lists, "main.cpp": "int start(); int main() { return start(); }"}
    files["a.hip"] = bare() + "int start() { return 0; }\n"
    committed(shell, files, target(cmake=".", cmake_targets=["app"]))
    edit(shell, "a.hip", "return 0", "return 1")
    diff(shell).succeeded()
    edit(shell, "a.hip", "start", "begin")
    assert [run.status for run in (smoke(shell, "--changed", "HEAD"), diff(shell))] == [1, 1]


def test_a_kernel_is_followed_across_a_new_parameter_and_when_it_is_removed(shell):
    committed(shell, {"a.hip": MINI_HIP + MATRIX + PLAIN, ".gitignore": "local.h\n"})
    edit(shell, "a.hip", "V* out", "V* out, int")
    assert diff(shell).succeeded().codes == []
    shell.write("a.hip", MINI_HIP + PLAIN + PLAIN.replace("plain(int* out", "product(int* out, int"))
    assert diff(shell).finding("matrix-lost")["severity"] == "error"
    shell.write("a.hip", MINI_HIP + PLAIN)
    assert diff(shell).succeeded().finding("matrix-lost")["severity"] == "warning"


def test_a_revision_sees_ignored_files_and_a_damaged_cache_is_a_miss(shell):
    committed(
        shell, {"a.hip": '#include "local.h"\n' + MATRIX, "local.h": MINI_HIP, ".gitignore": "local.h\n"}
    )
    edit(shell, "a.hip", "__builtin_amdgcn_mfma_f32_16x16x4f32(1, 2, *out, 0, 0, 0)", "*out * 2")
    for _ in range(2):
        assert (diff(shell).status, diff(shell).codes) == (1, ["matrix-lost"])
        for path in (path for name in ("results", "work") for path in (shell.cache / name).rglob("*")):
            if path.is_file() and not path.is_symlink():
                path.write_bytes(b"")


def test_a_changed_template_that_only_a_headers_target_has_is_unchecked(shell):
    header = MINI_HIP + "template <int N> __global__ void fill(int* out) { *out = N; }\n"
    committed(shell, {"k.hpp": header}, target(headers=["k.hpp"], flags=BARE_FLAGS))
    edit(shell, "k.hpp", "= N", "= N + 1")
    run = diff(shell)
    assert (run.status, verdicts(run)) == (1, {"gfx942": "unchecked"})


def test_a_custom_command_of_cmakes_is_not_called_identical(shell):
    own = f"add_custom_command(OUTPUT own.o COMMAND {HIPCC} -c ${{CMAKE_SOURCE_DIR}}/own/b.hip -o own.o)\n"
    files = {"CMakeLists.txt": f"{CMAKE_LISTS}{own}add_custom_target(own ALL DEPENDS own.o)\n"}
    committed(shell, files | {"a.hip": bare(), "own/b.hip": bare(name="b")}, target(cmake="."))
    edit(shell, "own/b.hip", "= 1", "= 2")
    assert (diff(shell).status, diff(shell).json["identical"]) == (1, [])


def test_an_ignored_compile_commands_cannot_speak_for_a_changed_build(shell):
    entry = {"directory": str(shell.root), "file": "a.hip", "command": f"{HIPCC} -DN=1 -c a.hip"}
    files = {"a.hip": bare("*out = N;"), "CMakeLists.txt": "# N=1", ".gitignore": "build\n"}
    committed(
        shell, files | {"build/compile_commands.json": json.dumps([entry])}, target(compile_commands="build")
    )
    shell.write("a.hip", "// A comment.\n" + files["a.hip"])
    assert verdicts(diff(shell)) == {"gfx942": "identical"}
    for name in ("CMakeLists.txt", "build/compile_commands.json"):
        edit(shell, name, "N=1", "N=2")
    assert verdicts(diff(shell)) == {"gfx942": "unchecked"}


def test_a_command_that_builds_beside_the_project_is_compared(shell):
    shell.env["HOME"] = str(shell.root.parent)
    command = f"mkdir -p ../out && {HIPCC} --offload-arch={{arch}} -c a.hip -o ../out/a.o"
    committed(shell, {"a.hip": bare()}, target(command=command, artifacts=["../out/a.o"]))
    edit(shell, "a.hip", "= 1", "= 2")
    assert verdicts(diff(shell)) == {"gfx942": "changed"}
    assert not (shell.root.parent / "out").exists()


def test_a_build_that_asks_git_for_its_top_folder_is_not_spoilt_by_diff(shell):
    files = {"include/n.h": "#define N 1", "a.hip": bare("*out = N;", before="#include <n.h>")}
    committed(shell, files, target(capture=f"{HIPCC} -I$(git rev-parse --show-toplevel)/include -c a.hip"))
    shell.write("include/n.h", "#define N 2")
    assert verdicts(diff(shell)) == {"gfx942": "changed"}
    smoke(shell).succeeded()


def test_identical_names_the_host_code_that_changed(shell):
    launch = "void start(int* out) { plain<<<1, 64>>>(out); }\n"
    committed(shell, {"a.hip": MINI_HIP + PLAIN + launch, "main.cpp": "int main() {}"})
    edit(shell, "a.hip", "void start", "// Starts it.\nvoid start")
    assert diff(shell).json["host_changed"] == []
    edit(shell, "a.hip", "1, 64", "1, 2048")
    edit(shell, "main.cpp", "{}", "{ return 1; }")
    run = diff(shell)
    assert (run.json["identical"], run.json["host_changed"]) == (["gfx942"], ["a.hip", "main.cpp"])
    printed = shell.rocmenv("diff", "--markdown", "../table.md").stdout
    for said in (printed, (shell.root.parent / "table.md").read_text()):
        assert all(word in said for word in ("ost code", "a.hip", "main.cpp"))
