"""`run` on a sources target, whose files become programs."""

import pytest

from tests.support.pretend_gpus import prefix
from tests.support.sources import BARE_FLAGS, MINI_HIP, target

ARCH = "gfx1030"
KERNEL = MINI_HIP + "__global__ void fill(int* out) { *out = 1; }\n"


@pytest.fixture
def smoke(shell, pretend):
    def run(command=True, flags=()):
        code = target(sources=["*.hip"], flags=[*BARE_FLAGS, *flags], run=command)
        shell.configure([ARCH], rest=f'[runners]\n{ARCH} = "{prefix(pretend, ARCH)}"\n{code}')
        return shell.rocmenv("smoke", "--run", "--json")

    return run


def test_the_programs_status_is_the_verdict_and_an_edited_header_counts(shell, smoke):
    shell.write("kernel.hip", KERNEL + '#include "status.h"\nint status() { return STATUS; }')
    shell.write("check.hip", "int status();\nint main() { return status(); }")
    shell.write("status.h", "#define STATUS 0")
    assert smoke().succeeded().statuses["code (run)", ARCH] == "passed"
    shell.write("status.h", "#define STATUS 3")
    finding = smoke().finding("run-failed")
    assert finding["message"] == "the run command of code exited with status 3"
    assert shell.run("sh", "-c", finding["rerun"]).status == 3


def test_each_main_is_a_program_and_takes_arguments(shell, smoke):
    shell.write("kernel.hip", KERNEL + "int wanted() { return 2; }")
    shell.write("good.hip", "int wanted();\nint main(int count, char**) { return count != wanted(); }")
    shell.write("bad one.hip", "int wanted();\nint main(int count, char**) { return count == wanted(); }")
    finding = smoke("{program} --size=4").finding("run-failed")
    assert finding["message"] == "the run command of code for bad one.hip exited with status 1"


def test_relocatable_code_is_linked_for_the_gpu_too(shell, smoke):
    shell.write("one.hip", MINI_HIP + "__device__ int one() { return 1; }")
    main = "__device__ int one();\n__global__ void fill(int* out) { *out = one(); }\nint main() {}"
    shell.write("check.hip", MINI_HIP + main)
    assert smoke(flags=["-fgpu-rdc"]).succeeded().statuses["code (run)", ARCH] == "passed"


def test_sources_with_no_main_fail_only_if_a_program_is_asked_for(shell, smoke):
    shell.write("kernel.hip", KERNEL)
    assert "none of its sources has a main" in smoke().finding("target-invalid")["message"]
    assert smoke("echo ${program}").succeeded().statuses["code (run)", ARCH] == "passed"


def test_a_link_that_fails_names_the_symbol(shell, smoke):
    shell.write("check.hip", KERNEL + "int absent();\nint main() { return absent(); }")
    run = smoke()
    assert [run.statuses[name, ARCH] for name in ("code", "code (run)")] == ["passed", "failed"]
    assert "absent" in run.json["findings"][0]["message"]
