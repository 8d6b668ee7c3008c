"""What `init` does with the HIP sources that no build compiles."""

import tomllib

import pytest

from tests.jobs.init.test_trial import FLAGS, tried
from tests.support.overlays import fill
from tests.support.sources import KERNEL, bare

RULE = f"k.o: k.hip\n\thipcc {FLAGS} -c $<\n"
STOPPED = RULE.replace("\t", "\tabsent-tool\n\t")


def left_out(project):
    run = project.rocmenv("init", "--arch", "gfx1100").succeeded()
    return [
        line.removeprefix("left out: ") for line in run.stdout.splitlines() if line.startswith("left out")
    ]


def excluded(project):
    """Each line of the config's `exclude`."""
    return [
        line.strip() for line in (project.root / "rocmenv.toml").read_text().splitlines() if "# init:" in line
    ]


def test_sources_beside_a_build_get_a_target_and_their_faults_show(shell):
    files = {"a/Makefile": RULE, "a/k.hip": bare(), "b/k.hip": KERNEL}
    fill(shell.root, files | {"b/wrong.hip": KERNEL + "int longer = absent;\n"})
    _, config = tried(shell)
    assert [each.get("capture") or each["sources"] for each in config["target"]] == ["make -C a", ["b/*.hip"]]
    assert shell.rocmenv("smoke", "--json").finding("compile-error")["file"] == "b/wrong.hip"


def test_no_source_is_excluded_because_it_fails_to_compile(shell):
    both = f"{KERNEL}#include <cuda_fp16.h>\n"
    fill(shell.root, {"k.hip": KERNEL, "a.hip": f'#include "made.h"\n{KERNEL}', "both.hip": both})
    assert left_out(shell) == []
    assert shell.rocmenv("smoke", "--json").json["coverage"]["failed"] == ["a.hip", "both.hip"]


def test_code_for_nvidia_is_excluded_and_a_new_hip_source_beside_it_is_not(shell):
    cuda = "#include <cuda_runtime.h>\n__global__ void k() {}\n"
    fill(shell.root, {"Makefile": RULE, "k.hip": bare(), "cuda/a.cu": cuda, "cuda/b.cu": cuda})
    run, _ = tried(shell)
    assert excluded(shell) == ['"cuda/*.cu", # init: not meant for AMD']
    assert "excludes 2 of the project's 3 GPU sources" in run.finding("not-checked")["message"]
    shell.rocmenv("smoke").succeeded()
    shell.write("cuda/port.hip", bare())
    assert shell.rocmenv("smoke", "--json").finding("not-checked")["file"] == "cuda/port.hip"


def test_a_project_whose_only_build_cannot_be_run_does_not_pass(shell):
    fill(shell.root, {"Makefile": STOPPED, "k.hip": KERNEL + "int size = SIZE;\n"})
    build, source = left_out(shell)
    assert ("absent-tool" in build, source) == (
        True,
        "k.hip (init could not run the build in the top folder)",
    )
    assert (excluded(shell), shell.rocmenv("smoke", "--json").codes) == ([], ["not-checked"])


def test_a_source_that_a_script_builds_is_not_blamed_and_is_excluded(shell):
    script = "hipcc -DSIZE=4 k.hip\n"
    fill(shell.root, {"a/build.sh": script, "a/k.hip": KERNEL + "int size = SIZE;\n", "a/free.hip": KERNEL})
    assert left_out(shell) == ["a/k.hip (init does not run a/build.sh)"]
    assert shell.rocmenv("smoke", "--json").succeeded().json["coverage"]["excluded"] == ["a/k.hip"]


@pytest.mark.parametrize(
    ("name", "text"),
    [("meson.build", "executable('k', 'k.hip', cpp_args: '-DSIZE=4')"), ("Makefile.am", "k_SOURCES = k.hip")],
)
def test_a_source_that_needs_a_build_that_is_not_tried_gets_no_target(shell, name, text):
    fill(shell.root, {name: text, "k.hip": KERNEL + "int size = SIZE;\n"})
    assert left_out(shell) == [f"k.hip (init does not run {name})"]
    assert "target" not in tomllib.loads((shell.root / "rocmenv.toml").read_text())


def test_a_build_that_names_a_longer_file_name_hides_no_fault(shell):
    fill(shell.root, {"meson.build": "'block.hip'", "block.hip": KERNEL, "k.hip": KERNEL + "int a = absent;"})
    assert left_out(shell) == ["block.hip (init does not run meson.build)"]
    assert shell.rocmenv("smoke", "--json").finding("compile-error")["file"] == "k.hip"


def test_a_script_that_only_sets_the_compiler_hides_no_fault(shell):
    fill(
        shell.root,
        {"env.sh": "export CXX=hipcc\n", "k.hip": KERNEL, "wrong.hip": KERNEL + "int a = absent;\n"},
    )
    assert left_out(shell) == []
    assert shell.rocmenv("smoke", "--json").finding("compile-error")["file"] == "wrong.hip"


def test_kernels_that_a_build_passes_over_are_named(shell):
    files = {"Makefile": RULE, "k.hip": bare(before='#include "part.hip"'), "part.hip": ""}
    fill(shell.root, files | {"tests/a.hip": KERNEL, "tests/b.hip": KERNEL, "text.hip": "// __global__\n"})
    assert left_out(shell) == [
        "tests/a.hip and 2 more GPU sources (no build that init could run compiles it)"
    ]


def test_a_folder_with_the_name_of_the_project_gets_another_target_name(shell):
    fill(shell.root, {"project/Makefile": RULE, "project/k.hip": bare(), "k.hip": KERNEL})
    tried(shell)
    assert shell.rocmenv("smoke", "--json").succeeded().statuses == {
        ("project", "gfx1100"): "passed",
        ("project-2", "gfx1100"): "passed",
    }


def test_a_failed_build_is_named_beside_triton_kernels(shell):
    kernel = "import triton\n@triton.jit\ndef k(x):\n    pass\ndef run(x):\n    k[(1,)](x)\n"
    fill(shell.root, {"Makefile": STOPPED, "k.hip": '#include "made.h"\n', "ops.py": kernel})
    assert "absent-tool" in left_out(shell)[0]


def test_an_error_directive_is_a_fault_and_no_missing_header(shell):
    fill(shell.root, {"k.hip": f"{KERNEL}#error write the launch\n"})
    assert left_out(shell) == []
    assert shell.rocmenv("smoke", "--json").finding("compile-error")["message"] == "write the launch"


def test_a_build_that_gives_hipcc_the_flags_of_nvcc_is_named(shell):
    fill(shell.root, {"Makefile": RULE.replace("hipcc", "hipcc -arch sm_70"), "k.hip": KERNEL})
    assert "1 HIP compile, but with nvcc's -arch sm_70" in left_out(shell)[0]
    assert shell.rocmenv("smoke", "--json").codes == ["not-checked"]


def test_a_build_that_lacks_a_file_is_not_given_the_words_of_a_later_step(shell):
    makefile = "all: a.o later\na.o: absent.hip\n\thipcc -c $<\nlater:\n\ttrue\n"
    fill(shell.root, {"a/Makefile": makefile, "k.hip": KERNEL})
    [build] = left_out(shell)
    assert "No rule to make target 'absent.hip'" in build


def test_beside_a_build_a_source_that_only_launches_is_named(shell):
    launcher = '#include "kernel.h"\nvoid run() { hipLaunchKernelGGL(k, 1, 1, 0, 0, nullptr); }\n'
    header = "#include <hip/hip_runtime.h>\n__global__ void k(int *out) { *out = 1; }\n"
    fill(shell.root, {"Makefile": RULE, "k.hip": bare(), "kernel.h": header, "build.sh": "hipcc library.cpp"})
    fill(shell.root, {"library.cpp": launcher, "other.hip": launcher})
    assert left_out(shell) == [
        "library.cpp (init does not run build.sh)",
        "other.hip (no build that init could run compiles it)",
    ]


def test_the_config_keeps_what_was_left_out_but_not_what_a_build_printed(shell):
    files = {"a/Makefile": RULE, "a/k.hip": bare(), "b/Makefile": f"$(error see /home/me)\n{RULE}"}
    fill(shell.root, files | {"b/k.hip": f"#include <absent.h>\n{KERNEL}"})
    assert any("/home/me" in note for note in left_out(shell))
    assert excluded(shell) == ['"b/k.hip", # init: init could not run the build in b']
    assert "/home/me" not in (shell.root / "rocmenv.toml").read_text()


def test_the_name_of_a_file_that_is_left_out_stays_text(shell):
    name = 'b"\x01\ncuda_compat = true\n#/k[1]*.hip'
    fill(shell.root, {"a/Makefile": RULE, "a/k.hip": bare(), name: KERNEL})
    shell.write(name.replace("k[1]*.hip", "meson.build"), "'*.hip'")
    _, config = tried(shell)
    assert (config["target"], "cuda_compat" in config) == ([{"name": "a", "capture": "make -C a"}], False)
    assert shell.rocmenv("smoke", "--json").succeeded().json["coverage"]["excluded"] == [name]


def test_a_config_that_covers_everything_has_no_such_list(shell):
    fill(shell.root, {"Makefile": RULE, "k.hip": bare()})
    assert left_out(shell) == []
    assert "exclude" not in (shell.root / "rocmenv.toml").read_text()
