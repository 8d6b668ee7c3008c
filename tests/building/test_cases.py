"""Each kind of fault, through the real compiler."""

import shutil
from pathlib import Path

import pytest

from tests.support.project import CASES
from tests.support.sources import KERNEL, bare, bare_target, target

ARCHS = ["gfx1100", "gfx1200", "gfx942", "gfx950"]
VERDICTS = {
    "arch_gated_include.hip": ("component-missing", ["gfx1200"]),
    "empty_kernel.hip": ("empty-kernel", ARCHS),
    "ptx_float.hip": ("ptx-asm", ARCHS),
    "ptx_integer.hip": ("ptx-asm", ARCHS),
    "ptx_guarded.hip": (None, []),
    "lds_96k.hip": ("lds-overflow", ARCHS[:3]),
    "wmma_gfx11.hip": ("builtin-arch", ARCHS[1:]),
    "mask_32bit.hip": ("warp-mask", ARCHS),
    "warpsize_constant.hip": ("wave-size", ARCHS),
    "cuda_constants.hip": ("cuda-header", ARCHS),
}


def verdicts(run):
    return [
        (f["code"], f["file"], f["line"], f["archs"], f["message"]) for f in run.json["findings"]
    ], run.statuses


@pytest.mark.slow
def test_the_verdicts_hold_with_and_without_shortcuts_and_from_the_cache(shell):
    shutil.copytree(CASES / "sources", shell.root, dirs_exist_ok=True)
    arguments = ["smoke", *VERDICTS, "--arch", ",".join(ARCHS), "--json"]
    run = shell.rocmenv(*arguments)
    assert run.status == 1
    for name, (code, failing) in VERDICTS.items():
        assert [arch for arch in ARCHS if run.statuses[name, arch] == "failed"] == failing, name
        found = [finding for finding in run.json["findings"] if finding["file"] == name]
        assert {finding["code"] for finding in found} == {code} - {None}, name
        assert sorted(arch for finding in found for arch in finding["archs"]) == sorted(failing), name
        assert all(f["fix"] and f["rerun"] and Path(f["log"]).is_file() for f in found), name
    assert verdicts(shell.rocmenv(*arguments)) == verdicts(run)

    plain = shell.rocmenv("smoke", *VERDICTS, "--arch", "gfx1200", "--json", "--no-cache", "--no-shortcuts")
    assert verdicts(plain) == verdicts(shell.rocmenv("smoke", *VERDICTS, "--arch", "gfx1200", "--json"))


def test_what_precedes_the_hip_include_is_not_precompiled_away(shell):
    before = "#define HIP_INCLUDE_HIP_HIP_RUNTIME_H\n"  # Its include guard.
    shell.write("plain.hip", KERNEL)
    shell.write("preceded.hip", before + KERNEL)
    run = shell.rocmenv("smoke", "plain.hip", "preceded.hip", "--json")
    assert run.statuses == {("plain.hip", "gfx1100"): "passed", ("preceded.hip", "gfx1100"): "failed"}


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("__attribute__((device)) int elsewhere();", "*out = elsewhere();"),
        ("__attribute__((device)) int here;", 'asm volatile("s_mov_b32 s0, here@abs32@lo"); *out = here;'),
    ],
    ids=["undefined symbol", "absolute address"],
)
def test_what_only_the_linker_refuses_fails_all_the_same(shell, before, body):
    shell.write("a.hip", bare(body, before=before))
    shell.configure(rest=bare_target())
    run = shell.rocmenv("smoke", "--json")
    assert run.status == 1
    assert "lld" in Path(run.json["findings"][0]["log"]).read_text()


def test_the_rerun_command_fails_the_same_way_outside_the_shell(shell):
    shell.write("it's $(x).hip", bare("*out = nope;").replace("\n", "\r\n").encode() + b"// caf\xe9\r\n")
    shell.configure(rest=bare_target())
    finding = shell.rocmenv("smoke", "--json").finding("compile-error")
    assert (finding["file"], finding["line"]) == ("it's $(x).hip", 3)
    again = shell.run("env", "-i", "/bin/sh", "-c", finding["rerun"], cwd="..")
    assert again.status == 1
    assert "undeclared identifier 'nope'" in again.stderr
    assert "undeclared identifier 'nope'" in Path(finding["log"]).read_text(errors="replace")


def test_a_host_error_fails_every_arch_as_one_finding(shell):
    shell.write("a.hip", bare(before="#ifndef __HIP_DEVICE_COMPILE__\n#error host only\n#endif"))
    shell.configure(["gfx1100", "gfx942"], rest=bare_target())
    run = shell.rocmenv("smoke", "--json")
    assert set(run.statuses.values()) == {"failed"}
    assert run.finding("compile-error")["archs"] == ["gfx1100", "gfx942"]


@pytest.mark.parametrize("code", ["compiler-crash", "timeout"])
def test_a_crash_or_a_hang_fails_its_cell_alone_and_is_not_cached(shell, code):
    hang = "constexpr int spin() { for (;;); return 0; }\nconstexpr int never = spin();"
    fault = hang if code == "timeout" else "#pragma clang __debug crash"
    shell.write("a.hip", bare(before=f"#ifdef __gfx1200__\n{fault}\n#endif"))
    shell.configure(
        ["gfx1100", "gfx1200"], rest=bare_target(flags=["-fconstexpr-steps=2000000000"], timeout=3)
    )
    for _ in range(2):
        run = shell.rocmenv("smoke", "--json")
        assert run.statuses == {("code", "gfx1100"): "passed", ("code", "gfx1200"): "failed"}
        assert run.finding(code)["archs"] == ["gfx1200"]
        assert not run.cells["code", "gfx1200"]["cached"]


@pytest.mark.parametrize(
    ("allowed", "failing"),
    [
        ({}, ["gfx1030", "gfx1036"]),
        ({"pre*": ["gfx103*"]}, []),
        ({"pre*": ["!gfx1030"]}, ["gfx1030"]),
        ({"ns*": ["*"]}, ["gfx1030", "gfx1036"]),
    ],
)
def test_allow_empty_and_template_grouping(shell, allowed, failing):
    source = """#ifdef __HIP_DEVICE_COMPILE__
    namespace ns { template <int N> __attribute__((global)) void prefill(int* out) {
    #ifdef __GFX12__
      *out = N;
    #endif
    }
    template void prefill<1>(int*); template void prefill<2>(int*); template void prefill<3>(int*); }
    __attribute__((global)) void takes_nothing() {}
    #endif
    """
    shell.write("a.hip", source.replace("template void", "template __attribute__((global)) void"))
    shell.configure(["gfx1030", "gfx1036", "gfx1200"], rest=bare_target(allow_empty=allowed))
    run = shell.rocmenv("smoke", "--json")
    assert [arch for (_, arch), status in run.statuses.items() if status == "failed"] == failing
    assert {cell["kernels"] for cell in run.cells.values()} == {4}
    if failing:
        assert "ns::prefill<1> and 2 more" in run.finding("empty-kernel")["message"]


def test_unoptimised_code_is_said_to_hide_the_answer(shell):
    shell.write("a.hip", bare(""))
    shell.configure(rest=bare_target(flags=["-O0"]))
    run = shell.rocmenv("smoke", "--json").succeeded()
    assert run.finding("unoptimised")["severity"] == "warning"
    assert shell.rocmenv("smoke", "--strict").status == 1


def test_rocprims_stubs_raise_no_alarm_but_the_projects_own_do(enter):
    shell = enter("hipcub")
    shell.write(
        "sum.hip",
        """#include <hip/hip_runtime.h>
        #include <hipcub/device/device_reduce.hpp>
        hipError_t sum(void* temp, size_t& bytes, int* in, int* out) {
          return hipcub::DeviceReduce::Sum(temp, bytes, in, out, 99);
        }
        __global__ void mine(int*) {}
        """,
    )
    run = shell.rocmenv("smoke", "sum.hip", "--json", "--no-cache")
    assert run.cells["sum.hip", "gfx1100"]["kernels"] > 20
    assert run.finding("empty-kernel")["kernel"] == "mine(int*)"


def test_relocatable_code_is_linked_before_it_is_judged(shell):
    shell.write("a.hip", bare("store(out);", before="__attribute__((device)) void store(int*);"))
    shell.configure(rest=bare_target(flags=["-fgpu-rdc"]))
    assert "store" in str(shell.rocmenv("smoke", "--json").json["findings"])
    for body, codes in (("*out = 1;", []), ("", ["empty-kernel"])):
        shell.write("b.hip", f"__attribute__((device)) void store(int* out) {{ {body} }}")
        run = shell.rocmenv("smoke", "--json")
        assert (run.codes, run.cells["code", "gfx1100"]["kernels"]) == (codes, 1)


def test_headers(shell):
    shutil.copytree(CASES / "headers", shell.root / "include")
    alone = target("alone", headers=["include/needs_context.hpp"])
    both = target("both", headers=["include/both_tiles.hpp"])
    guards = target(
        "guards", headers=["include/fork/status.hpp"], include_dirs=["include/fork", "include/upstream"]
    )
    clean = target("clean", headers=["include/**/*.hpp"], exclude=["include/fork", "**/needs*", "**/both*"])
    shell.configure(rest=alone + both + guards + clean)
    run = shell.rocmenv("smoke", "--json")
    assert list(run.statuses.values()) == ["failed", "failed", "failed", "passed"]
    assert run.codes == ["header-not-standalone", "macro-redefined", "guard-collision"]
    assert run.finding("header-not-standalone")["file"] == "include/needs_context.hpp"


def test_odd_archs_build_and_a_misspelt_one_is_refused(shell):
    shell.write("a.hip", bare())
    archs = ["gfx90a", "gfx90a:xnack+", "gfx11-generic", "gfx1013"]
    shell.configure(archs, rest=bare_target())
    assert shell.rocmenv("smoke", "--json").statuses == {("code", arch): "passed" for arch in archs}
    shell.configure(["gfx1210"], rest=bare_target())
    run = shell.rocmenv("smoke", "--json")
    assert (run.status, run.finding("arch-unknown")["line"]) == (2, 1)
    assert "gfx1201" in run.finding("arch-unknown")["fix"]
