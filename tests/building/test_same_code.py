"""A device pass is stopped where the optimiser has seen its input, and nothing that is reported is stale."""

import time

import pytest

from rocmenv.building import build_run
from rocmenv.building.cache import same_code
from rocmenv.kinds.planner import BuildRequest, Planner
from rocmenv.project import config
from rocmenv.project.sandbox.tree import Tree
from rocmenv.toolchain import rocm_shell
from tests.support.sources import MINI_HIP, bare_target

# Small for the front end, and a second or so for the rest.
HEADER = f"""{MINI_HIP}
__device__ inline int slow(int* v) {{
  int x = 0;
#pragma unroll
  for (int i = 0; i < 900; i++) x = x * v[i] + (x >> 3) + STEP;
  asm volatile("s_nop 1");
  return x;
}}
__device__ inline void noisy() {{ int unused; }}
"""
SOURCE = """#include "common.h"
__global__ void real(int* v) { *v = slow(v); BODY }
__global__ void hollow(int* v) {}
"""
NOT_UNROLLED = "\n#pragma clang loop vectorize(enable)\nfor (int i = 0; v[i]; i++) v[i + 1] += v[i];"


@pytest.fixture
def build(shell, monkeypatch):
    """build(header, ...): whether the compile was stopped. Its result is held to a plain compile's."""
    monkeypatch.setenv("XDG_CACHE_HOME", shell.env["XDG_CACHE_HOME"])
    monkeypatch.chdir(shell.root)
    toolchain = rocm_shell.of_environment(shell.env, "a test")
    stopped, complete = [], same_code.Watch.complete
    monkeypatch.setattr(
        same_code.Watch, "complete", lambda *given: stopped.append(complete(*given)) or stopped[-1]
    )

    def result(**options):
        request = BuildRequest(config.load(shell.root / "rocmenv.toml").targets[0], ["gfx942"])
        (cell,) = build_run.use(
            toolchain,
            build_run.Options(**options),
            lambda run: Planner(run, Tree.of(shell.root)).build([request]),
        )
        findings = sorted((f.code, f.file, f.line or 0, f.message) for f in cell.findings)
        return cell.status, findings, sorted((b.kernel.symbol, b.kernel.fingerprint) for b in cell.code)

    def run(before="", body="", flags=("-DSTEP=1",)):
        shell.write("common.h", before + HEADER)
        shell.write("a.hip", before.count("\n") * "\n" + SOURCE.replace("BODY", body))
        shell.configure(["gfx942"], rest=bare_target(flags=["-Wunused-variable", *flags]))
        time.sleep(0.02)
        stopped.clear()
        run.result = result()
        assert run.result == result(reuse=False, shortcuts=False)
        return any(stopped)

    return run


def test_an_edit_that_leaves_the_code_alone_stops_the_compile_and_moves_the_findings(build):
    assert not build()
    assert [finding[:3] for finding in build.result[1]] == [
        ("compiler-warning", "common.h", 15),
        ("empty-kernel", "a.hip", 3),
    ]
    assert build("// A new first line.\n")
    assert [finding[2] for finding in build.result[1]] == [16, 4]
    assert build("inline __attribute__((device)) int helper(int x) { return x + 1; }\n")
    assert build(flags=["-DSTEP=1", "-DUNUSED", "-Ielsewhere"])


@pytest.mark.parametrize(
    "change",
    [
        {"flags": ["-DSTEP=2"]},
        {"flags": ["-DSTEP=1", "-mllvm", "-enable-misched=0"]},
        {"before": "#error now\n"},
    ],
)
def test_what_can_change_the_code_or_the_verdict_is_compiled_to_the_end(build, change):
    build()
    first = build.result
    assert not build(**change)
    assert build.result != first


def test_code_that_holds_its_line_is_compiled_again_when_it_moves(build):
    build(body="v[1] = __LINE__;")
    assert not build("\n", body="v[1] = __LINE__;")


def test_a_warning_of_the_back_end_gets_its_new_line_and_is_not_lost_to_a_pragma(build):
    assert not build('#pragma clang diagnostic ignored "-Wpass-failed"\n', body=NOT_UNROLLED)
    for before in ("\n", "\n\n"):
        assert not build(before, body=NOT_UNROLLED)
        assert any("loop not vectorized" in message for *_, message in build.result[1])


def test_with_werror_a_pragma_that_a_macro_holds_cannot_be_dropped_unseen(build):
    macro = '#define QUIET _Pragma("clang diagnostic ignored \\"-Wpass-failed\\"")\n'
    flags = ["-DSTEP=1", "-Werror", "-Wno-unused-variable"]
    for use, code in (("QUIET\n", "empty-kernel"), ("\n", "compile-error")):
        assert not build(macro + use, body=NOT_UNROLLED, flags=flags)
        assert [finding[0] for finding in build.result[1]] == [code]


def test_a_file_that_the_assembler_reads_is_read_again(shell, build):
    for words in (1, 2):
        shell.write("words.bin", b"\0\0\x80\xbf" * words)
        assert not build(body=r'asm volatile(".incbin \"words.bin\"");')
