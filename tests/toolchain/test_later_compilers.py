"""The new offload driver, and what LLVM 23 and 24 write."""

import pytest

from rocmenv.binaries import code_objects
from tests.support.clang import BARE, llvm, llvm_23
from tests.support.installs import LLVM, shape
from tests.support.sources import bare, bare_target

pytestmark = pytest.mark.testbed
CALLEE = "__attribute__((device)) int one()"


def rocm_with(folder, prefix, options=""):
    wrapper = f'#!/bin/sh\nexec {prefix}/bin/clang++ {options} "$@"\n'
    return shape(folder, "include/hip/hip_runtime.h", texts={"llvm/bin/clang++": wrapper})


@pytest.mark.parametrize("clang", [22, 23])
def test_relocatable_code_is_linked_and_judged_under_the_new_driver(project, tmp_path, clang):
    rocm = rocm_with(tmp_path / "rocm", LLVM if clang == 22 else llvm_23(), "--offload-new-driver")
    project.write("calls.hip", bare("*out = one();", before=f"{CALLEE};"))
    project.write("one.hip", f"{CALLEE} {{ return 1; }}")
    project.write("empty.hip", bare("", name="stub"))
    files = {"sound": ["calls.hip", "one.hip"], "undefined": ["calls.hip"], "empty": ["empty.hip"]}
    targets = [bare_target(name, ["-fgpu-rdc"], sources=sources) for name, sources in files.items()]
    project.configure(["gfx90a:xnack+"], rest="".join(targets))
    run = project.rocmenv("smoke", "--rocm-path", rocm, "--json")
    assert [run.statuses[name, "gfx90a:xnack+"] for name in files] == ["passed", "failed", "failed"]
    assert "stub" in run.finding("empty-kernel")["message"]
    assert "undefined" in str([f for f in run.json["findings"] if f["code"] != "empty-kernel"])


def test_an_arch_that_is_too_new_says_which_clang_it_needs(project, tmp_path):
    project.write("a.hip", bare())
    project.configure(["gfx1170"], rest=bare_target())
    run = project.rocmenv("smoke", "--rocm-path", rocm_with(tmp_path / "rocm", LLVM), "--json")
    assert (run.status, "clang 23" in run.finding("arch-unknown")["fix"]) == (2, True)


def test_clang_23_builds_the_new_archs_and_spirv(project, tmp_path):
    archs = ["gfx1170", "gfx1250", "gfx1310", "amdgcnspirv"]
    project.write("a.hip", bare())
    project.write("b.hip", bare(""))
    project.configure(
        archs, rest=bare_target("real", sources="a.hip") + bare_target("empty", sources="b.hip")
    )
    run = project.rocmenv("smoke", "--rocm-path", rocm_with(tmp_path / "rocm", llvm_23()), "--json")
    assert {run.statuses["real", arch] for arch in archs} == {"passed"}
    assert run.finding("empty-kernel")["archs"] == archs[:2]
    assert run.finding("not-decoded")["archs"] == ["gfx1310"]
    assert run.finding("device-bitcode")["archs"] == ["amdgcnspirv"]


@pytest.mark.parametrize("options", [[], ["-flto"]])
def test_an_offload_binary_of_version_2(tmp_path, options):
    (tmp_path / "a.hip").write_text(bare())
    flags = [*BARE, "--offload-arch=gfx1100,gfx90a:xnack+", "-fgpu-rdc", *options, "-c", "a.hip"]
    llvm("clang++", *flags, cwd=tmp_path, prefix=llvm_23())
    found = [(code.arch, code.bitcode) for code in code_objects.read(tmp_path / "a.o")]
    assert found == [("gfx1100", True), ("gfx90a:xnack+", True)]


@pytest.mark.parametrize(
    ("triple", "archs"),
    [
        ("amdgpu9.0a-amd-amdhsa", ["gfx90a"]),
        ("amdgpu12.50-amd-amdhsa", ["gfx1250"]),
        ("amdgpu9.4-amd-amdhsa", ["gfx9-4-generic"]),
        ("amdgpu11-amd-amdhsa", ["gfx11-generic"]),
        ("x86_64-unknown-linux-gnu", []),
    ],
)
def test_bitcode_whose_triple_alone_names_the_processor(tmp_path, triple, archs):
    text = f'target triple = "{triple}"\ndefine void @f() "amdgpu-no-agpr" {{ ret void }}\n'
    llvm("llvm-as", "-o", tmp_path / "a.bc", stdin=text)
    assert [code.arch for code in code_objects.read(tmp_path / "a.bc")] == archs
