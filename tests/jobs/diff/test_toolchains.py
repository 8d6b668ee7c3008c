"""A change of toolchain is a change too."""

import os

import pytest

from tests.support.sources import KERNEL, bare, bare_target, target


def test_a_revision_is_built_in_its_own_shell(flake):
    flake.write("a.hip", bare("\n#if __has_include(<math_constants.h>)\n*out = 2;\n#endif\nout[1] = 1;"))
    flake.configure(rest=bare_target())
    flake.track()
    flake.rocmenv("smoke").succeeded()
    flake.commit()
    flake.write("flake.nix", "# A comment.\n" + (flake.root / "flake.nix").read_text())
    assert flake.rocmenv("diff", "--json").succeeded().json["identical"] == ["gfx1100"]
    flake.configure(rest="cuda_compat = true\n" + bare_target())
    report = flake.rocmenv("diff", "--json").succeeded().json
    assert [change["status"] for change in report["changes"]] == ["changed"]
    assert "the flake of HEAD" in report["base_rocm"]


def test_another_rocm_changes_the_code_of_unchanged_sources(shell):
    other = os.environ.get("ROCMENV_TEST_SECOND_ROCM")
    if not other:
        pytest.skip("set ROCMENV_TEST_SECOND_ROCM to the prefix of a ROCm with another compiler")
    shell.write("a.hip", KERNEL + "__global__ void wave(float* v) { *v = sinf(*v) / v[threadIdx.x]; }")
    shell.configure(rest=target(sources="a.hip"))
    shell.commit()
    same = shell.rocmenv("diff", "--json", "--base-rocm-path", shell.env["ROCM_PATH"]).succeeded().json
    assert same["identical"] == ["gfx1100"]
    report = shell.rocmenv("diff", "--json", "--base-rocm-path", other).json
    assert report["archs"][0]["reason"] is None
    assert "wave(float*)" in [change["kernel"] for change in report["changes"]]
